//! Finding one's way: maps of folders, outlines of files, and files by name.

use std::collections::BTreeMap;

use fastrand::Rng;
use winze_engine::access::{Policy, Principal, Rule};
use winze_engine::search::{Mode, Query, Sieve, candidates};
use winze_engine::{Error, Note, View};

use crate::fixture::*;

#[test]
fn hidden_files_change_no_map_outline_or_file_search() {
    let (mut maps, mut hits) = (0, 0);
    for seed in 0..6 {
        let rng = &mut Rng::with_seed(seed);
        let mut files: BTreeMap<_, _> =
            (0..90).map(|_| (random_path(rng), random_text(rng))).collect();
        for _ in 0..8 {
            let about = format!("All about the {} and its {}.\n", word(rng), word(rng));
            files.insert(format!("{}/README.md", random_folder(rng)), about);
            files.insert(format!("{}/{}.png", random_folder(rng), word(rng)), "\0\0\0\0".into());
        }
        // In two segments, with deletions.
        let all = Fixture::indexed(files.keys().step_by(3).map(|path| (path, "stale")));
        files.iter().skip(10).for_each(|(path, text)| all.write(path, text));
        refresh(&all.repo);
        files.iter().take(10).for_each(|(path, text)| all.write(path, text));
        refresh(&all.repo);

        let hidden =
            [format!("/{}", random_folder(rng)), ["*.md", "*[0-4].py"][rng.usize(..2)].into()];
        let rules = hidden.map(|path| Rule { path, readers: Vec::new(), optional: true });
        let policy = Policy::new("acme", &["eng".into()], &rules).unwrap();
        let restricted =
            all.repo.view(&policy.grant(&Principal::new("acme", ["eng"])).unwrap()).unwrap();
        let is_hidden = |path: &str| {
            format!("/{path}").starts_with(&format!("{}/", rules[0].path))
                || match &*rules[1].path {
                    "*.md" => path.ends_with(".md"),
                    _ => (0..5).any(|digit| path.ends_with(&format!("{digit}.py"))),
                }
        };
        let only = Fixture::indexed(files.iter().filter(|(path, _)| !is_hidden(path)));
        let views = [restricted, view(&only.repo)];

        for folder in (0..25).map(|_| random_folder(rng)).chain([String::new()]) {
            let [seen, alone] =
                views.each_ref().map(|view| view.map(&folder).map_err(|it| it.to_string()));
            assert_eq!(seen, alone, "seed {seed}, {folder}");
            maps += usize::from(seen.is_ok());
        }
        for path in files.keys() {
            let [seen, alone] =
                views.each_ref().map(|view| view.outline(path).map_err(|it| it.to_string()));
            assert_eq!(seen, alone, "seed {seed}, {path}");
            assert!(seen.is_err() || !is_hidden(path));
        }
        for _ in 0..12 {
            let (name, folder) = (word(rng), random_folder(rng));
            let letters = name.chars().step_by(2).collect();
            for text in
                [name[1..].into(), letters, format!("{folder}/*.p*"), format!("{folder} {name}")]
            {
                let query = Query {
                    limit: rng.usize(1..20),
                    offset: rng.usize(..2),
                    ..query(Mode::Files, &text)
                };
                let [seen, alone] = views.each_ref().map(|view| ask(view, &query));
                assert_eq!(seen, alone, "seed {seed}, {text}");
                hits += seen.hits.len();
            }
        }
        let [seen, alone] = views.each_ref().map(|view| {
            let (mut names, _) =
                candidates(std::slice::from_ref(view), &query(Mode::Files, "."), Sieve::Names)
                    .unwrap();
            names.sort();
            Vec::from_iter(names.into_iter().map(|(_, path)| path))
        });
        assert_eq!(seen, alone);
    }
    assert!(maps > 60 && hits > 300, "the cases were too tame: {maps} maps, {hits} hits");
}

const OVEN: &str = "\
\"\"\"Heats the bread until it is done.\"\"\"

class Oven:
    def heat(self,
             degrees):
        self.degrees = degrees
        return self

    def cool(self):
        self.degrees = 0
        return self


def heat(oven):
    oven.heat(200)
    return oven
";

fn bakery() -> View {
    let fixture = Fixture::indexed([
        ("README.md", "# Bakery\n\nRuns a small bakery. It is fast.\n\n## Use\n\nCall it.\n"),
        ("docs/a/b/guide.md", &"Some words on a line.\n".repeat(50)),
        ("src/oven.py", OVEN),
        ("src/oven_door.py", "from oven import Oven\n"),
        ("src/stove/proven.py", "from oven import Oven\n"),
        ("src/logo.png", "\0\0\0\0"),
    ]);
    view(&fixture.repo)
}

#[test]
fn a_map_puts_code_first_and_says_what_each_part_is_for() {
    let view = bakery();
    let root = view.map("").unwrap();
    assert_eq!(root.whole.purpose.as_deref(), Some("Runs a small bakery."));
    assert!(root.folders.iter().map(|it| (&*it.name, it.files)).eq([
        ("src/", 3),
        ("docs/a/b/", 1),
        ("src/stove/", 1)
    ]));
    let oven = &view.map("src").unwrap().files[0];
    assert_eq!((&*oven.name, &*oven.definitions[0]), ("oven.py", "Oven"));
    assert_eq!(oven.purpose.as_deref(), Some("Heats the bread until it is done."));
    assert!(matches!(view.map("sr"), Err(Error::NotFound(_))));
}

#[test]
fn an_outline_nests_and_a_name_gives_its_whole_definition() {
    let view = bakery();
    let outline = view.outline("src/oven.py").unwrap();
    let outline: Vec<_> =
        outline.iter().map(|it| (it.depth, it.lines.clone(), &*it.signature)).collect();
    let expected = [
        (0, 3..=11, "class Oven"),
        (1, 4..=7, "def heat(self, degrees)"),
        (1, 9..=11, "def cool(self)"),
        (0, 14..=16, "def heat(oven)"),
    ];
    assert_eq!(outline, expected);
    for (name, lines) in
        [("Oven", 3..=11), ("Oven::heat", 4..=7), ("heat", 14..=16), ("COOL()", 9..=11)]
    {
        assert_eq!(view.lines_defining("src/oven.py", name).unwrap(), [lines], "{name}");
    }
    assert_eq!(view.lines_defining("src/oven.py", "eat").unwrap(), []);
}

#[test]
fn a_file_is_found_by_a_part_a_glob_or_letters_in_order() {
    let view = bakery();
    let cases: [(_, &[_]); 6] = [
        ("Oven", &["src/oven.py", "src/oven_door.py", "src/stove/proven.py"]),
        ("stove py", &["src/stove/proven.py"]),
        ("src/*.png", &["src/logo.png"]),
        ("logo.[jp]ng", &["src/logo.png"]),
        ("ovndr", &["src/oven_door.py"]),
        ("zebra", &[]),
    ];
    for (text, wanted) in cases {
        let found = ask(&view, &query(Mode::Files, text));
        assert_eq!(paths(&found), wanted);
        assert_eq!(found.notes.contains(&Note::OnlyLettersInOrder), text == "ovndr");
    }
}
