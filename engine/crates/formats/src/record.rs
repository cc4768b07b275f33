//! What rows, array elements and YAML documents share: an id, and whether they say anything.

use winze_document::Role;

use super::parts::{Part, label};

/// How well a field names its record, best first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    /// An `id` such as `CVE-2026-1234`.
    Id,
    /// What people cite where `id` is a database's row number: `key`, `number`.
    Cited,
    RowNumber,
    /// `uuid`, or `order_id` as the first field.
    OtherId,
    Name,
    Title,
}

/// Picks a record's name from its fields.
#[derive(Default)]
pub struct Naming {
    best: Option<(Rank, String)>,
    /// Ids that lost, by which the record should be found too.
    aliases: Vec<String>,
}

impl Naming {
    /// Considers a field, whose key has been through [`fold`].
    pub fn offer(&mut self, key: &str, value: &str, is_first: bool) {
        let rank = match key {
            "id" if value.trim().bytes().all(|b| b.is_ascii_digit()) => Rank::RowNumber,
            "id" => Rank::Id,
            "key" | "issuekey" | "number" | "cve" | "cveid" | "ghsaid" | "ticket" => Rank::Cited,
            "ticketid" | "issueid" | "ruleid" | "advisoryid" | "incidentid" => Rank::RowNumber,
            "uuid" | "guid" | "uid" | "identifier" => Rank::OtherId,
            _ if is_first && ["id", "key", "number"].iter().any(|end| key.ends_with(end)) => {
                Rank::OtherId
            }
            "name" | "rule" | "alert" | "slug" => Rank::Name,
            "title" | "summary" | "subject" => Rank::Title,
            _ => return,
        };
        let mut offered = (rank, label(value));
        match &mut self.best {
            _ if offered.1.is_empty() => {}
            None => self.best = Some(offered),
            Some(best) => {
                if rank < best.0 {
                    std::mem::swap(best, &mut offered);
                }
                if offered.0 <= Rank::Cited && offered.1 != best.1 && self.aliases.len() < 4 {
                    self.aliases.push(offered.1);
                }
            }
        }
    }

    pub fn has_id(&self) -> bool {
        self.best.as_ref().is_some_and(|(rank, _)| *rank <= Rank::RowNumber)
    }

    pub fn is_empty(&self) -> bool {
        self.best.is_none()
    }

    pub fn record(self, start: usize) -> Part {
        let name = self.best.map(|(_, name)| name).unwrap_or_default();
        Part { name, defines: self.aliases, ..Part::new(start, Role::Record) }
    }
}

/// One spelling for `CVE ID`, `cve_id` and `cveId`.
pub fn fold(key: &str) -> String {
    key.chars().filter(|c| c.is_alphanumeric()).take(64).flat_map(char::to_lowercase).collect()
}

/// Weighs a record's words against its numbers.
#[derive(Clone, Copy, Default)]
pub struct Tally {
    words: usize,
    numbers: usize,
}

impl Tally {
    pub fn add(&mut self, value: &str) {
        let value = value.trim();
        if is_number(value) {
            self.numbers += 1;
        } else {
            // By length too, for scripts that put no spaces between words.
            self.words += value.split_whitespace().take(3).count().max(value.len() / 12);
        }
    }

    pub fn merge(&mut self, other: Self) {
        self.words += other.words;
        self.numbers += other.numbers;
    }

    pub fn has_words(&self) -> bool {
        self.words > 0
    }

    /// Measurements with at most a label, whose meaning no embedding would capture.
    pub fn is_data(&self) -> bool {
        self.words <= 2 && self.numbers >= 4 * self.words
    }
}

/// A number, amount, date or time, however a locale writes it, or the mark of a missing one.
pub fn is_number(value: &str) -> bool {
    const MARKS: [&str; 6] = ["na", "n/a", "nan", "null", "true", "false"];
    let mut letters = value.chars().filter(|c| c.is_alphabetic());
    let numeral = !value.starts_with(char::is_alphabetic)
        && letters.by_ref().take(2).all(|c| "eETZ".contains(c))
        && letters.next().is_none();
    (numeral && !value.is_empty()) || MARKS.iter().any(|mark| value.eq_ignore_ascii_case(mark))
}
