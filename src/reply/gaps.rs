//! Words for the text that an index lacks.

use winze_engine::Skip;
use winze_engine::search::{Cause, Gap};

use super::{count, path_of};

/// With more causes than this, each names one path.
const FEW_CAUSES: usize = 3;
const LONGEST_PATH: usize = 100;

/// The one note on what a search could not see. Among `several` repositories, paths name theirs.
pub fn not_searched(gaps: &[Gap], several: bool) -> Option<String> {
    let named = if gaps.len() > FEW_CAUSES { 1 } else { usize::MAX };
    Some(format!("Not searched, and may hold a match: {}.", list(gaps, named, several)?))
}

/// What the index of the repository `name` leaves out.
pub fn left_out(name: &str, gaps: &[Gap]) -> Option<String> {
    Some(format!("{name} leaves out {}.", list(gaps, usize::MAX, false)?))
}

fn list(gaps: &[Gap], named: usize, several: bool) -> Option<String> {
    let clause = |gap: &Gap| {
        let shown = gap.paths.iter().take(named).filter(|(_, path)| several || path != "./");
        let mut paths: Vec<_> = shown
            .map(|(repo, path)| {
                let path = path_of(path, gap.of_commits);
                let tail =
                    &path[path.ceil_char_boundary(path.len().saturating_sub(LONGEST_PATH))..];
                let path = format!("{}{tail}", if tail.len() < path.len() { "…" } else { "" });
                if several { format!("[{repo}] {path:?}") } else { format!("{path:?}") }
            })
            .collect();
        if paths.is_empty() {
            return what(gap);
        }
        paths.extend((gap.count > paths.len() as u64).then(|| "…".to_owned()));
        format!("{} ({})", what(gap), paths.join(", "))
    };
    (!gaps.is_empty()).then(|| gaps.iter().map(clause).collect::<Vec<_>>().join("; "))
}

fn what(gap: &Gap) -> String {
    let texts = count(gap.count, if gap.of_commits { "commit" } else { "file" });
    let (noun, rest) = match gap.cause {
        Cause::Masked => return format!("masked secrets in {texts}"),
        Cause::Garbled => return format!("the characters that are not UTF-8 in {texts}"),
        Cause::Skipped(skip) => match skip {
            Skip::Binary => ("binary file", ""),
            Skip::TooLarge => ("file", " over 64 MB"),
            Skip::Unreadable => ("unreadable path", ""),
            Skip::EnvFile => ("withheld environment file", ""),
            Skip::PrivateKey => ("withheld private key", ""),
            Skip::ScannedPdf => ("PDF", " with no text layer"),
            Skip::EncryptedPdf => ("encrypted PDF", ""),
            Skip::BrokenPdf => ("unreadable PDF", ""),
            Skip::Undecodable => ("file", " in an encoding that cannot be read"),
            Skip::BadName => ("path", " whose name is not UTF-8"),
            Skip::LfsPointer => ("file", " not fetched from Git LFS"),
            Skip::Link => ("symbolic link", " out of the tree"),
            Skip::InnerLink => ("symbolic link", " within the tree"),
            Skip::Sparse => ("file", " outside the sparse checkout"),
            Skip::Submodule => ("submodule", " not checked out"),
            Skip::IgnoredClone => ("clone", " that git ignores"),
            Skip::Worktree => ("linked worktree", ""),
            Skip::Bare if gap.count == 1 => ("bare repository", ", which has no work tree"),
            Skip::Bare => {
                return format!("{} bare repositories, which have no work tree", gap.count);
            }
            Skip::IgnoredRoot => return "all of a root that lies in an ignored folder".into(),
            other => return format!("{texts} ({other})"),
        },
        _ => return format!("parts of {texts}"),
    };
    count(gap.count, noun) + rest
}
