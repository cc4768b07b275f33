//! The system's watcher. A process has one, however many trees it follows.

use std::collections::BTreeMap;
use std::io::{self, ErrorKind::*};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{Receiver, channel};
use std::sync::{Arc, Condvar, Mutex, PoisonError, Weak};
use std::time::{Duration, Instant};

use notify::event::ModifyKind;
use notify::{
    Config, ErrorKind, Event, EventKind, EventKindMask, PathOp, RecommendedWatcher, Watcher as _,
};
use tempfile::NamedTempFile;
use winze_base::{Error, Result, lock};

use crate::unix::disk;

static SHARED: Mutex<Weak<Events>> = Mutex::new(Weak::new());

/// Which folder a path leads to. It changes when a link or a parent folder is swapped.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct FolderId {
    device: u64,
    inode: u64,
}

impl FolderId {
    pub fn of(path: &Path) -> io::Result<Self> {
        disk::device_and_inode(path).map(|(device, inode)| Self { device, inode })
    }
}

/// Hears of the folders that it has subscribed to, on the watcher's thread.
pub(crate) trait Listener: Send + Sync {
    /// `is_displaced` if `path` was removed or renamed, which ends the watches at and below it.
    fn changed(&self, path: &Path, is_displaced: bool);
    /// Events were lost, and any watch may have ended.
    fn lost(&self);
}

/// One of the system's watches.
struct Watch {
    /// `None` once it no longer follows its path.
    folder: Option<FolderId>,
    listeners: Vec<Arc<dyn Listener>>,
}

/// How many times the marker was written to, and how many of those events have arrived.
#[derive(Default)]
struct Marks {
    sent: u64,
    heard: u64,
}

/// What the watcher's thread shares with the others.
#[derive(Default)]
struct Board {
    watches: Mutex<BTreeMap<PathBuf, Watch>>,
    marks: Mutex<Marks>,
    heard: Condvar,
}

/// Waits, when it is dropped, for the watcher's thread to drop the other end.
struct Exit(Mutex<Receiver<()>>);

impl Drop for Exit {
    fn drop(&mut self) {
        let _ = lock(&self.0).recv_timeout(Duration::from_secs(5));
    }
}

/// Watches folders for any number of listeners.
pub struct Events {
    /// Held for a whole change of subscriptions. The watcher's thread never needs it.
    system: Mutex<RecommendedWatcher>,
    board: Arc<Board>,
    /// A file of our own. Events keep their order, so one for this follows all earlier ones.
    marker: NamedTempFile,
    /// It is dropped last.
    _thread: Exit,
}

impl Events {
    pub(crate) fn shared() -> Result<Arc<Self>> {
        let mut shared = lock(&SHARED);
        let events = shared.upgrade().map_or_else(|| Self::new().map(Arc::new), Ok)?;
        *shared = Arc::downgrade(&events);
        Ok(events)
    }

    fn new() -> Result<Self> {
        let make = || -> io::Result<_> {
            tempfile::Builder::new().tempfile_in(std::env::temp_dir().canonicalize()?)
        };
        let marker = make().map_err(Error::io(&std::env::temp_dir()))?;
        let board = Arc::<Board>::default();
        let (copy, path) = (board.clone(), marker.path().to_owned());
        let (running, exit) = channel();
        let handler = move |event: notify::Result<Event>| {
            let _running = &running;
            copy.deliver(event.ok(), &path);
        };
        // Without access events, reading a tree does not even wake the thread.
        let config = Config::default().with_event_kinds(EventKindMask::CORE);
        let system = RecommendedWatcher::new(handler, config.with_follow_symlinks(false));
        let mut system = system.map_err(refused)?;
        apply(&mut system, [PathOp::watch_non_recursive(marker.path())].into_iter())?;
        // inotify follows an open file that has no name, so a process that is killed leaves nothing.
        if cfg!(target_os = "linux") {
            std::fs::remove_file(marker.path()).map_err(Error::io(marker.path()))?;
        }
        Ok(Self { system: Mutex::new(system), board, marker, _thread: Exit(exit.into()) })
    }

    /// Waits, up to `at_most`, until listeners have heard of every change made before this call.
    /// Returns whether they have.
    pub fn catch_up(at_most: Duration) -> bool {
        let Some(events) = lock(&SHARED).upgrade() else { return true };
        let (board, started) = (&events.board, Instant::now());
        let mut marks = lock(&board.marks);
        let wanted = marks.sent + 1;
        while marks.heard < wanted {
            // One mark is under way at a time, since the system joins equal events.
            if marks.heard == marks.sent {
                if events.marker.as_file().set_len(0).is_err() {
                    return false;
                }
                marks.sent += 1;
            }
            let Some(left) = at_most.checked_sub(started.elapsed()) else { return false };
            marks = board.heard.wait_timeout(marks, left).unwrap_or_else(PoisonError::into_inner).0;
        }
        true
    }

    /// Ends `listener`'s subscriptions to `dropped`, and starts those to `added`. `start` gives the
    /// system's watch for a folder, if it needs one. Returns the folders that are gone or forbidden.
    pub(crate) fn subscribe(
        &self,
        listener: &Arc<dyn Listener>,
        dropped: &[PathBuf],
        added: &[PathBuf],
        start: impl Fn(&Path) -> Option<PathOp>,
    ) -> Result<Vec<PathBuf>> {
        let mut system = lock(&self.system);
        let (mut missed, mut found, mut devices) = (Vec::new(), Vec::new(), Vec::new());
        for path in added {
            let Ok(folder) = FolderId::of(path) else {
                missed.push(path.clone());
                continue;
            };
            if !devices.contains(&folder.device) {
                refuse_silent_file_system(path)?;
                devices.push(folder.device);
            }
            found.push((path, folder));
        }
        let (mut stops, mut starts) = (Vec::new(), Vec::new());
        let mut watches = lock(&self.board.watches);
        for path in dropped {
            let Some(watch) = watches.get_mut(path) else { continue };
            watch.listeners.retain(|other| !Arc::ptr_eq(other, listener));
            if watch.listeners.is_empty() {
                watches.remove(path);
                stops.push(PathOp::unwatch(path));
            }
        }
        for (path, folder) in found {
            let blank = || Watch { folder: None, listeners: Vec::new() };
            let watch = watches.entry(path.clone()).or_insert_with(blank);
            if watch.folder.replace(folder) != Some(folder) {
                stops.extend(watch.listeners.first().map(|_| PathOp::unwatch(path)));
                starts.extend(start(path));
            }
            watch.listeners.push(listener.clone());
        }
        // The watcher's thread needs the watches while the system works.
        drop(watches);
        let outcome = apply(&mut system, stops.into_iter().chain(starts));
        let mut watches = lock(&self.board.watches);
        for path in outcome.as_deref().unwrap_or(added) {
            let Some(watch) = watches.get_mut(path) else { continue };
            watch.folder = None;
            if outcome.is_ok() {
                watch.listeners.retain(|other| !Arc::ptr_eq(other, listener));
            }
        }
        missed.extend(outcome?);
        Ok(missed)
    }
}

impl Board {
    /// `None` is an error of the system's, after which nothing is certain.
    fn deliver(&self, event: Option<Event>, marker: &Path) {
        let Some(event) = event.filter(|event| !event.need_rescan()) else {
            displace(lock(&self.watches).values_mut()).iter().for_each(|listener| listener.lost());
            return self.hear_mark();
        };
        let is_displaced =
            matches!(event.kind, EventKind::Remove(_) | EventKind::Modify(ModifyKind::Name(_)));
        for path in &event.paths {
            if path == marker && matches!(event.kind, EventKind::Modify(ModifyKind::Data(_))) {
                self.hear_mark();
                continue;
            }
            let mut watches = lock(&self.watches);
            let below = watches.range_mut(path.clone()..);
            let below = below.take_while(|(folder, _)| is_displaced && folder.starts_with(path));
            let mut listeners = displace(below.map(|(_, watch)| watch));
            for folder in path.ancestors().take(2).filter_map(|folder| watches.get(folder)) {
                listeners.extend(folder.listeners.iter().cloned());
            }
            drop(watches);
            distinct(listeners).iter().for_each(|listener| listener.changed(path, is_displaced));
        }
    }

    fn hear_mark(&self) {
        let mut marks = lock(&self.marks);
        marks.heard = marks.sent;
        self.heard.notify_all();
    }
}

/// Marks `watches` as ended, and returns their listeners.
fn displace<'a>(watches: impl Iterator<Item = &'a mut Watch>) -> Vec<Arc<dyn Listener>> {
    let listeners = watches.flat_map(|watch| {
        watch.folder = None;
        watch.listeners.iter().cloned()
    });
    distinct(listeners.collect())
}

fn distinct(mut listeners: Vec<Arc<dyn Listener>>) -> Vec<Arc<dyn Listener>> {
    listeners.sort_unstable_by_key(|listener| Arc::as_ptr(listener).addr());
    listeners.dedup_by(|a, b| Arc::ptr_eq(a, b));
    listeners
}

/// These accept watches, but tell nothing of what another machine or their own server changes.
fn refuse_silent_file_system(folder: &Path) -> Result<()> {
    /// The `f_type` of each, from statfs(2).
    const SILENT: [(u32, &str); 12] = [
        (0x6969, "NFS"),
        (0x517b, "SMB"),
        (0xfe53_4d42, "SMB"),
        (0xff53_4d42, "CIFS"),
        (0x0102_1997, "9P"),
        (0x6573_5546, "FUSE"),
        (0x00c3_6400, "Ceph"),
        (0x5346_414f, "AFS"),
        (0x6b41_4653, "AFS"),
        (0x7461_636f, "OCFS2"),
        (0x0bd0_0bd0, "Lustre"),
        (0x786f_4256, "a VirtualBox share"),
    ];
    let kind = disk::file_system(folder);
    match SILENT.iter().find(|(silent, _)| Some(*silent) == kind) {
        Some((_, name)) => Err(Error::Source(format!("{name} does not report every change"))),
        None => Ok(()),
    }
}

/// Returns the folders that could not be watched because they are gone or forbidden.
fn apply(
    system: &mut RecommendedWatcher,
    mut steps: impl Iterator<Item = PathOp>,
) -> Result<Vec<PathBuf>> {
    let (mut missed, mut batch) = (Vec::new(), Vec::new());
    loop {
        // Each failure hands back the rest of its batch, so small batches keep this linear.
        batch.extend(steps.by_ref().take(256 - batch.len()));
        if batch.is_empty() {
            return Ok(missed);
        }
        let Err(failure) = system.update_paths(std::mem::take(&mut batch)) else { continue };
        let harmless = match &failure.source.kind {
            ErrorKind::PathNotFound => true,
            ErrorKind::Io(cause) => {
                matches!(cause.kind(), NotFound | NotADirectory | PermissionDenied)
            }
            _ => false,
        };
        match failure.origin {
            Some(PathOp::Unwatch(_)) => {}
            Some(step) if harmless => missed.push(step.into_path()),
            _ => return Err(refused(failure.source)),
        }
        batch = failure.remaining;
    }
}

fn refused(error: notify::Error) -> Error {
    let mend = match error.kind {
        ErrorKind::MaxFilesWatch => "; raise fs.inotify.max_user_watches with sysctl",
        _ => "",
    };
    Error::Source(format!("cannot watch for changes: {error}{mend}"))
}
