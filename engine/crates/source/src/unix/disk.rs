//! File access that a link or a pipe cannot divert, even one that appears between two calls.

use std::ffi::{CString, OsStr};
use std::fs::File;
use std::io::{self, Read};
pub(crate) use std::os::fd::{AsFd as AsFolder, OwnedFd as Folder};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::{Duration, SystemTime};

use rustix::fs::{AtFlags, Dir, Mode, OFlags, Stat, openat, readlinkat, statat};
pub(crate) use rustix::fs::{CWD, FileType};
use rustix::io::Errno;
use winze_document::MAX_FILE_BYTES;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Links {
    Follow,
    Refuse,
}

pub(crate) fn open_folder(parent: impl AsFolder, name: impl AsRef<Path>) -> io::Result<Folder> {
    let flags = OFlags::RDONLY | OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    Ok(openat(parent, name.as_ref(), flags, Mode::empty())?)
}

/// Reads the regular file at `path` under `root`, through no link.
pub(crate) fn read_beneath(root: &Path, path: &str) -> io::Result<Vec<u8>> {
    if path.split('/').any(|name| matches!(name, "" | "." | ".." | ".git")) {
        return Err(io::Error::new(io::ErrorKind::InvalidInput, "not a path within the tree"));
    }
    let mut names = path.split('/');
    let file = names.next_back().unwrap_or_default();
    let folder = names.try_fold(open_folder(CWD, root)?, open_folder)?;
    read_file(folder, Path::new(file), Links::Refuse)
}

pub(crate) fn read_file(folder: impl AsFolder, name: &Path, links: Links) -> io::Result<Vec<u8>> {
    let (look, open) = match links {
        Links::Follow => (AtFlags::empty(), OFlags::empty()),
        Links::Refuse => (AtFlags::SYMLINK_NOFOLLOW, OFlags::NOFOLLOW),
    };
    // Merely opening a pipe or a device has effects, so look first. Look again for a swap.
    regular(statat(&folder, name, look)?)?;
    let flags = OFlags::RDONLY | OFlags::NONBLOCK | OFlags::NOCTTY | OFlags::CLOEXEC | open;
    let file = File::from(openat(&folder, name, flags, Mode::empty())?);
    let size = size(&regular(rustix::fs::fstat(&file)?)?);
    let mut bytes = Vec::with_capacity(size.min(MAX_FILE_BYTES) as usize + 1);
    file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}

fn regular(stat: Stat) -> io::Result<Stat> {
    match is_regular(&stat) {
        true => Ok(stat),
        false => Err(io::Error::new(io::ErrorKind::InvalidInput, "not a regular file")),
    }
}

pub(crate) fn is_regular(stat: &Stat) -> bool {
    FileType::from_raw_mode(stat.st_mode) == FileType::RegularFile
}

pub(crate) fn size(stat: &Stat) -> u64 {
    stat.st_size as u64
}

/// The state of `name` itself, even if it is a link.
pub(crate) fn look(folder: &Folder, name: &str) -> io::Result<Stat> {
    Ok(statat(folder, name, AtFlags::SYMLINK_NOFOLLOW)?)
}

/// The state of what `path` leads to.
pub(crate) fn look_through(path: &Path) -> io::Result<Stat> {
    Ok(rustix::fs::stat(path)?)
}

pub(crate) fn read_link(folder: &Folder, name: &OsStr) -> io::Result<CString> {
    Ok(readlinkat(folder, name, Vec::new())?)
}

pub(crate) fn device_and_inode(path: &Path) -> io::Result<(u64, u64)> {
    path.metadata().map(|found| (found.dev(), found.ino()))
}

/// The `f_type` of statfs(2).
#[allow(clippy::unnecessary_cast, reason = "the field's type differs between systems")]
pub(crate) fn file_system(folder: &Path) -> Option<u32> {
    rustix::fs::statfs(folder).ok().map(|system| system.f_type as u32)
}

/// Whether the error means that nothing of the wanted type has that name, or has it any longer.
pub(crate) fn is_absent(error: &io::Error) -> bool {
    error.kind() == io::ErrorKind::InvalidInput
        || matches!(Errno::from_io_error(error), Some(Errno::NOENT | Errno::NOTDIR | Errno::LOOP))
}

/// A number that changes when the file or `salt` does. No program can set ctime, so this catches
/// an edit that restores size and mtime.
#[allow(clippy::unnecessary_cast, reason = "the fields' types differ between systems")]
pub(crate) fn stamp(stat: &Stat, salt: u64) -> u64 {
    let fields = [
        stat.st_size as u64,
        stat.st_mtime as u64,
        stat.st_mtime_nsec as u64,
        stat.st_ctime as u64,
        stat.st_ctime_nsec as u64,
        stat.st_ino as u64,
        salt,
    ];
    xxhash_rust::xxh3::xxh3_64(fields.map(u64::to_le_bytes).as_flattened())
}

pub(crate) fn change_time(stat: &Stat) -> SystemTime {
    let seconds = u64::try_from(stat.st_ctime).unwrap_or(0);
    let since = Duration::new(seconds, stat.st_ctime_nsec as u32);
    SystemTime::UNIX_EPOCH.checked_add(since).unwrap_or(SystemTime::UNIX_EPOCH)
}

/// Up to `most` of the names in a folder, and what each is without following it.
pub(crate) fn read_children(folder: &Folder, most: usize) -> io::Result<Vec<(CString, FileType)>> {
    let mut children = Vec::new();
    for child in Dir::new(folder.try_clone()?)? {
        let child = child?;
        let name = child.file_name();
        let kind = match child.file_type() {
            _ if name == c"." || name == c".." => continue,
            FileType::Unknown => match statat(folder, name, AtFlags::SYMLINK_NOFOLLOW) {
                Err(Errno::NOENT) => continue,
                stat => FileType::from_raw_mode(stat?.st_mode),
            },
            kind => kind,
        };
        children.push((name.to_owned(), kind));
        if children.len() == most {
            break;
        }
    }
    Ok(children)
}
