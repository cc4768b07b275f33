//! The paths that a rule may have been meant for: in another case or Unicode form, or deeper down.

use foldhash::HashMap;
use unicode_normalization::UnicodeNormalization;
use winze_base::Result;

use super::PathPattern;
use super::pattern::{is_glob, steps};

enum Reading {
    /// A run of whole names, at any depth.
    Names(String),
    Pattern(PathPattern),
}

/// The loose readings of a policy's rules, arranged so that a path meets only a few of them.
#[derive(Default)]
pub(super) struct Near {
    /// By the last plain name of the pattern, which any path that matches must have.
    by_name: HashMap<String, Vec<(u32, Reading)>>,
    nameless: Vec<(u32, Reading)>,
}

impl Near {
    pub fn add(&mut self, rule: u32, path: &str) -> Result<()> {
        let folded = fold(path);
        // Folding can spoil a class such as `[Z-a]`.
        let (reading, text) = match Reading::new(&folded) {
            Ok(reading) => (reading, &*folded),
            Err(_) => (Reading::Pattern(PathPattern::new(path)?), ""),
        };
        let readings = match steps(text).filter(|step| !is_glob(step)).last() {
            Some(name) => self.by_name.entry(name.to_owned()).or_default(),
            None => &mut self.nameless,
        };
        readings.push((rule, reading));
        Ok(())
    }

    /// The rules later than `winner` that may have been meant for `path`. An earlier one would
    /// lose to it however it were read.
    pub fn rules_after(&self, winner: u32, path: &str) -> Vec<u32> {
        let path = fold(path);
        let named = path.split('/').filter_map(|name| self.by_name.get(name));
        let later = named
            .chain([&self.nameless])
            .flat_map(|readings| readings.iter().rev().take_while(|(rule, _)| *rule > winner));
        later.filter(|(_, reading)| reading.matches(&path)).map(|(rule, _)| *rule).collect()
    }
}

impl Reading {
    fn new(text: &str) -> Result<Self> {
        let mut names: Vec<_> = steps(text).collect();
        let mut is_folder = text.ends_with('/');
        while names.pop_if(|name| *name == "**").is_some() {
            is_folder = true;
        }
        // A leading slash leaves no doubt about depth.
        if names.is_empty() || text.starts_with('/') || text.starts_with("./") {
            return PathPattern::new(text).map(Self::Pattern);
        }
        if !names.iter().any(|name| is_glob(name)) {
            return Ok(Self::Names(names.join("/")));
        }
        if is_folder {
            names.push("**");
        } else if names.len() > 1 && is_glob(names[names.len() - 1]) {
            // In many tools, `keys/*.pem` reaches into the folders of `keys`.
            names.insert(names.len() - 1, "**");
        }
        PathPattern::new(&format!("**/{}", names.join("/"))).map(Self::Pattern)
    }

    fn matches(&self, path: &str) -> bool {
        match self {
            Self::Pattern(pattern) => pattern.matches(path),
            Self::Names(names) => {
                let mut tails = std::iter::successors(Some(path), |it| Some(it.split_once('/')?.1));
                tails.any(|tail| {
                    let below = tail.strip_prefix(names);
                    below.is_some_and(|below| below.is_empty() || below.starts_with('/'))
                })
            }
        }
    }
}

/// One spelling for all cases and Unicode forms. By way of capitals, `ß` meets `ss`, and `ς` meets `σ`.
fn fold(text: &str) -> String {
    match text.is_ascii() {
        true => text.to_ascii_lowercase(),
        false => {
            text.nfkd().flat_map(char::to_uppercase).flat_map(char::to_lowercase).nfc().collect()
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn case_form_and_depth_are_in_doubt_and_nothing_else() {
        for (rule, near, far) in [
            ("Payments/**", "payments/a", "payments2/a"),
            ("secrets/", "svc/Secrets/a", "svc/secrets.md"),
            ("a/b", "x/a/a/b/c", "xa/b/c"),
            ("/secrets", "SECRETS/a", "svc/secrets/a"),
            ("./*.md", "A.MD", "docs/a.md"),
            ("geh\u{e4}lter", "GEHA\u{308}LTER/a", "gehalter/a"),
            ("stra\u{df}e", "STRASSE/a", "strase/a"),
            ("*.pem", "certs/a.PEM", "certs/a.pem2"),
            ("keys/*.pem", "svc/keys/live/a.pem", "other/a.pem"),
            ("teams/*/", "x/teams/red/a", "x/teams/list"),
            ("{a,b}/c", "x/B/c", "x/d/c"),
            ("app/[id]", "web/app/[ID]/a", "web/app/i/a"),
            ("x[Z-a]", "x_", "xb"),
        ] {
            let mut readings = Near::default();
            readings.add(2, rule).unwrap();
            assert_eq!(readings.rules_after(1, near), [2], "{rule}");
            assert!(readings.rules_after(1, far).is_empty(), "{rule}");
            assert!(readings.rules_after(3, near).is_empty(), "{rule}");
        }
    }
}
