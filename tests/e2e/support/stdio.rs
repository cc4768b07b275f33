//! A client of `winze mcp`. Anything on the server's stdout that is not JSON fails the test.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};

use serde_json::{Value, json};

use super::eventually;

pub struct Mcp {
    pub process: Child,
    output: BufReader<ChildStdout>,
    last_id: u64,
    /// What each request carries in the protocol that has no handshake.
    meta: Option<Value>,
    pub greeting: Value,
}

impl Mcp {
    /// Speaks 2025-11-25.
    pub fn start(command: &mut Command) -> Self {
        Self::start_offering(command, json!({}))
    }

    pub fn start_offering(command: &mut Command, capabilities: Value) -> Self {
        let mut mcp = Self::spawn(command, None);
        let client = json!({ "name": "test", "version": "1" });
        let hello = json!({ "protocolVersion": "2025-11-25", "capabilities": capabilities, "clientInfo": client });
        mcp.greeting = mcp.request("initialize", hello)["result"].take();
        mcp.send(json!({ "method": "notifications/initialized" }));
        mcp
    }

    /// Speaks 2026-07-28.
    pub fn start_stateless(command: &mut Command) -> Self {
        let meta = json!({
            "io.modelcontextprotocol/protocolVersion": "2026-07-28",
            "io.modelcontextprotocol/clientInfo": { "name": "test", "version": "1" },
            "io.modelcontextprotocol/clientCapabilities": {},
        });
        let mut mcp = Self::spawn(command, Some(meta));
        mcp.greeting = mcp.request("server/discover", json!({}))["result"].take();
        mcp
    }

    fn spawn(command: &mut Command, meta: Option<Value>) -> Self {
        let command =
            command.arg("mcp").stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut process = command.spawn().unwrap();
        let output = BufReader::new(process.stdout.take().unwrap());
        Self { process, output, last_id: 0, meta, greeting: Value::Null }
    }

    pub fn send(&mut self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        self.send_line(&message.to_string());
    }

    pub fn send_line(&mut self, line: &str) {
        self.process.stdin.as_ref().unwrap().write_all(format!("{line}\n").as_bytes()).unwrap();
    }

    /// The whole JSON-RPC response.
    pub fn request(&mut self, method: &str, mut params: Value) -> Value {
        self.last_id += 1;
        if let Some(meta) = &self.meta {
            params["_meta"] = meta.clone();
        }
        self.send(json!({ "id": self.last_id, "method": method, "params": params }));
        let id = self.last_id;
        self.receive(|message| message["id"] == id && message["method"].is_null())
    }

    /// The next message that `is_wanted`.
    pub fn receive(&mut self, is_wanted: impl FnMut(&Value) -> bool) -> Value {
        let messages = (&mut self.output)
            .lines()
            .map(|line| serde_json::from_str::<Value>(&line.unwrap()).unwrap());
        { messages }.find(is_wanted).expect("the server closed its stdout")
    }

    pub fn result(&mut self, tool: &str, arguments: Value) -> Value {
        self.request("tools/call", json!({ "name": tool, "arguments": arguments }))["result"].take()
    }

    #[track_caller]
    pub fn call(&mut self, tool: &str, arguments: Value) -> Value {
        let mut result = self.result(tool, arguments);
        assert_eq!(result["isError"], false, "{result}");
        result["structuredContent"].take()
    }

    #[track_caller]
    pub fn error(&mut self, tool: &str, arguments: Value) -> String {
        let result = self.result(tool, arguments);
        assert_eq!(result["isError"], true, "{result}");
        result["content"][0]["text"].as_str().unwrap().into()
    }

    pub fn exact(&mut self, query: &str) -> Value {
        self.call("search_code", json!({ "query": query, "mode": "exact" }))
    }

    pub fn ready(mut self) -> Self {
        eventually(|| {
            let listed = self.call("list_repos", json!({}));
            listed["repos"].as_array().unwrap().iter().all(|repo| repo["state"] == "ready")
        });
        self
    }
}

impl Drop for Mcp {
    fn drop(&mut self) {
        let _ = (self.process.kill(), self.process.wait());
    }
}
