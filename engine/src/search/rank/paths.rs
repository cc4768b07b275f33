//! What a file's path says about a query, beyond the terms that they share.

use winze_document::path::folders;

use super::parse::ParsedQuery;

/// Files with these names stand for their folder.
pub(super) const ENTRY_POINTS: [&str; 7] =
    ["__init__", "index", "mod", "lib", "main", "core", "base"];

/// Code in these folders shows or measures the product, and is no part of it.
pub(super) fn is_aside(path: &str) -> bool {
    const ASIDE: [&str; 8] =
        ["example", "sample", "demo", "doc", "tutorial", "bench", "benche", "benchmark"];
    folders(path).any(|folder| ASIDE.contains(&folder.strip_suffix('s').unwrap_or(folder)))
}

/// A path in lower case: its folders, and its file's name split from the extension.
pub(super) struct Steps {
    steps: Vec<String>,
    extension: String,
}

impl Steps {
    pub fn new(path: &str) -> Self {
        let mut steps: Vec<_> = path.split('/').map(str::to_lowercase).collect();
        let mut extension = String::new();
        if let Some(name) = steps.last_mut()
            && let Some(dot) = name.rfind('.').filter(|&dot| dot > 0)
        {
            extension = name.split_off(dot).split_off(1);
        }
        Self { steps, extension }
    }

    /// How much of the file's name the query's words spell out, and how much of its folder's.
    pub fn spelled_out(&self, parsed: &ParsedQuery<'_>) -> (f32, f32) {
        let mut steps = self.steps.iter().rev();
        let (name, folder) =
            (steps.next().map_or("", String::as_str), steps.next().map_or("", String::as_str));
        let (of_name, of_folder) = (covered(name, parsed), covered(folder, parsed));
        (
            if ENTRY_POINTS.contains(&name) { of_name.max(0.7 * of_folder) } else { of_name },
            of_folder,
        )
    }

    /// How surely the query names this file, as a traceback or an import does, from 0 to 1.
    pub fn mentioned(&self, parsed: &ParsedQuery<'_>) -> f32 {
        let is_package = self.steps.last().is_some_and(|name| name == "__init__");
        let steps = &self.steps[..self.steps.len() - usize::from(is_package)];
        let mut surest = 0.0f32;
        for mention in &parsed.mentions {
            for end in (0..mention.len()).filter(|&end| Some(&mention[end]) == steps.last()) {
                let shared = mention[..=end]
                    .iter()
                    .rev()
                    .zip(steps.iter().rev())
                    .take_while(|(a, b)| a == b)
                    .count();
                let has_extension = mention.get(end + 1) == Some(&self.extension);
                let is_whole = shared == steps.len() || shared == end + 1;
                let evidence = shared + usize::from(has_extension);
                if evidence >= 2 && (is_whole || shared >= 3) {
                    surest = surest.max(evidence.min(3) as f32 / 3.0);
                }
            }
        }
        surest
    }
}

/// The share of the letters of `name` that the query's words account for. Working on letters finds
/// words that are run together (`cpuhotplug`) and abbreviated (`auth` for authentication).
pub(super) fn covered(name: &str, parsed: &ParsedQuery<'_>) -> f32 {
    let name = name.as_bytes();
    let is_letter = |at: usize| {
        name.get(at).is_some_and(|byte| byte.is_ascii_alphanumeric() || !byte.is_ascii())
    };
    let (mut at, mut covered, mut follows_match) = (0, 0, false);
    while at < name.len() {
        let starts_part = at == 0 || !is_letter(at - 1) || follows_match;
        let part = (at..).take_while(|&at| is_letter(at)).count();
        let matched = parsed.words.iter().filter_map(|(word, stem)| {
            let shared = word.bytes().zip(&name[at..]).take_while(|(a, b)| a == *b).count();
            let ends_part = shared == part;
            let is_word = shared == word.len()
                && (shared >= 4
                    || shared >= 2 && starts_part && (ends_part || shared >= 3)
                    || shared >= 3 && ends_part);
            let is_inflected = shared >= 4 && shared + 1 >= stem.len();
            let is_abbreviation = shared >= 3 && starts_part && ends_part;
            // An ending, such as a plural's, goes with its word.
            (is_word || is_inflected || is_abbreviation)
                .then_some(if shared >= 4 && part <= shared + 3 { part } else { shared })
        });
        let matched = if is_letter(at) { matched.max() } else { None };
        covered += matched.unwrap_or(0);
        (at, follows_match) = (at + matched.unwrap_or(1), matched.is_some());
    }
    covered as f32 / (0..name.len()).filter(|&at| is_letter(at)).count().max(1) as f32
}
