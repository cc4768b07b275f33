//! The uses of a definition, as pages of lines.

mod visible;

use visible::{Visible, id_of, key_of};
use winze_base::{Budget, Error, Result};
use winze_document::Kind;
use winze_references::{Answer, Asked, Definition, Dialect, Files, Use};
use winze_store::segment::Collection;

use super::corpus::{Corpus, File};
use super::page::{self, Listed};
use super::{Defined, Filter, Hit, Line, Mark, Query, Ran, Response, Strength, Total, excerpts};
use crate::{Note, View};

/// No name is longer than this, with all its qualifiers.
const MAX_NAME_BYTES: usize = 1024;
const MOST_DEFINITIONS: usize = 40;

/// Lines of one file that have one depth and standing.
struct Group<'a> {
    file: File<'a>,
    uses: Vec<Use>,
}

impl Listed for Group<'_> {
    fn file(&self) -> &File<'_> {
        &self.file
    }

    fn count(&self) -> u64 {
        self.uses.len() as u64
    }

    fn hit(&self, first: u32) -> Result<Hit> {
        let Use { standing, depth, .. } = self.uses[0];
        let score = if standing.is_sure() { 1.0 } else { 0.5 } - f32::from(depth - 1) / 8.0;
        let hit =
            excerpts::hit_around(&self.file, first, |text| text.contains(&self.uses[0].name))?;
        Ok(Hit { score, depth: Some(depth), ..hit })
    }

    fn each(&self, skip: u64, visit: &mut dyn FnMut(Line) -> bool) -> Result<()> {
        let uses = self.uses.get(skip as usize..).unwrap_or_default();
        let mut goes_on = true;
        for run in uses.chunk_by(|a, b| b.line - a.line <= excerpts::NEAR) {
            self.file.segment.for_each_line(
                self.file.record,
                run[0].line..=run[run.len() - 1].line,
                |number, text| {
                    if let Ok(at) = run.binary_search_by_key(&number, |it| it.line) {
                        let Use { name, standing, .. } = &run[at];
                        let matches = winze_references::places(text, name)
                            .into_iter()
                            .map(|at| at..at + name.len())
                            .collect();
                        let mark = if standing.is_sure() { Mark::Wanted } else { Mark::Possible };
                        goes_on = visit(Line {
                            number,
                            text: text.into(),
                            matches,
                            mark,
                            ..Line::default()
                        });
                    }
                    goes_on
                },
            )?;
            if !goes_on {
                break;
            }
        }
        Ok(())
    }
}

pub(super) fn search(
    views: &[View],
    corpus: &Corpus<'_>,
    query: &Query,
    budget: &Budget,
) -> Result<Response> {
    let (mut response, groups) = find(views, corpus, query, budget)?;
    let listed =
        response.definitions.iter().map(|it| 80 + it.repo.len() + it.path.len() + it.symbol.len());
    let room = query.room.saturating_sub(listed.sum()).max(query.room / 2);
    page::fill(&mut response, &groups, &Query { room, ..query.clone() })?;
    Ok(response)
}

pub(super) fn each_match(
    views: &[View],
    corpus: &Corpus<'_>,
    query: &Query,
    budget: &Budget,
    visit: &mut dyn FnMut(&str, &str, &Line) -> bool,
) -> Result<Response> {
    let (response, groups) = find(views, corpus, query, budget)?;
    page::stream(&groups, query.context, visit)?;
    Ok(response)
}

/// A response with all but the hits, and the lines that pass the filters, in order.
fn find<'a>(
    views: &[View],
    corpus: &Corpus<'a>,
    query: &Query,
    budget: &Budget,
) -> Result<(Response, Vec<Group<'a>>)> {
    if corpus.collection == Collection::Commits {
        return Err(Error::Invalid("commits have no references; leave out the kind".into()));
    }
    // The filters choose what is shown. What a name means does not depend on them.
    let whole = Corpus::new(views, &Filter::default())?;
    let visible = Visible::new(&whole, budget);
    let Answer { definitions, mut uses, cut_short } =
        winze_references::find(&visible, asked(&visible, query.text.trim())?, query.depth, budget);
    let is_resolved = definitions.is_empty()
        || definitions.iter().any(|it| Dialect::of(visible.language(it.file)).is_some());
    visible.finish()?;

    uses.retain(|it| corpus.targets[key_of(it.file).target].allowed.contains(key_of(it.file).id));
    let files = uses.chunk_by(|a, b| a.file == b.file).count() as u64;
    let (lines, possible) =
        (uses.len() as u64, uses.iter().filter(|it| !it.standing.is_sure()).count() as u64);

    let (groups, defined) = (grouped(corpus, uses)?, described(corpus, &definitions)?);
    let is_several = place(&query.text).is_none()
        && defined
            .iter()
            .any(|it| (&it.path, &it.symbol) != (&defined[0].path, &defined[0].symbol));
    let notes = [
        corpus.emptiness(),
        cut_short.then_some(Note::ReferencesCutShort),
        (definitions.is_empty() && !cut_short).then_some(Note::NoDefinition),
        (!is_resolved).then_some(Note::NotResolved),
        (is_several || defined.len() > MOST_DEFINITIONS).then_some(Note::SeveralDefinitions {
            found: defined.len(),
            listed: defined.len().min(MOST_DEFINITIONS),
        }),
        (possible > 0 && is_resolved && !definitions.is_empty())
            .then_some(Note::PossibleReferences(possible)),
    ];
    let strength = match (lines, possible) {
        (0, _) if !cut_short => Strength::None,
        _ if lines > possible => Strength::Strong,
        _ => Strength::Weak,
    };
    let response = Response {
        total: Some(Total { files, lines, cut_short }),
        definitions: defined.into_iter().take(MOST_DEFINITIONS).collect(),
        notes: notes.into_iter().flatten().collect(),
        ..Response::new(strength, Ran::References)
    };
    Ok((response, groups))
}

/// Code comes before tests and the like, and generated files last.
fn by_kind(file: &File<'_>) -> (bool, bool) {
    (file.record.kind() == Kind::Generated, file.record.kind() != Kind::Code)
}

/// The uses in the order that they are shown in.
fn grouped<'a>(corpus: &Corpus<'a>, mut uses: Vec<Use>) -> Result<Vec<Group<'a>>> {
    uses.sort_by_key(|it| (it.rank(), it.file, it.line));
    let mut groups = Vec::new();
    for uses in uses.chunk_by(|a, b| (a.rank(), a.file) == (b.rank(), b.file)) {
        groups.push(Group { file: corpus.file(key_of(uses[0].file))?, uses: uses.to_vec() });
    }
    groups.sort_by_key(|it| (it.uses[0].rank(), by_kind(&it.file), it.file.tie()));
    Ok(groups)
}

/// The definitions in the order that they are listed in.
fn described(corpus: &Corpus<'_>, definitions: &[Definition]) -> Result<Vec<Defined>> {
    let mut defined = Vec::new();
    for Definition { file, name, scope, line, end_line } in definitions {
        let file = corpus.file(key_of(*file))?;
        let symbol = if scope.is_empty() { name.clone() } else { format!("{scope}.{name}") };
        let (repo, path) = (file.repo.into(), file.path.into());
        defined.push((by_kind(&file), Defined { repo, path, lines: *line..=*end_line, symbol }));
    }
    defined.sort_by_key(|(kind, _)| *kind);
    Ok(defined.into_iter().map(|(_, it)| it).collect())
}

/// The path and line of `path:line`, `path:line-end` or `path:line:column`.
pub fn place(query: &str) -> Option<(&str, u32)> {
    let (path, range) = query.trim().rsplit_once(':')?;
    let line = range.split('-').next()?.parse().ok()?;
    let before_column =
        path.rsplit_once(':').and_then(|(path, line)| Some((path, line.parse().ok()?)));
    before_column.or(Some((path, line)))
}

fn asked<'q>(visible: &Visible<'_, '_>, query: &'q str) -> Result<Asked<'q>> {
    let invalid = |why: String| Err(Error::Invalid(why));
    let Some((path, line)) = place(query) else {
        let is_prose = query.contains(char::is_whitespace) && !query.contains('(');
        if is_prose || query.len() > MAX_NAME_BYTES {
            let why = "references are of one name, such as `send` or `Client.send`, or of a definition's path:line";
            return invalid(why.into());
        }
        return Ok(Asked::Name(query));
    };
    let path = path.trim_start_matches("./");
    let found = visible.gather(|target| {
        let within = path.strip_prefix(target.view.name()).and_then(|rest| rest.strip_prefix('/'));
        let readable = |path| Ok::<_, Error>(target.view.find(path)?.is_some());
        let path = if readable(path)? { Some(path) } else { within };
        Ok(Vec::from_iter(path.map(|path| target.segment.find(path)).transpose()?.flatten()))
    })?;
    match Vec::from_iter(found.into_iter().map(id_of))[..] {
        [only] => Ok(Asked::Line(only, line)),
        [] => {
            invalid(format!("there is no file {path:?}; give the path from the repository's root"))
        }
        [first, ..] => invalid(format!(
            "several repositories have that file; start with the name of one, as in {}/{path}:{line}",
            visible.repository(first)
        )),
    }
}
