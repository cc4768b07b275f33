//! How a document's tags and readers are stored, and what is noted of a commit's diff. Each sort has
//! its own first letter, so no tag can pass for a group.

/// A commit whose diff has been looked at.
pub const DIFFED: &str = "d";
/// One whose diff lacks lines that are no secret: they were too many, or git did not have them.
pub const CUT: &str = "c";

pub fn tag(name: &str) -> String {
    format!("t{name}")
}

pub fn reader(group: &str) -> String {
    format!("r{group}")
}

/// The part of a diff that starts at `line` is of the file that has or had this `name`.
pub fn section(line: u32, name: &str) -> String {
    format!("s{line} {name}")
}

pub fn as_section(label: &str) -> Option<(u32, &str)> {
    let (line, name) = label.strip_prefix('s')?.split_once(' ')?;
    Some((line.parse().ok()?, name))
}

/// A file is missing from a diff, because this name of it is forgotten or ignored.
pub fn kept_out(name: &str) -> String {
    format!("k{name}")
}

pub fn as_kept_out(label: &str) -> Option<&str> {
    label.strip_prefix('k')
}

/// The file that a commit touches at `path` was given this `name` later.
pub fn later(path: &str, name: &str) -> String {
    format!("l{} {path}{name}", path.len())
}

pub fn as_later(label: &str) -> Option<(&str, &str)> {
    let (length, both) = label.strip_prefix('l')?.split_once(' ')?;
    both.split_at_checked(length.parse().ok()?)
}
