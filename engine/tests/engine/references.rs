//! The uses of a definition.
//!
//! Each file in `references/` is a small tree. `<- a:def` marks a definition, and `a:uses`, `a:extends`
//! and `a:may` every line that is to be found for it.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use winze_engine::access::{Policy, Principal, Rule};
use winze_engine::search::{Mark, Mode, Query, Response, Strength, search};
use winze_engine::{Budget, Error, Kind, Note, View};

use crate::fixture::*;

const TREES: [&str; 10] = [
    include_str!("references/python.txt"),
    include_str!("references/script.txt"),
    include_str!("references/go.txt"),
    include_str!("references/jvm.txt"),
    include_str!("references/rust.txt"),
    include_str!("references/c.txt"),
    include_str!("references/csharp.txt"),
    include_str!("references/ruby.txt"),
    include_str!("references/php.txt"),
    include_str!("references/other.txt"),
];

/// More of each language's everyday forms.
const FORMS: [&str; 11] = [
    include_str!("references/forms/python.txt"),
    include_str!("references/forms/script.txt"),
    include_str!("references/forms/go.txt"),
    include_str!("references/forms/jvm.txt"),
    include_str!("references/forms/rust.txt"),
    include_str!("references/forms/c.txt"),
    include_str!("references/forms/csharp.txt"),
    include_str!("references/forms/ruby.txt"),
    include_str!("references/forms/php.txt"),
    include_str!("references/forms/imports.txt"),
    include_str!("references/forms/scopes.txt"),
];

/// A line of a tree, and what it is to one definition.
type Marked<'t> = (&'t str, u32, &'t str);

/// The files of a tree, and the marked lines of each label.
fn parse(tree: &str) -> (BTreeMap<&str, String>, BTreeMap<&str, Vec<Marked<'_>>>) {
    let (mut files, mut labels) = (BTreeMap::new(), BTreeMap::<_, Vec<_>>::new());
    for (path, text) in tree.split("--- ").filter_map(|file| file.split_once('\n')) {
        let mut code = String::new();
        for (number, line) in (1..).zip(text.lines()) {
            let (line, marks) = line.split_once(" <- ").unwrap_or((line, ""));
            code += &format!("{}\n", line.trim_end());
            for (label, mark) in marks.split(' ').filter_map(|it| it.split_once(':')) {
                labels.entry(label).or_default().push((path, number, mark));
            }
        }
        files.insert(path, code);
    }
    (files, labels)
}

fn place(marked: &[Marked<'_>]) -> String {
    marked.iter().find(|it| it.2 == "def").map(|(path, line, _)| format!("{path}:{line}")).unwrap()
}

fn references(view: &View, text: &str) -> Response {
    ask(view, &query(Mode::References, text))
}

/// The lines of a response in order, each with whether it is sure.
fn lines(response: &Response) -> Vec<(&str, u32, bool)> {
    let all =
        response.hits.iter().flat_map(|hit| hit.snippet.iter().map(|line| (&*hit.path, line)));
    let found = all.filter(|(_, line)| matches!(line.mark, Mark::Wanted | Mark::Possible));
    found.map(|(path, line)| (path, line.number, line.mark == Mark::Wanted)).collect()
}

#[test]
fn each_language_is_resolved_by_its_own_rules() {
    let mut mistakes = Vec::new();
    for ((files, labels), line_end) in
        TREES.iter().chain(&FORMS).flat_map(|tree| ["\n", "\r\n"].map(|end| (parse(tree), end)))
    {
        let fixture =
            Fixture::indexed(files.iter().map(|(path, text)| (path, text.replace('\n', line_end))));
        for (label, marked) in labels {
            let response = references(&view(&fixture.repo), &place(&marked));
            let found = lines(&response);
            let expected = marked
                .iter()
                .filter(|it| it.2 != "def")
                .map(|&(path, line, mark)| (path, line, mark != "may"));
            let (expected, actual) =
                (BTreeSet::from_iter(expected), BTreeSet::from_iter(found.clone()));
            if actual != expected {
                let (missing, extra) = (&expected - &actual, &actual - &expected);
                mistakes.push(format!(
                    "{label} at {}: missing {missing:?}, extra {extra:?}",
                    place(&marked)
                ));
                continue;
            }
            let extends = |path, line| marked.contains(&(path, line, "extends"));
            assert!(
                found.is_sorted_by_key(|&(path, line, is_sure)| (!is_sure, !extends(path, line))),
                "{label}: {found:?}"
            );
        }
    }
    assert!(mistakes.is_empty(), "{}", mistakes.join("\n"));
}

#[test]
fn a_name_may_be_bare_qualified_or_inherited() {
    let view = view(&Fixture::indexed(parse(TREES[0]).0).repo);
    for (asked, symbols) in [
        ("check", &["Card.check", "Visa.check", "Cheque.check"][..]),
        ("Visa.check()", &["Visa.check"]),
        ("Visa::copy", &["Card.copy"]),
        ("shop.pay.charge", &["charge"]),
        ("shop/pay.py:3-4", &["Card.check"]),
        ("app.py:2", &["charge"]),
        ("@charge", &["charge", "charge"]),
        ("Visa::Visa", &["Visa"]),
        ("Visa.nothing", &[]),
    ] {
        let response = references(&view, asked);
        assert_eq!(
            Vec::from_iter(response.definitions.iter().map(|it| &it.symbol)),
            symbols,
            "{asked}"
        );
        let is_several =
            response.notes.iter().any(|it| matches!(it, Note::SeveralDefinitions { .. }));
        assert_eq!(
            (is_several, response.notes.contains(&Note::NoDefinition)),
            (symbols.len() > 1, symbols.is_empty())
        );
    }
    assert_eq!(references(&view, "isinstance").strength, Strength::Weak);
    for wrong in [
        query(Mode::References, "who calls charge"),
        query(Mode::References, "no.py:1"),
        Query { depth: 4, ..query(Mode::References, "charge") },
    ] {
        let refused = search(std::slice::from_ref(&view), &wrong, &MODELS, &Budget::unlimited());
        assert!(matches!(refused, Err(Error::Invalid(_))), "{wrong:?}");
    }
}

fn restricted(fixture: &Fixture, hidden: impl IntoIterator<Item = String>) -> View {
    let rules: Vec<_> =
        hidden.into_iter().map(|path| Rule { path, readers: Vec::new(), optional: true }).collect();
    let policy = Policy::new("acme", &["eng".into()], &rules).unwrap();
    fixture.repo.view(&policy.grant(&Principal::new("acme", ["eng"])).unwrap()).unwrap()
}

#[test]
fn depth_names_the_tests_to_run_but_not_through_a_hidden_file() {
    let fixture = Fixture::indexed([
        ("tax.py", "def rate(): ...\n"),
        ("bill.py", "from tax import rate\ndef total():\n    return rate()\n"),
        ("tests/test_bill.py", "import bill\ndef test_total():\n    bill.total()\n"),
    ]);
    let tests = |view: &View, depth| {
        let mut query = Query { depth, ..query(Mode::References, "rate") };
        query.filter.kind = Some(Kind::Test);
        Vec::from_iter(
            ask(view, &query).hits.into_iter().map(|hit| (hit.symbol.unwrap(), hit.depth)),
        )
    };
    assert_eq!(tests(&view(&fixture.repo), 1), []);
    assert_eq!(tests(&view(&fixture.repo), 2), [("test_total".into(), Some(2))]);
    assert_eq!(tests(&restricted(&fixture, ["/bill.py".into()]), 3), []);
}

#[test]
fn depth_goes_through_a_constructor_and_not_through_the_field_that_it_sets() {
    let fixture = Fixture::indexed([
        (
            "tax.py",
            "def rate(): ...\nclass Bill:\n    def __init__(self):\n        self.due = rate()\n",
        ),
        ("use.py", "from tax import Bill\ndef make():\n    return Bill()\n"),
    ]);
    let response =
        ask(&view(&fixture.repo), &Query { depth: 2, ..query(Mode::References, "rate") });
    assert_eq!(lines(&response), [("tax.py", 4, true), ("use.py", 3, true)]);
}

#[test]
fn depth_goes_through_what_is_decorated_and_through_nameless_exports() {
    let fixture = Fixture::indexed([
        ("a.py", "def traced(f): ...\n@traced\ndef total(): ...\ntotal()\n"),
        (
            "b.js",
            "function low() {}\nexport default () => low();\nexport const all = { a: low() };\n",
        ),
        ("c.js", "import run, * as b from './b';\nrun();\nlog(b.all);\n"),
    ]);
    let view = view(&fixture.repo);
    let deep = |name| {
        let response = ask(&view, &Query { depth: 2, ..query(Mode::References, name) });
        Vec::from_iter(lines(&response).into_iter().map(|(path, line, _)| format!("{path}:{line}")))
    };
    assert_eq!(deep("traced"), ["a.py:2", "a.py:4"]);
    assert_eq!(deep("low"), ["b.js:2", "b.js:3", "c.js:1", "c.js:2", "c.js:3"]);
}

#[test]
fn a_use_is_sure_if_each_definition_that_it_may_mean_was_asked_for() {
    let fixture = Fixture::indexed([
        ("posix.c", "void nap(void) {}\n"),
        ("win.c", "void nap(void) {}\n"),
        ("main.c", "void run(void) { nap(); }\n"),
    ]);
    let view = view(&fixture.repo);
    assert_eq!(lines(&references(&view, "nap")), [("main.c", 1, true)]);
    assert_eq!(lines(&references(&view, "win.c:1")), [("main.c", 1, false)]);
}

#[test]
fn the_line_of_a_constructor_names_its_type() {
    let fixture = Fixture::indexed([(
        "Door.java",
        "class Door {\n  Door(int width) {}\n  void shut() {}\n}\n",
    )]);
    assert_eq!(references(&view(&fixture.repo), "Door.java:2").definitions[0].symbol, "Door");
}

#[test]
fn a_module_with_many_globs_to_it_is_searched_once() {
    // There are more than 10^17 ways through these, and the name is at the end of none.
    let globs: String = (0..20).map(|it| format!("from m{it} import *\n")).collect();
    let mut files = Vec::from_iter((0..20).map(|it| (format!("m{it}.py"), globs.clone())));
    files.push(("pay.py".into(), "def pay(): ...\n".into()));
    files.push(("use.py".into(), "from m0 import *\nfrom pay import *\npay()\n".into()));
    assert_eq!(
        lines(&references(&view(&Fixture::indexed(files).repo), "pay")),
        [("use.py", 3, true)]
    );
}

#[test]
fn uses_are_found_in_other_repositories() {
    let library = Fixture::indexed([("money/__init__.py", "def convert(): ...\n")]);
    let user = Fixture::indexed([("app.py", "import money\nmoney.convert()\n")]);
    let views = [view(&library.repo), view(&user.repo)];
    let response =
        search(&views, &query(Mode::References, "convert"), &MODELS, &Budget::unlimited()).unwrap();
    assert_eq!(lines(&response), [("app.py", 2, true)]);
}

/// What each marked definition of `tree`, and each name, gives.
fn answers(view: &View, tree: &str) -> Vec<Result<Response, String>> {
    let labels = parse(tree).1.into_iter();
    let queries = labels.flat_map(|(label, marked)| [(label.to_owned(), 1), (place(&marked), 3)]);
    let answer = |(text, depth): (String, u8)| {
        let query = Query { depth, ..query(Mode::References, &text) };
        let response = search(std::slice::from_ref(view), &query, &MODELS, &Budget::unlimited());
        response.map_err(|error| error.to_string())
    };
    queries.map(answer).collect()
}

/// `text` less a few of its lines.
fn mangled(text: &str, rng: &mut Rng) -> String {
    text.split_inclusive('\n').filter(|_| rng.u8(..8) > 0).collect()
}

#[test]
fn an_updated_index_gives_the_references_of_a_fresh_one() {
    let (rng, mut changes) = (&mut Rng::with_seed(15), 0);
    for tree in TREES {
        let files = Vec::from_iter(parse(tree).0);
        let fixture = Fixture::indexed(files.clone());
        for _ in 0..4 {
            let before = answers(&view(&fixture.repo), tree);
            let (path, text) = &files[rng.usize(..files.len())];
            match rng.u8(..4) {
                0 => drop(std::fs::remove_file(fixture.path(path))),
                1 => fixture.write(&format!("copy/{path}"), text),
                _ => fixture.write(path, mangled(text, rng)),
            }
            refresh(&fixture.repo);
            let (updated, (fresh, _folder)) =
                (answers(&view(&fixture.repo), tree), fixture.fresh_index());
            assert_eq!(updated, answers(&view(&fresh), tree));
            changes += usize::from(updated != before);
        }
    }
    assert!(changes > 20, "the cases were too tame");
}

#[test]
fn hidden_files_change_no_references() {
    let (rng, mut changes) = (&mut Rng::with_seed(16), 0);
    for tree in TREES {
        // Each file has a rival with the same names.
        let rivals = parse(tree)
            .0
            .into_iter()
            .map(|(path, text)| (format!("copy/{path}"), mangled(&text, rng)));
        let files: Vec<_> = rivals
            .chain(parse(tree).0.into_iter().map(|(path, text)| (path.into(), text)))
            .collect();
        let all = Fixture::indexed(files.clone());
        for _ in 0..4 {
            let (hidden, shown): (Vec<_>, Vec<_>) =
                files.iter().cloned().partition(|_| rng.u8(..3) == 0);
            // A rule also narrows the same path below other folders.
            let is_near = |path: &str| hidden.iter().any(|(it, _)| path == format!("copy/{it}"));
            let rules = files
                .iter()
                .filter(|it| hidden.contains(it) || is_near(&it.0))
                .map(|(path, _)| format!("/{path}"));
            let seen = answers(&restricted(&all, rules), tree);
            let alone = Fixture::indexed(shown.into_iter().filter(|(path, _)| !is_near(path)));
            assert_eq!(seen, answers(&view(&alone.repo), tree));
            changes += usize::from(seen != answers(&view(&all.repo), tree));
        }
    }
    assert!(changes > 20, "the cases were too tame");
}

#[test]
fn following_cursors_gives_each_reference_once() {
    let calls = "def run(x):\n    pay()\n    x.pay()\n".repeat(40);
    let fixture = Fixture::indexed([
        ("a.py", format!("def pay(): ...\n{calls}")),
        ("b.py", format!("from a import *\n{calls}")),
    ]);
    let view = view(&fixture.repo);
    let whole = references(&view, "pay");
    let mut pages = vec![ask(&view, &Query { room: 500, ..query(Mode::References, "pay") })];
    while let Some(cursor) = pages.last().unwrap().next_cursor {
        pages.push(ask(
            &view,
            &Query { room: 500, cursor: Some(cursor), ..query(Mode::References, "pay") },
        ));
    }
    assert_eq!(Vec::from_iter(pages.iter().flat_map(lines)), lines(&whole));
    assert!(pages.len() > 10 && lines(&whole).len() == 160);
}

#[test]
fn cycles_and_deep_nesting_lose_no_line() {
    let nested =
        |open: &str, close: &str| format!("{}pay(){}", open.repeat(3000), close.repeat(3000));
    let chain = ".next()".repeat(2000);
    let aliases: String =
        (1..400).map(|it| format!("type T{it} = [T{0}, T{0}];\n", it - 1)).collect();
    let fixture = Fixture::indexed([
        (
            "a.py",
            format!(
                "from b import *\nclass A(B):\n    def pay(self): ...\nx = y\ny = x\nx.pay()\nA(){chain}.pay()\n"
            ),
        ),
        ("b.py", "from a import *\nclass B(A): ...\nB().other.pay()\n".into()),
        (
            "c.c",
            format!(
                "int pay(void) {{ return 0; }}\nint x = {};\nvoid f() {}\n",
                nested("(", ")"),
                nested("{", ";}")
            ),
        ),
        (
            "d.ts",
            format!(
                "function pay() {{}}\n{};\ntype T0 = T0 | T0[];\nlet t: T399 & T0;\nt[0].pay();\n{aliases}",
                nested("[", "]")
            ),
        ),
    ]);
    let found = references(&view(&fixture.repo), "pay");
    let found = BTreeSet::from_iter(lines(&found).into_iter().map(|(path, line, _)| (path, line)));
    assert!(
        found.is_superset(
            &[("a.py", 6), ("a.py", 7), ("b.py", 3), ("c.c", 2), ("c.c", 3), ("d.ts", 2)].into()
        ),
        "{found:?}"
    );
}
