//! `winze serve` on a free port of loopback, and a client for it.

use std::fs::{self, File};
use std::net::TcpStream;
use std::path::PathBuf;
use std::process::{Child, Command};
use std::time::Duration;

use serde_json::{Value, json};
use ureq::Agent;
use ureq::http::{HeaderMap, Request};

use super::{Site, eventually, token};

pub struct Server {
    pub process: Child,
    pub url: String,
    pub agent: Agent,
    log: PathBuf,
}

#[derive(Debug)]
pub struct Reply {
    pub status: u16,
    pub headers: HeaderMap,
    pub text: String,
    /// `Null` if the text is not JSON.
    pub json: Value,
}

impl Server {
    pub fn start(site: &Site) -> Self {
        Self::start_with(site, site.command(&[]))
    }

    /// Starts it after the shell has run `limits`, such as `ulimit -n 100`.
    pub fn start_limited(site: &Site, limits: &str) -> Self {
        Self::start_with(site, site.in_shell(&format!("{limits}; exec \"$@\"")))
    }

    /// A replica with nothing but the configuration, and the folder `name` for its cache.
    pub fn replica(site: &Site, name: &str) -> Self {
        let mut command = site.command(&["serve", "--replica"]);
        command.env("WINZE_CACHE", site.path(name)).env("WINZE_STATE", site.path(name));
        Self::listen(command, site.path(&format!("{name}.log")))
    }

    pub fn start_with(site: &Site, mut command: Command) -> Self {
        command.arg("serve");
        Self::listen(command, site.path("server.log"))
    }

    fn listen(mut command: Command, log: PathBuf) -> Self {
        let file = File::create(&log).unwrap();
        command.args(["--listen", "127.0.0.1:0"]);
        let process = command.stdout(file.try_clone().unwrap()).stderr(file).spawn().unwrap();
        let agent =
            Agent::config_builder().http_status_as_error(false).proxy(None).build().new_agent();
        let mut server = Self { process, url: String::new(), agent, log };
        server.url = server.logged_after("listening on ");
        server
    }

    pub fn connect(&self) -> TcpStream {
        let stream = TcpStream::connect(self.url.split_once("://").unwrap().1).unwrap();
        // This only ends a test that has failed.
        stream.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
        stream
    }

    pub fn health(&self) -> Reply {
        self.send("GET", "/health", &[], "")
    }

    pub fn log(&self) -> String {
        fs::read_to_string(&self.log).unwrap()
    }

    /// Waits for a line that holds `words`, and returns the rest of it.
    pub fn logged_after(&mut self, words: &str) -> String {
        let rest = |log: String| Some(log.split_once(words)?.1.split_once('\n')?.0.to_owned());
        eventually(|| {
            assert!(self.process.try_wait().unwrap().is_none(), "{}", self.log());
            rest(self.log()).is_some()
        });
        rest(self.log()).unwrap()
    }

    pub fn send(&self, method: &str, path: &str, headers: &[(&str, &str)], body: &str) -> Reply {
        let request = Request::builder().method(method).uri(format!("{}{path}", self.url));
        let request =
            headers.iter().fold(request, |request, (name, value)| request.header(*name, *value));
        let response = match body {
            "" => self.agent.run(request.body(()).unwrap()),
            body => self.agent.run(request.body(body).unwrap()),
        };
        let (parts, mut body) = response.unwrap().into_parts();
        let text = body.read_to_string().unwrap();
        let json = serde_json::from_str(&text).unwrap_or_default();
        Reply { status: parts.status.as_u16(), headers: parts.headers, text, json }
    }

    pub fn post(&self, path: &str, token: &str, body: &Value) -> Reply {
        let headers = [
            ("authorization", &*format!("Bearer {token}")),
            ("content-type", "application/json"),
            ("accept", "application/json, text/event-stream"),
            ("mcp-protocol-version", "2025-11-25"),
        ];
        self.send("POST", path, &headers, &body.to_string())
    }

    pub fn exact(&self, user: &str, query: &str) -> Reply {
        self.post("/search", &token(user), &json!({ "query": query, "mode": "exact" }))
    }

    pub fn rpc(&self, user: &str, method: &str, params: Value) -> Value {
        let message = json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": params });
        self.post("/mcp", &token(user), &message).json
    }

    pub fn tool(&self, user: &str, name: &str, arguments: Value) -> Value {
        self.rpc(user, "tools/call", json!({ "name": name, "arguments": arguments }))["result"]
            .take()
    }

    pub fn repos(&self, user: &str) -> Vec<Value> {
        let listed = self.tool(user, "list_repos", json!({}));
        listed["structuredContent"]["repos"]
            .as_array()
            .unwrap_or_else(|| panic!("{listed}"))
            .clone()
    }

    pub fn ready(self, user: &str) -> Self {
        eventually(|| self.repos(user).iter().all(|repo| repo["state"] == "ready"));
        self
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = (self.process.kill(), self.process.wait());
    }
}
