//! A unit's names, as they are stored.
//!
//! ```text
//! │ name │ 0 │ scope │ 0 │ then for each other name that it defines: │ shared + 1: u8 │ the rest │ 0 │
//! ```
//!
//! `shared` counts the bytes at its start that the one before it has too. Constants come in
//! families, so that is most of them.

use winze_document::Unit;

use super::layout::SEPARATOR;

/// Keeps the count within ASCII, and so the whole in UTF-8.
const MAX_SHARED: usize = 126;

pub(super) fn write(out: &mut String, unit: &Unit) {
    for name in [&unit.name, &unit.scope] {
        out.extend(name.split(SEPARATOR));
        out.push(SEPARATOR);
    }
    let mut previous = String::new();
    for name in unit.defines.iter().map(|name| name.replace(SEPARATOR, "")) {
        let shared = name.bytes().zip(previous.bytes()).take_while(|(a, b)| a == b).count();
        let shared = name.floor_char_boundary(shared.min(MAX_SHARED));
        out.push(char::from(shared as u8 + 1));
        out.push_str(&name[shared..]);
        out.push(SEPARATOR);
        previous = name;
    }
}

/// What a unit is called, and what it defines.
#[derive(Clone, Copy)]
pub struct Names<'a> {
    pub name: &'a str,
    /// The type or section that encloses it.
    pub scope: &'a str,
    others: &'a str,
}

impl<'a> Names<'a> {
    pub(super) fn read(stored: &'a str) -> Self {
        let mut parts = stored.splitn(3, SEPARATOR);
        let [name, scope, others] = std::array::from_fn(|_| parts.next().unwrap_or_default());
        Self { name, scope, others }
    }

    /// The names that it defines besides its own.
    pub fn defines(self) -> impl Iterator<Item = String> {
        self.others.split_terminator(SEPARATOR).scan(String::new(), |name, stored| {
            let mut rest = stored.chars();
            let shared = (rest.next()? as usize).min(MAX_SHARED + 1) - 1;
            name.truncate(name.floor_char_boundary(shared));
            name.push_str(rest.as_str());
            Some(name.clone())
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use winze_document::Role;

    #[test]
    fn names_come_back_as_they_were() {
        let long = "é".repeat(100);
        let defines = ["REG_A", "REG_AB", "REG_A", "", "größe", "grün", &long, &format!("{long}x")];
        let unit = Unit {
            bytes: 0..1,
            start_line: 1,
            end_line: 1,
            heading_line: 1,
            role: Role::Type,
            name: "Register".into(),
            scope: String::new(),
            defines: defines.map(str::to_owned).into(),
        };
        let mut stored = String::new();
        write(&mut stored, &unit);
        let names = Names::read(&stored);
        assert_eq!((names.name, names.scope), ("Register", ""));
        assert_eq!(names.defines().collect::<Vec<_>>(), defines);
        assert!(stored.len() < defines.concat().len());
    }
}
