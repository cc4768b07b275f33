//! A scratch folder to run winze in, and clients for its two servers.

mod server;
mod stdio;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::time::{Duration, Instant};

use serde_json::Value;
use sha2::{Digest, Sha256};
use tempfile::TempDir;

pub use server::{Reply, Server};
pub use stdio::Mcp;

/// Holds trees, indexes, state and a home folder. Only the runtime and the models are the user's own,
/// so that they are fetched once.
pub struct Site {
    _folder: TempDir,
    pub root: PathBuf,
}

pub struct Ran {
    pub code: i32,
    pub out: String,
    pub err: String,
}

impl Site {
    pub fn new(files: &[(&str, &str)]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let site = Self { root: folder.path().canonicalize().unwrap(), _folder: folder };
        files.iter().for_each(|(path, text)| site.write(path, text));
        site
    }

    /// A small project in the folder `app`.
    pub fn app() -> Self {
        Self::new(&[
            ("app/src/retry.py", RETRY),
            ("app/src/colour.py", "def hex_to_rgb(code):\n    return bytes.fromhex(code)\n"),
            ("app/README.md", "# App\n\nCall retry_with_backoff when the network is flaky.\n"),
        ])
    }

    /// The repositories `mono` and `other` of two tenants, with `more` at the configuration's end.
    /// Its embedder is missing, which keeps tests that need no vectors quick.
    pub fn company(more: &str) -> Self {
        let users = user("eng", "acme", "eng")
            + &user("pay", "acme", "payments")
            + &user("rival", "globex", "eng");
        Self::new(&[
            ("mono/src/open.py", "def open_ledger():\n    return 'shared ledger'\n"),
            ("mono/payments/vault.py", "def vault_ledger():\n    return 'classified ledger'\n"),
            ("other/plan.md", "# Plan\n\nThe ledger of another tenant.\n"),
            ("winze.toml", &format!("{COMPANY}{users}{NO_MODEL}{more}")),
        ])
    }

    /// Configures the folder `app`, with no vectors.
    pub fn serve_text_only(&self) {
        self.write("winze.toml", &format!("[[repo]]\nname = 'app'\npath = 'app'\n{NO_MODEL}"));
    }

    pub fn path(&self, path: &str) -> PathBuf {
        self.root.join(path)
    }

    pub fn write(&self, path: &str, text: &str) {
        fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
        fs::write(self.path(path), text).unwrap();
    }

    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.path(path)).unwrap()
    }

    pub fn edit(&self, path: &str, old: &str, new: &str) {
        assert!(self.read(path).contains(old), "{path} lacks {old}");
        self.write(path, &self.read(path).replacen(old, new, 1));
    }

    /// winze on `winze.toml` where there is one, and otherwise on the folder `app`.
    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = self.bare_command();
        let configured = self.path("winze.toml").exists();
        command
            .args(if configured { ["--config", "winze.toml"] } else { ["-C", "app"] })
            .args(arguments);
        command
    }

    pub fn bare_command(&self) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_winze"));
        command
            .current_dir(&self.root)
            .env("WINZE_MODEL_CACHE", winze_engine::model::default_cache().unwrap())
            .env("HOME", self.path("home"))
            .env_remove("XDG_STATE_HOME")
            .env_remove("XDG_CACHE_HOME")
            .env("WINZE_CACHE", self.path("cache"))
            .env("WINZE_STATE", self.path("state"));
        for variable in ["WINZE_INDEX", "WINZE_CONFIG", "CLICOLOR_FORCE", "NO_COLOR"] {
            command.env_remove(variable);
        }
        command
    }

    /// A shell script, whose arguments are winze's command line.
    pub fn in_shell(&self, script: &str) -> Command {
        let (winze, mut shell) = (self.command(&[]), Command::new("sh"));
        shell.current_dir(&self.root).args(["-c", script, "sh"]);
        shell.arg(winze.get_program()).args(winze.get_args());
        for (name, value) in winze.get_envs() {
            match value {
                Some(value) => shell.env(name, value),
                None => shell.env_remove(name),
            };
        }
        shell
    }

    pub fn run(&self, arguments: &[&str]) -> Ran {
        Ran::of(&mut self.command(arguments))
    }

    /// Runs it as from a shell in `folder`.
    pub fn run_in(&self, folder: &str, arguments: &[&str]) -> Ran {
        Ran::of(self.bare_command().current_dir(self.path(folder)).args(arguments))
    }

    pub fn git(&self, folder: &str, arguments: &[&str]) {
        let mut git = Command::new("git");
        git.current_dir(self.path(folder)).env("GIT_CONFIG_GLOBAL", "/dev/null");
        Ran::of(
            git.args(["-c", "user.name=Test", "-c", "user.email=test@example.com"]).args(arguments),
        )
        .ok();
    }

    pub fn commit(&self, folder: &str, message: &str) {
        self.git(folder, &["init", "-q", "-b", "main"]);
        self.git(folder, &["add", "."]);
        self.git(folder, &["commit", "-q", "-m", message]);
    }

    pub fn audit(&self) -> Vec<Value> {
        self.read("audit.jsonl").lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }
}

impl Ran {
    pub fn of(command: &mut Command) -> Self {
        let Output { status, stdout, stderr } = command.output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self { code: status.code().unwrap(), out: text(stdout), err: text(stderr) }
    }

    #[track_caller]
    pub fn ok(self) -> Self {
        assert_eq!(self.code, 0, "{}{}", self.out, self.err);
        self
    }

    #[track_caller]
    pub fn json(self) -> Value {
        serde_json::from_str(&self.out).unwrap_or_else(|_| panic!("{}{}", self.out, self.err))
    }

    #[track_caller]
    pub fn fails_with(self, words: &str) {
        assert_eq!((self.code, &*self.out), (2, ""), "{}", self.err);
        assert!(self.err.contains(words), "{:?} lacks {words:?}", self.err);
    }
}

pub fn token(user: &str) -> String {
    format!("test-{}", hex::encode(user))
}

pub fn user(name: &str, tenant: &str, group: &str) -> String {
    let hash = hex::encode(Sha256::digest(token(name)));
    format!(
        "[[user]]\nname = '{name}'\ntenant = '{tenant}'\ngroups = ['{group}']\ntoken_sha256 = '{hash}'\n"
    )
}

/// The paths of a reply's results, in order.
#[track_caller]
pub fn paths(reply: &Value) -> Vec<&str> {
    let results = reply["results"].as_array().unwrap_or_else(|| panic!("{reply}"));
    results.iter().map(|hit| hit["path"].as_str().unwrap()).collect()
}

/// Waits for something that happens in the background. The limit only ends a test that has failed.
#[track_caller]
pub fn eventually(mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < Duration::from_secs(60), "it never came to hold");
        std::thread::sleep(Duration::from_millis(25));
    }
}

pub fn files_under(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let mut files: Vec<_> = entries
        .flat_map(|path| if path.is_dir() { files_under(&path) } else { vec![path] })
        .collect();
    files.sort();
    files
}

pub const NO_MODEL: &str = "[models]\nembedder = './no-model'\n";

const RETRY: &str = "\
import time


def retry_with_backoff(action, attempts):
    \"\"\"Call again after a failure, and wait twice as long each time.\"\"\"
    for attempt in range(attempts):
        if action():
            return
        time.sleep(2**attempt)
";

const COMPANY: &str = "\
audit_log = 'audit.jsonl'
[[repo]]
name = 'mono'
path = 'mono'
tenant = 'acme'
readers = ['eng', 'payments']
[[repo.rule]]
path = 'payments/**'
readers = ['payments']
[[repo]]
name = 'other'
path = 'other'
tenant = 'globex'
readers = ['eng']
";
