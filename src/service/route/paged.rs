//! Merges the pages of exact, regex and references searches. Each server's matches follow the last
//! one's, and all are asked each time, for the totals.

use serde_json::json;
use sha2::{Digest, Sha256};

use super::Router;
use super::merge::{PART_ROOM, Parts};
use super::wire::Found;
use crate::reply::{Failure, Fault, Hit, USUAL_REPLY, count, json_size};
use crate::service::SearchArguments;
use crate::visible::Shown;

/// Where a page starts among the results of one server.
#[derive(Clone)]
enum Start {
    Offset(u32),
    Cursor(String),
}

pub(super) fn search(
    router: &Router<'_>,
    arguments: &SearchArguments,
    is_part: bool,
) -> Result<Found, Failure> {
    let (mut first, start) = match &arguments.cursor {
        Some(cursor) => parse(router, arguments, cursor)?,
        None => (0, Start::Offset(arguments.offset.unwrap_or(0))),
    };
    let ask = |server, start| {
        let (offset, cursor) = match start {
            Start::Offset(offset) => (Some(offset), None),
            Start::Cursor(cursor) => (None, Some(cursor)),
        };
        router.search_at(server, SearchArguments { offset, cursor, ..arguments.clone() }, true)
    };
    let mut answers = router.each(|at, server| match at.cmp(&first) {
        std::cmp::Ordering::Less => ask(server, Start::Offset(u32::MAX)),
        std::cmp::Ordering::Equal => ask(server, start.clone()),
        std::cmp::Ordering::Greater => ask(server, Start::Offset(0)),
    });
    if arguments.cursor.is_none() {
        // Only now is it known in which server's results the offset ends.
        let mut skip = arguments.offset.unwrap_or(0) as usize;
        while let Some(answer) = answers.get(first)
            && let Some(rest) = skip.checked_sub(answer.as_ref().map_or(0, |found| found.listed))
        {
            (first, skip) = (first + 1, rest);
        }
        if (1..answers.len()).contains(&first) && skip > 0 {
            answers[first] = ask(router.servers[first], Start::Offset(skip as u32));
        }
    } else if let Err(failure @ Failure { fault: Fault::Invalid, .. }) = &answers[first] {
        return Err(failure.clone());
    }

    let mut parts = Parts::new(router, answers)?;
    let mut page = Page::new(arguments);
    for part in &mut parts.all {
        if part.at >= first {
            part.is_shown = page.take(part.server.name(), &mut part.found);
        }
        page.passed = page.passed.saturating_add(part.found.listed);
    }
    let strength = parts.strongest();
    let mut found = parts.join(page.results, strength);
    if let Some(Next { server, start, offset }) = page.next {
        let start = match start {
            Start::Offset(offset) => offset.to_string(),
            Start::Cursor(cursor) => cursor,
        };
        found.reply.next_cursor = Some(format!("{}.{server}.{start}", digest(arguments)));
        found.reply.next_offset = Some(offset).filter(|&offset| offset < found.listed);
        found.left = page.left;
        let lines = count(page.left, "line");
        let note =
            format!("Not shown yet: {lines}. Pass next_cursor as `cursor`, or narrow the paths.");
        let notes = &mut found.reply.notes;
        if !is_part {
            notes.insert(notes.len().min(1), Shown::message(&note));
        }
    }
    Ok(found)
}

/// Where the next page starts.
struct Next<'a> {
    server: &'a str,
    start: Start,
    /// Among the results of all servers.
    offset: usize,
}

#[derive(Default)]
struct Page<'a> {
    results: Vec<Hit>,
    limit: usize,
    room: usize,
    /// The results of the servers that are done with, on all pages.
    passed: usize,
    next: Option<Next<'a>>,
    /// The lines after it.
    left: u64,
}

impl<'a> Page<'a> {
    fn new(arguments: &SearchArguments) -> Self {
        let room = if arguments.limit.is_some() { PART_ROOM - 100 } else { USUAL_REPLY - 400 };
        Self { limit: arguments.limit.unwrap_or(usize::MAX), room, ..Self::default() }
    }

    /// Takes as many of a server's results as fit, and says whether that was any.
    fn take(&mut self, server: &'a str, found: &mut Found) -> bool {
        let mut hits = std::mem::take(&mut found.reply.results);
        // The server that opens the page has made its part fit. Any other's part starts at its first result.
        let (opens, mut kept) = (self.results.is_empty(), 0);
        for hit in
            hits.iter().take(if self.next.is_some() { 0 } else { self.limit - self.results.len() })
        {
            let size = json_size(hit) + 1;
            if size > self.room && !opens {
                break;
            }
            (self.room, kept) = (self.room.saturating_sub(size), kept + 1);
        }
        let dropped = hits.split_off(kept);
        let lines = dropped.iter().flat_map(|hit| &hit.snippet.0);
        let matching = lines.filter(|line| matches!(line.mark, Some(':' | '?'))).count();
        self.left = self.left.saturating_add(found.left).saturating_add(matching as u64);
        self.results.append(&mut hits);
        let next = match found.reply.next_cursor.take() {
            _ if !dropped.is_empty() => Some((Start::Offset(kept as u32), kept)),
            Some(cursor) => {
                Some((Start::Cursor(cursor), found.reply.next_offset.unwrap_or(found.listed)))
            }
            None => None,
        };
        if let (None, Some((start, offset))) = (&self.next, next) {
            self.next = Some(Next { server, start, offset: self.passed.saturating_add(offset) });
        }
        kept > 0
    }
}

/// What ties a cursor to its search.
fn digest(arguments: &SearchArguments) -> String {
    let SearchArguments { query, mode, without, ignore_case, depth, paths, language, kind, .. } =
        arguments;
    let paths = paths.as_deref().unwrap_or_default();
    let search = json!([
        query,
        mode,
        without,
        ignore_case.unwrap_or(false),
        depth.unwrap_or(1),
        paths,
        language,
        kind
    ]);
    format!("u{}", hex::encode(&Sha256::digest(search.to_string())[..2]))
}

/// The number of the server that `cursor` points into, and the place there.
fn parse(
    router: &Router<'_>,
    arguments: &SearchArguments,
    cursor: &str,
) -> Result<(usize, Start), Failure> {
    let [search, server, start] = cursor.trim().splitn(3, '.').collect::<Vec<_>>()[..] else {
        return Err(
            Fault::Invalid.because("the cursor is malformed; give a reply's next_cursor as it is")
        );
    };
    if search != digest(arguments) {
        return Err(Fault::Invalid.because(
            "the cursor is for another search; repeat that one's query, mode and filters",
        ));
    }
    let at = router.servers.iter().position(|it| it.name() == server);
    let at = at.ok_or_else(|| {
        Fault::Invalid.because("the cursor's server is no longer searched; start again without it")
    })?;
    Ok((at, start.parse().map_or_else(|_| Start::Cursor(start.into()), Start::Offset)))
}
