//! Tests of fetching, against a hub and proxies on loopback, and stand-ins for pip and uv.

mod downloads;
mod local;
mod proxies;
mod runtime;

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tempfile::TempDir;

use crate::cache::{self, Cache};
use crate::pins::PinnedModel;
use crate::{Hub, ModelFiles};

const TEXT: &str = "0123456789";
/// A model whose one file holds [`TEXT`].
static PINNED: PinnedModel = PinnedModel {
    name: "pinned/model",
    commit: "c0ffee",
    files: &[("config.json", "84d89877f0d4041efb6bf91a16f0248f2fd573e6af05c19f96bedb9f882f7882")],
};

struct Server {
    address: SocketAddr,
    url: String,
    requests: Arc<Mutex<Vec<String>>>,
}

impl Server {
    /// `reply` maps the head of a request, in lower case, to all that follows `HTTP/1.1 `.
    fn start(reply: impl FnMut(&str) -> String + Send + 'static) -> Self {
        Self::after(|_| String::new(), reply)
    }

    /// The same, once `greet` has had each connection. What it returns is put before the head.
    fn after(
        greet: fn(&mut TcpStream) -> String,
        mut reply: impl FnMut(&str) -> String + Send + 'static,
    ) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = listener.local_addr().unwrap();
        let requests = Arc::new(Mutex::new(Vec::new()));
        let seen = requests.clone();
        std::thread::spawn(move || {
            for mut stream in listener.incoming().map(Result::unwrap) {
                let mut head = greet(&mut stream);
                let lines = BufReader::new(&stream).lines().map(Result::unwrap);
                head.extend(
                    lines.take_while(|it| !it.is_empty()).map(|it| it.to_lowercase() + "\n"),
                );
                seen.lock().unwrap().push(head.clone());
                stream.write_all(format!("HTTP/1.1 {}", reply(&head)).as_bytes()).unwrap();
            }
        });
        Self { address, url: format!("http://{address}/"), requests }
    }

    /// Gives these replies in turn, and the last one from then on.
    fn replying(replies: &[String]) -> Self {
        let (replies, mut turns) = (replies.to_vec(), 0..);
        Self::start(move |_| replies[turns.next().unwrap().min(replies.len() - 1)].clone())
    }

    /// A model on this hub.
    fn open<'a>(
        &self,
        name: &'a str,
        cache: &'a Cache,
        variables: &[(&str, &str)],
    ) -> ModelFiles<'a> {
        let mut hub = Hub::new(&lookup(&[variables, &[("HF_ENDPOINT", &self.url)]].concat()));
        hub.first_wait = Duration::ZERO;
        ModelFiles::among(std::slice::from_ref(&PINNED), name, cache, hub).unwrap()
    }

    /// That model's `config.json`, through an empty cache.
    fn config(&self, name: &str, variables: &[(&str, &str)]) -> Result<String, String> {
        config(&self.open(name, &cache().1, variables))
    }

    fn requests(&self) -> Vec<String> {
        self.requests.lock().unwrap().clone()
    }

    /// The value of a header in each request, or an empty string.
    fn headers(&self, name: &str) -> Vec<String> {
        let value = |head: &String| {
            let found = head.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(": "));
            found.unwrap_or_default().to_owned()
        };
        self.requests().iter().map(value).collect()
    }
}

fn lookup(variables: &[(&str, &str)]) -> impl Fn(&str) -> Option<String> {
    |name| variables.iter().find(|(known, _)| *known == name).map(|(_, value)| value.to_string())
}

fn config(files: &ModelFiles<'_>) -> Result<String, String> {
    let path = files.require("config.json").map_err(|why| why.to_string())?;
    Ok(fs::read_to_string(path).unwrap())
}

fn reply(status_and_headers: &str, body: &str) -> String {
    let length = body.len();
    format!("{status_and_headers}\r\nConnection: close\r\nContent-Length: {length}\r\n\r\n{body}")
}

fn whole() -> String {
    reply("200 OK", TEXT)
}

fn cache() -> (TempDir, Cache) {
    let folder = TempDir::new().unwrap();
    let cache = Cache::new(folder.path().join("cache"), |_| {});
    (folder, cache)
}

fn write(path: &Path, text: &str) {
    cache::FILES.replace_without_sync(path, text.as_bytes()).unwrap();
}
