//! Ignore files and attribute files, stacked from a tree's top down to one folder.

use std::path::PathBuf;
use std::sync::Arc;

use ignore::gitignore::{Gitignore, GitignoreBuilder, Glob};
use winze_base::{Error, Result};

pub(crate) const GITIGNORE: &str = ".gitignore";
pub(crate) const WINZEIGNORE: &str = ".winzeignore";
pub(crate) const GITATTRIBUTES: &str = ".gitattributes";

/// Git has these named classes, and the glob library has not.
const CLASSES: [(&str, &str); 8] = [
    ("[:alnum:]", "a-zA-Z0-9"),
    ("[:alpha:]", "a-zA-Z"),
    ("[:blank:]", " \t"),
    ("[:digit:]", "0-9"),
    ("[:lower:]", "a-z"),
    ("[:space:]", " \t\r\n"),
    ("[:upper:]", "A-Z"),
    ("[:xdigit:]", "0-9a-fA-F"),
];

/// One file of patterns.
pub(crate) struct RuleFile {
    /// What to call the file in an explanation.
    pub name: String,
    /// The length of the path, with its last slash, of the folder that patterns start from.
    pub base: usize,
    pub ignore_case: bool,
    pub bytes: Vec<u8>,
}

impl RuleFile {
    pub fn text(&self) -> std::borrow::Cow<'_, str> {
        encoding_rs::UTF_8.decode(&self.bytes).0
    }
}

/// Files of patterns. The last matching line of the latest file decides.
#[derive(Clone, Default)]
struct Stack(Option<Arc<Layer>>);

struct Layer {
    base: usize,
    patterns: Gitignore,
    outer: Stack,
}

impl Stack {
    /// Each line comes with a label, which [`Glob::from`] gives back.
    fn push<'a>(
        &mut self,
        file: &RuleFile,
        lines: impl Iterator<Item = (&'a str, &'a str)>,
    ) -> Result<()> {
        let unusable = |why| {
            Error::Source(format!("cannot use the patterns in {:?}: {why}; shorten it", file.name))
        };
        let mut builder = GitignoreBuilder::new(".");
        builder.allow_unclosed_class(false).case_insensitive(file.ignore_case).map_err(unusable)?;
        for (line, label) in lines {
            // As in git, a malformed pattern matches nothing.
            let _ = builder.add_line(Some(PathBuf::from(label)), &as_glob(line));
        }
        let patterns = builder.build().map_err(unusable)?;
        if !patterns.is_empty() {
            let outer = std::mem::take(self);
            self.0 = Some(Arc::new(Layer { base: file.base, patterns, outer }));
        }
        Ok(())
    }

    fn find(&self, path: &str, is_folder: bool) -> Option<&Glob> {
        std::iter::successors(self.0.as_deref(), |layer| layer.outer.0.as_deref()).find_map(
            |layer| layer.patterns.matched(&path[layer.base..], is_folder).inner().copied(),
        )
    }
}

/// Git's pattern in the glob library's syntax, where braces would offer alternatives.
fn as_glob(pattern: &str) -> String {
    let (mut glob, mut escaped) = (String::with_capacity(pattern.len()), false);
    for c in pattern.chars() {
        if matches!(c, '{' | '}') && !escaped {
            glob.push('\\');
        }
        escaped = c == '\\' && !escaped;
        glob.push(c);
    }
    if glob.contains("[:") {
        glob = CLASSES.iter().fold(glob, |glob, (name, members)| glob.replace(name, members));
    }
    glob
}

/// Ignore files of one kind.
#[derive(Clone, Default)]
pub(crate) struct Ignores(Stack);

impl Ignores {
    pub fn push(&mut self, file: &RuleFile) -> Result<()> {
        self.0.push(file, file.text().lines().map(|line| (line, &*file.name)))
    }

    /// The rule that ignores `path`, in words. Its folders are not considered.
    pub fn rule_against(&self, path: &str, is_folder: bool) -> Option<String> {
        let glob = self.0.find(path, is_folder).filter(|glob| !glob.is_whitelist())?;
        Some(format!("the rule {:?} in {:?}", glob.original(), glob.from()?))
    }
}

/// The attributes by which a repository marks files as not written for it.
#[derive(Clone, Default)]
pub(crate) struct Attributes {
    folders: [Stack; 2],
    /// From `.git/info/attributes`, which overrules every folder's file.
    overrides: [Stack; 2],
}

const MARKS: [&str; 2] = ["linguist-generated", "linguist-vendored"];

impl Attributes {
    pub fn push(&mut self, file: &RuleFile) -> Result<()> {
        push_marks(&mut self.folders, file)
    }

    pub fn push_override(&mut self, file: &RuleFile) -> Result<()> {
        push_marks(&mut self.overrides, file)
    }

    /// True if either mark is set, false if one is unset and neither set.
    pub fn generated(&self, path: &str) -> Option<bool> {
        let marks = self.overrides.iter().zip(&self.folders).filter_map(|(first, second)| {
            let glob = first.find(path, false).or_else(|| second.find(path, false))?;
            glob.from()?.to_str()?.parse::<bool>().ok()
        });
        marks.max()
    }
}

fn push_marks(stacks: &mut [Stack; 2], file: &RuleFile) -> Result<()> {
    let text = file.text();
    for (stack, mark) in stacks.iter_mut().zip(MARKS) {
        stack.push(file, text.lines().filter_map(|line| setting(line, mark)))?;
    }
    Ok(())
}

/// A line's pattern, and the state that it gives to the attribute `mark`.
fn setting<'a>(line: &'a str, mark: &str) -> Option<(&'a str, &'static str)> {
    let (pattern, words) = match line.trim_start().strip_prefix('"') {
        Some(quoted) => quoted.split_once('"')?,
        None => line.trim_start().split_once([' ', '\t'])?,
    };
    let state = words.split_whitespace().rev().find_map(|word| match word.split_once(mark)? {
        ("-", "") | ("", "=false") => Some("false"),
        ("!", "") => Some("unspecified"),
        ("", value) if value.is_empty() || value.starts_with('=') => Some("true"),
        _ => None,
    })?;
    (!pattern.starts_with('!') && !pattern.starts_with("[attr]")).then_some((pattern, state))
}

/// Rules for each folder that has a file of them, stacked on those above it. It serves where there is
/// no walk to hand them down.
#[derive(Default)]
pub(crate) struct ByFolder<T> {
    pub top: T,
    folders: foldhash::HashMap<String, T>,
}

impl<T: Clone> ByFolder<T> {
    /// The rules for what lies in the folder of `file`, to add it to. Outer files must come first.
    pub fn beside(&mut self, file: &RuleFile) -> &mut T {
        let inherited = self.of(&file.name).clone();
        self.folders.entry(file.name[..file.base].to_owned()).or_insert(inherited)
    }

    /// Those that decide about `path`.
    pub fn of(&self, path: &str) -> &T {
        let mut ends = path.rmatch_indices('/').map(|(at, _)| at + 1).chain([0]);
        ends.find_map(|end| self.folders.get(&path[..end])).unwrap_or(&self.top)
    }
}
