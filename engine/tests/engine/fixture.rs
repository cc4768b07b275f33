//! A tree in a temporary folder, and random things to put in it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, LazyLock};

use fastrand::Rng;
use tempfile::TempDir;
use winze_engine::access::Grant;
use winze_engine::model::{Embedder, ModelSettings, Models, default_cache};
use winze_engine::search::{Mode, Query, Response, search};
use winze_engine::source::{ListedFile, Listing, ScanScope, Source};
use winze_engine::{Budget, Repository, Result, Settings, Summary, View};

/// The real default models, from the user's cache.
pub static MODELS: LazyLock<Arc<Models>> =
    LazyLock::new(|| Arc::new(Models::new(ModelSettings::new(default_cache().unwrap()), |_| {})));

/// Models that cannot be loaded, for tests that need none.
pub fn no_models() -> Arc<Models> {
    let settings = ModelSettings::new("/nowhere".into());
    Arc::new(Models::new(ModelSettings { embedder: "/nowhere".into(), ..settings }, |_| {}))
}

/// Embeds a text as the bag of its words, which is quick and easy to reason about.
struct Words;

impl Embedder for Words {
    fn name(&self) -> &str {
        "words"
    }

    fn identity(&self) -> u64 {
        1
    }

    fn dimension(&self) -> usize {
        256
    }

    fn embed_card(&self, card: &str) -> Result<Vec<f32>> {
        let mut vector = vec![0.001; self.dimension()];
        for word in card.split(|c: char| !c.is_alphabetic()).filter(|word| !word.is_empty()) {
            vector[crc32fast::hash(word.to_lowercase().as_bytes()) as usize % 256] = 1.0;
        }
        Ok(vector)
    }
}

pub fn word_models() -> Arc<Models> {
    Arc::new(Models::none().with_embedder(Words))
}

/// A source that is no folder.
pub struct Files {
    texts: BTreeMap<&'static str, &'static str>,
    /// While it is set, every read fails.
    pub is_down: AtomicBool,
}

impl Files {
    pub fn new(texts: impl Into<BTreeMap<&'static str, &'static str>>) -> Arc<Self> {
        Arc::new(Self { texts: texts.into(), is_down: false.into() })
    }
}

impl Source for Files {
    fn scan(&self, scope: &ScanScope) -> Result<Listing> {
        let wanted = self.texts.iter().filter(|(path, _)| match scope {
            ScanScope::All => true,
            ScanScope::Paths(paths) => paths.iter().any(|it| Path::new(path).starts_with(it)),
        });
        let entries = wanted.map(|(path, text)| {
            let stamp = crc32fast::hash(text.as_bytes()).into();
            ListedFile::new(path.to_string(), text.len() as u64, stamp)
        });
        Ok(Listing { entries: entries.collect(), ..Listing::default() })
    }

    fn read(&self, path: &str) -> std::io::Result<Vec<u8>> {
        match self.is_down.load(Relaxed) {
            true => Err(std::io::ErrorKind::TimedOut.into()),
            false => Ok(self.texts[path].into()),
        }
    }
}

pub struct Fixture {
    pub folder: TempDir,
    pub repo: Repository,
}

impl Fixture {
    pub fn new<P: AsRef<str>, T: AsRef<[u8]>>(files: impl IntoIterator<Item = (P, T)>) -> Self {
        let folder = tempfile::tempdir().unwrap();
        std::fs::create_dir(folder.path().join("tree")).unwrap();
        let settings = Settings::within(folder.path(), &folder.path().join("tree"));
        let fixture = Self { repo: open(settings), folder };
        files.into_iter().for_each(|(path, text)| fixture.write(path.as_ref(), text));
        fixture
    }

    pub fn indexed<P: AsRef<str>, T: AsRef<[u8]>>(files: impl IntoIterator<Item = (P, T)>) -> Self {
        let fixture = Self::new(files);
        refresh(&fixture.repo);
        fixture
    }

    pub fn path(&self, path: &str) -> PathBuf {
        self.repo.settings().root.join(path)
    }

    pub fn write(&self, path: &str, text: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
        std::fs::write(self.path(path), text).unwrap();
    }

    /// The same index, as another process would open it.
    pub fn reopen(&self) -> Repository {
        open(self.repo.settings().clone())
    }

    /// A new index of the tree as it is now, and the folder that holds it.
    pub fn fresh_index(&self) -> (Repository, TempDir) {
        let folder = tempfile::tempdir().unwrap();
        let repo = open(Settings::within(folder.path(), &self.path("")));
        refresh(&repo);
        (repo, folder)
    }

    pub fn index_files(&self, extension: &str) -> Vec<PathBuf> {
        let mut files = files_under(&self.repo.settings().index);
        files.retain(|path| path.to_str().unwrap().ends_with(extension));
        files
    }

    /// Holds the writer's lock, as a process that was stopped would.
    pub fn hold_lock(&self) -> std::fs::File {
        let lock = std::fs::File::create(self.repo.settings().index.join("write.lock")).unwrap();
        lock.lock().unwrap();
        lock
    }

    pub fn git(&self, args: &[&str]) {
        crate::git::run(&self.path(""), args);
    }
}

pub fn open(settings: Settings) -> Repository {
    Repository::open(settings, MODELS.clone()).unwrap()
}

pub fn refresh(repo: &Repository) -> Summary {
    repo.refresh(&Budget::unlimited(), &|_| {}).unwrap()
}

pub fn embed(repo: &Repository) {
    assert!(repo.embed(&Budget::unlimited(), &|_| {}).unwrap());
}

pub fn view(repo: &Repository) -> View {
    repo.view(&Grant::everything()).unwrap()
}

pub fn query(mode: Mode, text: &str) -> Query {
    Query { mode, limit: 50, ..Query::new(text) }
}

pub fn ask(view: &View, query: &Query) -> Response {
    search(std::slice::from_ref(view), query, &MODELS, &Budget::unlimited()).unwrap()
}

pub fn paths(response: &Response) -> Vec<&str> {
    response.hits.iter().map(|hit| hit.path.as_str()).collect()
}

/// How many lines of the index hold `text`.
pub fn count(repo: &Repository, text: &str) -> u64 {
    ask(&view(repo), &query(Mode::Exact, text)).total.unwrap().lines
}

pub fn files_under(folder: &Path) -> Vec<PathBuf> {
    let entries = folder.read_dir().into_iter().flatten().map(|entry| entry.unwrap().path());
    let mut files: Vec<_> = entries
        .flat_map(|path| if path.is_dir() { files_under(&path) } else { vec![path] })
        .collect();
    files.sort();
    files
}

const WORDS: [&str; 16] = [
    "account", "buffer", "cache", "digest", "event", "filter", "graph", "header", "invoice", "job",
    "kernel", "ledger", "mutex", "node", "order", "packet",
];

pub fn word(rng: &mut Rng) -> &'static str {
    WORDS[rng.usize(..WORDS.len()).min(rng.usize(..WORDS.len()))]
}

pub fn random_folder(rng: &mut Rng) -> String {
    let steps =
        (0..rng.usize(1..3)).map(|_| ["api", "core", "pay", "payments", "tests"][rng.usize(..5)]);
    steps.collect::<Vec<_>>().join("/")
}

pub fn random_path(rng: &mut Rng) -> String {
    format!(
        "{}/{}{}.{}",
        random_folder(rng),
        word(rng),
        rng.u8(..9),
        ["py", "py", "md", "txt"][rng.usize(..4)]
    )
}

pub fn random_text(rng: &mut Rng) -> String {
    let functions = (0..rng.usize(1..8)).map(|_| {
        let [a, b, c, d, e] = [(); 5].map(|()| word(rng));
        format!("# The {a} of a {b}.\ndef {c}_{d}({e}):\n    return {a}.{e}\n\n")
    });
    functions.collect()
}

/// A keyword, an exact and a regex query, sometimes filtered or on a later page.
pub fn random_queries(rng: &mut Rng) -> [Query; 4] {
    let [a, b, c] = [(); 3].map(|()| word(rng));
    let queries = [
        query(Mode::Keyword, &format!("{a} {b} {c}")),
        query(Mode::Keyword, &format!("{a}_{b}")),
        query(Mode::Exact, &format!("{b}_{c}")),
        query(Mode::Regex, &format!(r"^def ({a}|{c})_\w+\(")),
    ];
    queries.map(|mut query| {
        query.filter.paths.extend(
            rng.bool().then(|| format!("{}{}", ["", "!"][rng.usize(..2)], random_folder(rng))),
        );
        query.filter.language = (rng.u8(..5) == 0).then(|| "py".into());
        query.offset = [0, 0, 3][rng.usize(..3)];
        query
    })
}
