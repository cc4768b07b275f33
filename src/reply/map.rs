//! A folder's map, in as many words as there is room for.

use winze_engine::{FileSummary, FolderSummary, Kind, Map};

use super::count;

/// One part of the folder, in three degrees of detail.
type Part = [String; 3];

/// The lines of `map`, within about `room` bytes, and a note if parts are left out. First each part gets
/// its name, and then those that matter most get their details.
pub(super) fn lines(map: &Map, room: usize) -> (Vec<String>, Option<String>) {
    let whole = &map.whole;
    let head = format!("{}{}", size(whole), purpose(&whole.purpose));
    let parts: Vec<_> = map.folders.iter().map(folder).chain(map.files.iter().map(file)).collect();
    // Folders and files take turns, so that many of one sort do not crowd out the other.
    let mut order: Vec<_> = (0..parts.len()).collect();
    order.sort_by_key(|&at| at.checked_sub(map.folders.len()).map_or(at, |file| 2 * file + 1));

    let (mut chosen, mut used) = (vec![None; parts.len()], head.len());
    for (detail, share) in [(0, room * 2 / 5), (1, room * 3 / 4), (2, room), (1, room), (0, room)] {
        for &at in &order {
            let cost = |detail: usize| parts[at][detail].len() + 2;
            if chosen[at] >= Some(detail) || chosen[at].is_none() && detail > 0 {
                continue;
            }
            let more = cost(detail).saturating_sub(chosen[at].map_or(0, cost));
            if used + more > share {
                break;
            }
            (chosen[at], used) = (Some(detail), used + more);
        }
    }

    let (mut lines, mut named) = (vec![head], Vec::new());
    for (part, detail) in parts.iter().zip(&chosen) {
        match detail {
            Some(0) => named.push(&*part[0]),
            Some(detail) => lines.push(part[*detail].clone()),
            None => {}
        }
    }
    lines.extend((!named.is_empty()).then(|| format!("also: {}", named.join(", "))));
    let (folders, files) = chosen.split_at(map.folders.len());
    let [folders, files] = [folders, files].map(|it| it.iter().filter(|it| it.is_none()).count());
    let note = (folders + files > 0).then(|| {
        let some = [(folders, "folder"), (files, "file")].into_iter().filter(|it| it.0 > 0);
        let some: Vec<_> = some.map(|(number, noun)| count(number, noun)).collect();
        format!(
            "The map leaves out the smallest: {}. Search in mode `files` with a glob to list them.",
            some.join(" and ")
        )
    });
    (lines, note)
}

fn folder(it: &FolderSummary) -> Part {
    let told = format!("{} {}{}", it.name, size(it), purpose(&it.purpose));
    let parts =
        if it.parts.is_empty() { String::new() } else { format!(" [{}]", it.parts.join(", ")) };
    // Without a purpose, its parts are the best that can be said of it.
    [it.name.clone(), told.clone() + if it.purpose.is_none() { &parts } else { "" }, told + &parts]
}

fn file(it: &FileSummary) -> Part {
    let sized = format!("{} ({}{})", it.name, count(it.lines, "line"), kind(Some(it.kind)));
    let names = match &it.definitions[..] {
        [] => String::new(),
        names => format!(" [{}]", names.join(", ")),
    };
    [it.name.clone(), format!("{sized}{names}"), format!("{sized}{}{names}", purpose(&it.purpose))]
}

fn size(folder: &FolderSummary) -> String {
    let lines = match folder.lines {
        few @ ..10_000 => count(few, "line"),
        many @ ..10_000_000 => format!("{}k lines", many / 1000),
        most => format!("{}M lines", most / 1_000_000),
    };
    format!("({}, {lines}{})", count(folder.files, "file"), kind(folder.kind))
}

fn kind(kind: Option<Kind>) -> String {
    kind.filter(|&it| it != Kind::Code).map_or(String::new(), |it| format!(", {}", it.name()))
}

fn purpose(purpose: &Option<String>) -> String {
    purpose.as_ref().map_or(String::new(), |it| format!(" {it}"))
}
