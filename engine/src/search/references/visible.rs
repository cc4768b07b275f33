//! A corpus as the files that references are resolved over.

use std::sync::OnceLock;

use winze_base::{Budget, Error, Result};
use winze_document::{Kind, Role, language};
use winze_lexical::Field;
use winze_references::{Definition, Dialect, Facts, FileId, Files, Focus};
use winze_store::segment::{self, UnitId};
use winze_tokens as tokens;
use winze_trigram::Pattern;

use crate::search::corpus::{Corpus, File, FileKey, Target};
use crate::search::scan;

/// Generated code has no stored facts, and is parsed when it is needed if it is no larger than this.
const MAX_PARSED_LATE: u32 = 256 * 1024;

/// Everything here goes through the corpus's allowed sets.
pub(super) struct Visible<'c, 'a> {
    corpus: &'c Corpus<'a>,
    budget: &'c Budget,
    /// The resolver knows of no errors, so the first one waits here.
    error: OnceLock<Error>,
}

pub(super) fn id_of(key: FileKey) -> FileId {
    FileId((key.target as u64) << 32 | u64::from(key.id.0))
}

pub(super) fn key_of(id: FileId) -> FileKey {
    FileKey { target: (id.0 >> 32) as usize, id: segment::FileId(id.0 as u32) }
}

impl<'c, 'a> Visible<'c, 'a> {
    pub fn new(corpus: &'c Corpus<'a>, budget: &'c Budget) -> Self {
        Self { corpus, budget, error: OnceLock::new() }
    }

    pub fn finish(self) -> Result<()> {
        self.error.into_inner().map_or(Ok(()), Err)
    }

    fn noting<T: Default>(&self, result: Result<T>) -> T {
        result.map_err(|error| self.error.set(error)).unwrap_or_default()
    }

    fn with<T: Default>(&self, id: FileId, read: impl FnOnce(File<'a>) -> Result<T>) -> T {
        self.noting(self.corpus.file(key_of(id)).and_then(read))
    }

    /// Those of `keys` that pass `test`, in an order that does not depend on their segments.
    fn ordered(
        &self,
        keys: Vec<FileKey>,
        test: impl Fn(&File<'a>) -> Result<bool>,
    ) -> Result<Vec<FileId>> {
        let mut files = Vec::new();
        for key in keys {
            let file = self.corpus.file(key)?;
            if test(&file)? {
                files.push(file);
            }
        }
        files.sort_unstable_by_key(|file| (file.repo, file.path));
        files.dedup_by_key(|file| file.key);
        Ok(files.iter().map(|file| id_of(file.key)).collect())
    }

    /// The allowed files among those that `list` gives for each segment.
    pub fn gather(
        &self,
        list: impl Fn(&Target<'a>) -> Result<Vec<segment::FileId>>,
    ) -> Result<Vec<FileKey>> {
        let mut keys = Vec::new();
        for (number, target) in self.corpus.searched() {
            let allowed = list(target)?.into_iter().filter(|&id| target.allowed.contains(id));
            keys.extend(allowed.map(|id| FileKey { target: number, id }));
        }
        Ok(keys)
    }
}

impl Files for Visible<'_, '_> {
    fn repository(&self, file: FileId) -> &str {
        self.corpus.targets[key_of(file).target].view.name()
    }

    fn path(&self, file: FileId) -> &str {
        self.with(file, |file| Ok(file.path))
    }

    fn language(&self, file: FileId) -> &str {
        self.with(file, |file| file.segment.language(file.record))
    }

    fn text(&self, file: FileId) -> String {
        self.with(file, |file| file.segment.text(file.record))
    }

    fn facts(&self, id: FileId, focus: Focus<'_>) -> Option<Facts> {
        let language = self.language(id);
        let dialect = Dialect::of(language)?;
        self.with(id, |File { segment, record, path, .. }| match record.kind() {
            _ if dialect.is_c() => {
                Ok(Some(winze_references::from_text(dialect, &segment.text(record)?, focus)))
            }
            Kind::Generated if record.bytes <= MAX_PARSED_LATE => {
                Ok(winze_syntax::read(path, language, &segment.text(record)?).1)
            }
            _ => segment.facts(record),
        })
    }

    fn outline(&self, id: FileId) -> Vec<Definition> {
        self.with(id, |file| {
            let mut definitions = Vec::new();
            for unit in file.segment.units_of(file.record)? {
                let names = file.segment.names(unit)?;
                let (line, end_line, scope) = (unit.heading_line, unit.end_line, names.scope);
                if matches!(unit.role(), Role::Function | Role::Type) {
                    definitions.push(Definition {
                        file: id,
                        name: names.name.into(),
                        scope: scope.into(),
                        line,
                        end_line,
                    });
                }
            }
            Ok(definitions)
        })
    }

    fn at(&self, beside: FileId, path: &str) -> Option<FileId> {
        let view = self.corpus.targets[key_of(beside).target].view;
        let find = |target: &Target<'_>| match std::ptr::eq(target.view, view) {
            true => Ok(Vec::from_iter(target.segment.find(path)?)),
            false => Ok(Vec::new()),
        };
        self.noting(self.gather(find)).pop().map(id_of)
    }

    fn ending(&self, end: &str) -> Vec<FileId> {
        let terms = tokens::terms_of(end);
        let list = |target: &Target<'_>| {
            let lexical = target.segment.lexical()?;
            let entries =
                terms.iter().map(|term| lexical.entry(term)).collect::<Result<Vec<_>>>()?;
            let mut ids = Vec::new();
            if let Some(rarest) =
                entries.iter().map(|it| it.postings(Field::Path)).min_by_key(|it| it.len())
            {
                rarest.for_each(|id, _| ids.push(segment::FileId(id)));
            }
            Ok(ids)
        };
        let ends = |file: &File<'_>| {
            Ok(file
                .path
                .strip_suffix(end)
                .is_some_and(|rest| rest.is_empty() || rest.ends_with('/')))
        };
        self.noting(self.gather(list).and_then(|keys| self.ordered(keys, ends)))
    }

    fn holding(&self, word: &str) -> Vec<FileId> {
        let is_source =
            |file: &File<'_>| Ok(language::has_definitions(file.segment.language(file.record)?));
        let find = || {
            let pattern = Pattern::regex(&whole_word(word), false)?;
            let found = scan::verify(
                self.corpus,
                &pattern,
                &scan::suspects(self.corpus, &pattern)?,
                self.budget,
            )?;
            self.ordered(found.by_file().map(|blocks| blocks[0].0.file).collect(), is_source)
        };
        if word.is_empty() { Vec::new() } else { self.noting(find()) }
    }

    fn offering(&self, name: &str) -> Vec<FileId> {
        let term = tokens::name_term(name);
        let list = |Target { segment, .. }: &Target<'_>| {
            let (mut ids, mut units) = (Vec::from_iter(segment.offering(name)?), Vec::new());
            // Where no facts are stored, the outline has to do.
            segment
                .lexical()?
                .entry(&term)?
                .postings(Field::Defines)
                .for_each(|unit, _| units.push(unit));
            for unit in units {
                let id = segment.unit(UnitId(unit))?.file();
                if !segment.file(id)?.has_facts() {
                    ids.push(id);
                }
            }
            Ok(ids)
        };
        self.noting(self.gather(list).and_then(|keys| self.ordered(keys, |_| Ok(true))))
    }
}

/// A regex for `word` where no ASCII letter, digit or underscore goes on from it.
fn whole_word(word: &str) -> String {
    let is_letter = |c: char| c.is_ascii_alphanumeric() || c == '_';
    let edge = |has_letter| if has_letter { r"(?-u:\b)" } else { "" };
    [edge(word.starts_with(is_letter)), &regex::escape(word), edge(word.ends_with(is_letter))]
        .concat()
}
