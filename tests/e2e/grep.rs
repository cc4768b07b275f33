//! `winze grep`. The expected output is what ripgrep prints for the same files.

use std::io::Write;
use std::process::Stdio;

use serde_json::{Value, json};

use crate::support::{Ran, Site};

fn shop() -> Site {
    let site = Site::new(&[
        ("app/top.txt", "price\n"),
        (
            "app/src/cart.py",
            "def total(cart):\n    price = 0\n    return price + price\n\nPrices = []\n",
        ),
        ("app/src/cart/tax.go", "// No price here\r\nfunc tax() {}\r\n"),
        ("app/src/notes.md", "nothing\n"),
    ]);
    site.commit("app", "Start");
    site
}

fn grep(site: &Site, arguments: &[&str]) -> Ran {
    site.run_in("app/src", &[&["grep"], arguments].concat())
}

#[test]
fn it_prints_what_ripgrep_does_from_the_current_folder_down() {
    let site = shop();
    let cases: [(&[&str], &str); 21] = [
        (&["price ="], "cart.py:    price = 0\n"),
        (&["-n", "-w", "price", "cart.py"], "2:    price = 0\n3:    return price + price\n"),
        (&["-c", "price", ".."], "../src/cart/tax.go:1\n../src/cart.py:2\n../top.txt:1\n"),
        (&["-S", "--count-matches", "price", "-tpy"], "cart.py:4\n"),
        (&["-i", "-s", "-l", "Price", "."], "./cart.py\n"),
        (&["--files-without-match", "price"], "notes.md\n"),
        (&["-F", "x() {"], "cart/tax.go:func tax() {}\r\n"),
        (&["-x", "-e", "nothing", "-e", "price"], "notes.md:nothing\n"),
        (
            &["-C", "1", "-n", "def|^func"],
            "cart/tax.go-1-// No price here\r\ncart/tax.go:2:func tax() {}\r\n--\ncart.py:1:def total(cart):\ncart.py-2-    price = 0\n",
        ),
        (&["-o", "-m1", "-r", "<$1>", "p(ri)ce", "-g", "!*.go"], "cart.py:<ri>\n"),
        (&["-v", "price", "-g", "*.md"], "notes.md:nothing\n"),
        (
            &["-U", "-n", r"0\n\s+return", "cart.py"],
            "2:    price = 0\n3:    return price + price\n",
        ),
        (
            &["--vimgrep", r"price( \+|$)"],
            "cart.py:3:12:    return price + price\ncart.py:3:20:    return price + price\n",
        ),
        (
            &["--heading", "--column", "tax|nothing"],
            "cart/tax.go\n2:6:func tax() {}\r\n\nnotes.md\n1:1:nothing\n",
        ),
        (&["--color=always", "thing", "notes.md"], "no\x1b[0m\x1b[1m\x1b[31mthing\x1b[0m\n"),
        (&["--files", "-0"], "cart/tax.go\0cart.py\0notes.md\0"),
        (&["--files", "--max-depth", "1", "-T", "py"], "notes.md\n"),
        (&["-q", "price"], ""),
        (&["-c", "--json", "-l", "thing"], "notes.md\n"),
        (&["-T", "md", "-t", "md", "-c", "."], "notes.md:1\n"),
        (&["-N", "-p", "--color", "never", "thing"], "notes.md\n1:nothing\n"),
    ];
    for (arguments, out) in cases {
        assert_eq!(grep(&site, arguments).ok().out, out, "{arguments:?}");
    }

    let out = grep(&site, &["--json", "thing"]).ok().out;
    let lines: Vec<Value> = out.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert!(lines.iter().map(|it| &it["type"]).eq(&["begin", "match", "end", "summary"]));
    assert_eq!(
        lines[1]["data"]["submatches"],
        json!([{"match": {"text": "thing"}, "start": 2, "end": 7}])
    );
}

#[test]
fn its_status_tells_of_no_match_and_of_errors() {
    let site = shop();
    let none = grep(&site, &["absent"]);
    assert_eq!((none.code, &*none.out, &*none.err), (1, "", ""));
    grep(&site, &["--pcre2", "a"]).fails_with("--pcre2");
    grep(&site, &["("]).fails_with("unclosed group");
    grep(&site, &[r"a\nb"]).fails_with("-U");
    grep(&site, &["-t", "klingon", "a"]).fails_with("klingon");
    grep(&site, &["-g", "*.rs", "a"]).fails_with("no file passes");
    assert_eq!(grep(&site, &["-g", "*.py", "absent"]).code, 1);
    site.write("loose.txt", "a\n");
    grep(&site, &["a", "../../loose.txt"]).fails_with("is outside");
    let partly = grep(&site, &["thing", "missing", "notes.md"]);
    assert_eq!((partly.code, &*partly.out), (2, "notes.md:nothing\n"));
    assert!(partly.err.contains("missing"));
}

#[test]
fn it_searches_a_pipe_and_answers_to_the_name_rg() {
    let site = shop();
    let mut filter = site.command(&["grep", "-n", "b"]);
    let mut filter = filter.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    filter.stdin.take().unwrap().write_all(b"a\nb\n").unwrap();
    assert_eq!(filter.wait_with_output().unwrap().stdout, b"2:b\n");

    let script = "ln -s \"$1\" rg && cd app && ../rg -C 0 nothing";
    assert_eq!(Ran::of(&mut site.in_shell(script)).ok().out, "src/notes.md:nothing\n");
}

#[test]
fn secrets_stay_masked_and_a_search_for_one_says_so() {
    let (site, token) = (shop(), format!("ghp_{}", "q7Zr2".repeat(8)));
    site.write("app/src/.deploy.sh", &format!("login {token}\n"));
    assert_eq!(
        grep(&site, &["login"]).ok().out,
        format!(".deploy.sh:login ghp_{}\n", "*".repeat(40))
    );
    assert_eq!(grep(&site, &["--no-hidden", "login"]).code, 1);
    for arguments in [&[&*token][..], &["-iF", &token], &[r"ghp_\w+"], &["-S", "glpat"]] {
        let ran = grep(&site, arguments);
        assert!(ran.code == 1 && ran.err.contains("masked secrets in 1 file"), "{}", ran.err);
    }
}

#[test]
fn it_obeys_the_rules_and_is_audited() {
    let site = Site::company("");
    let grep = |arguments: &[&str]| site.run(&[&["--as", "eng", "grep"], arguments].concat());
    for arguments in [&["-l", "ledger"][..], &["--files"], &["-lv", "zzz"]] {
        assert_eq!(grep(arguments).ok().out, "src/open.py\n");
        let line = site.audit().pop().unwrap();
        assert_eq!((&line["tool"], &line["paths"]), (&json!("grep"), &json!(["src/open.py"])));
    }
    let [hidden, missing] = ["payments/vault.py", "payments/other.py"].map(|path| {
        let ran = grep(&["ledger", path]);
        (ran.code, ran.out, ran.err.replace(path, ""))
    });
    assert_eq!(hidden, missing);
}
