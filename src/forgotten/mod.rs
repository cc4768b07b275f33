//! Which lists of forgotten paths hold for a repository, whatever it is called now and however winze
//! was started.
//!
//! ```text
//! forgotten/KEY               a list; the key covers its source as that was spelled then
//! forgotten/KEY.OTHER.source  what a source of that list is known by
//! forgotten/KEY.folder        in the home folder: the path of another such folder
//! ```

mod identity;
mod shelf;
mod stray;

use std::collections::{BTreeSet, HashSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, Weak};
use std::time::{Duration, Instant, SystemTime};

use serde::Serialize;
use winze_base::lock;
use winze_engine::{Error, List, Lists, Result, indexed_root};
use winze_storage::{FileSystem, Storage};

pub use self::identity::{Identity, Likeness};
use self::identity::{address, is_gone, place};
pub use self::shelf::drop_dead_pointers;
use self::shelf::{POINTER, Record, Shelf};
pub use self::stray::Stray;
use crate::config::{Repo, Source};
use crate::folders::{Folders, key};
use crate::paths::resolve;
use crate::unix;

/// How long one look at the folders serves readers, so that a search of many repositories takes few.
const TRUSTED_FOR: Duration = Duration::from_millis(5);

/// What all the repositories of a process share of this.
pub struct Ledger {
    folders: Folders,
    shelf: Mutex<Option<(Arc<Shelf>, Instant)>>,
    searched: Mutex<HashSet<PathBuf>>,
    indexes: OnceLock<Vec<PathBuf>>,
}

/// The lists of one repository.
struct Finder {
    ledger: Arc<Ledger>,
    repo: Repo,
    found: Mutex<(Weak<Shelf>, Vec<List>)>,
}

impl Lists for Finder {
    fn find(&self, anew: bool) -> Result<Vec<List>> {
        let shelf = self.ledger.shelf(anew)?;
        if shelf.lists.is_empty() {
            return Ok(Vec::new());
        }
        let mut found = lock(&self.found);
        if anew || !found.0.ptr_eq(&Arc::downgrade(&shelf)) {
            *found = (Arc::downgrade(&shelf), self.ledger.choose(&shelf, &self.repo));
        }
        Ok(found.1.clone())
    }
}

impl Ledger {
    pub fn new(folders: Folders) -> Arc<Self> {
        let (shelf, searched, indexes) = Default::default();
        Arc::new(Self { folders, shelf, searched, indexes })
    }

    /// Keeps what is noted in passing out of the tree at `root`.
    pub fn stay_out_of(&self, root: &Path) {
        lock(&self.searched).insert(root.into());
    }

    pub fn lists_of(self: &Arc<Self>, repo: &Repo) -> impl Lists + use<> {
        Finder { ledger: self.clone(), repo: repo.clone(), found: Mutex::default() }
    }

    /// Notes what `repo` is known by, before a pattern goes on its list.
    pub fn record(&self, repo: &Repo) -> Result<Identity> {
        let identity = Identity::of(repo, &self.folders).sampled(&self.folders.root(repo));
        let record = Record { identity, borrowed_from: None };
        record.save(&self.folders.forgotten(&repo.source))?;
        if let Err(error) = self.point_home_here() {
            tracing::warn!(
                "{error}; a winze that is started without this WINZE_STATE or XDG_STATE_HOME will not \
                 know what is forgotten"
            );
        }
        Ok(record.identity)
    }

    /// Returns once no running winze can answer from an earlier look at the lists.
    pub fn wait_until_seen(&self) {
        std::thread::sleep(TRUSTED_FOR);
    }

    /// The places other than that of `repo` which `lists` are known to hold for.
    pub fn other_places(&self, lists: &[PathBuf], repo: &Repo) -> Result<BTreeSet<String>> {
        let (shelf, ours) = (self.shelf(true)?, place(&repo.source));
        let records = lists.iter().filter_map(|list| shelf.lists.get(list)).flatten();
        let places = records.map(|record| record.identity.place.clone());
        Ok(places.filter(|place| *place != ours).collect())
    }

    /// Removes the records of those of `lists` that are no more.
    pub fn tidy(&self, lists: &[PathBuf]) -> Result<()> {
        for list in lists.iter().filter(|list| is_gone(list)) {
            let folder = list.parent().unwrap_or(list);
            for file in shelf::list(folder).map_err(Error::io(folder))? {
                // What a store last agreed to must stay, for the next edition to undo it too.
                if shelf::list_of(&file) == *list
                    && file.extension().is_none_or(|it| it != "agreed")
                {
                    fs::remove_file(&file).map_err(Error::io(&file))?;
                }
            }
        }
        Ok(())
    }

    /// Whether `path` lies in a searched tree, where nothing may be written.
    pub fn is_searched(&self, path: &Path) -> bool {
        let (path, searched) =
            (resolve(path).unwrap_or_else(|_| path.into()), lock(&self.searched));
        path.ancestors().any(|folder| searched.contains(folder))
    }

    fn shelf(&self, anew: bool) -> Result<Arc<Shelf>> {
        let (mut known, now) = (lock(&self.shelf), Instant::now());
        let shelf = match &*known {
            Some((shelf, at)) if !anew && now - *at < TRUSTED_FOR => return Ok(shelf.clone()),
            Some((shelf, _)) if shelf.is_current() => shelf.clone(),
            _ => {
                let (shelf, own) = (Shelf::load(&self.folders)?, self.folders.lists());
                if shelf.lists.keys().any(|list| list.starts_with(&own)) {
                    // Lists from version 0.1 have no pointer. A search goes on if none can be made.
                    drop(self.point_home_here());
                }
                Arc::new(shelf)
            }
        };
        *known = Some((shelf.clone(), now));
        Ok(shelf)
    }

    fn choose(&self, shelf: &Shelf, repo: &Repo) -> Vec<List> {
        let (identity, root) = (Identity::of(repo, &self.folders), self.folders.root(repo));
        let (own, earlier) = (key(&[repo.source.identity()]), OnceLock::new());
        let mut lists = Vec::new();
        for (path, records) in &shelf.lists {
            let alike = records.iter().filter_map(|record| record.likeness(&identity, &root));
            let best = alike.max_by_key(|(likeness, from)| (*likeness, from.is_none()));
            let (is_new, borrowed_from) = match best {
                // Git knows its clones and worktrees for good, but this evidence fades.
                Some((Likeness::Moved | Likeness::Guessed, from)) => (true, from),
                Some((_, from)) => (false, from),
                None if path.ends_with(&own) => (true, None),
                None if records.is_empty() => {
                    let keys = earlier.get_or_init(|| self.earlier_keys(repo));
                    let Some((_, from)) = keys.iter().find(|(key, _)| path.ends_with(key)) else {
                        continue;
                    };
                    (true, from.clone())
                }
                None => continue,
            };
            if is_new && self.may_write(path).is_ok() {
                // The next move is measured from here. A search goes on if that cannot be noted.
                let identity = identity.clone().sampled(&root);
                drop(Record { identity, borrowed_from: borrowed_from.clone() }.save(path));
            }
            lists.push(List { path: path.clone(), borrowed_from });
        }
        lists
    }

    /// The keys that version 0.1, which kept no records, may have given to the list of `repo`: those
    /// of other spellings, and of folders that were indexed under its name and are gone.
    fn earlier_keys(&self, repo: &Repo) -> Vec<(String, Option<String>)> {
        let spellings =
            address(&repo.source).map(|address| address.spellings()).unwrap_or_default();
        let spellings = spellings.into_iter().map(|spelling| (key(&[spelling.as_ref()]), None));
        let indexes =
            self.indexes.get_or_init(|| shelf::list(&self.folders.indexes()).unwrap_or_default());
        let own = self.folders.index(repo).to_string_lossy().into_owned();
        let name = own.trim_end_matches(|c: char| c.is_ascii_hexdigit());
        let first = indexes.partition_point(|index| *index.to_string_lossy() < *name);
        let namesakes =
            indexes[first..].iter().take_while(|index| index.to_string_lossy().starts_with(name));
        let moved = namesakes.filter_map(|index| {
            let root = indexed_root(index).ok()?.filter(|root| is_gone(root))?;
            let earlier = Repo { source: Source::Folder(root.clone()), ..repo.clone() };
            (self.folders.index(&earlier) == *index)
                .then(|| (key(&[root.as_os_str()]), Some(root.display().to_string())))
        });
        spellings.chain(moved).collect()
    }

    /// Tells a winze that is started with nothing but `HOME` where the lists are.
    fn point_home_here(&self) -> Result<()> {
        let own = self.folders.lists();
        let Some(home) = Folders::lists_in_home().and_then(|home| resolve(&home).ok()) else {
            return Err(Error::Invalid("there is no home folder".into()));
        };
        let pointer = home.join(key(&[own.as_os_str()])).with_extension(POINTER);
        if home == own || pointer.exists() {
            return Ok(());
        }
        self.may_write(&pointer)?;
        save(&pointer, &own)
    }

    fn may_write(&self, file: &Path) -> Result<()> {
        if self.is_searched(file) {
            return Err(Error::Invalid(format!("{} lies inside a searched tree", file.display())));
        }
        let folder = file.ancestors().skip(1).find(|folder| folder.exists()).unwrap_or(file);
        unix::check_writable(folder).map_err(Error::io(folder))
    }
}

/// A file's inode, and when it last changed.
type Stamp = (u64, SystemTime);

fn stamp(path: &Path) -> Option<Stamp> {
    let found = path.metadata().ok()?;
    Some((unix::inode(&found), found.modified().ok()?))
}

fn save(file: &Path, content: &impl Serialize) -> Result<()> {
    let bytes = serde_json::to_vec(content).map_err(|why| Error::io(file)(why.into()))?;
    <dyn Storage>::replace(&FileSystem, file, &bytes)
}
