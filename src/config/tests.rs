use std::path::Path;

use super::*;

fn error(text: &str) -> String {
    format!("{:#}", parse(text, Path::new("/srv")).unwrap_err())
}

const REPO: &str = "[[repo]]\nname = 'a'\npath = 'a'\n";

#[test]
fn paths_start_at_the_folder_however_the_file_was_saved() {
    let clean = format!("audit_log = 'logs/../audit.jsonl'\n{REPO}");
    for text in [clean.clone(), format!("\u{FEFF}{}", clean.replace('\n', "\r\n"))] {
        let config = parse(&text, Path::new("/nowhere")).unwrap();
        assert_eq!(config.audit_log.unwrap(), Path::new("/nowhere/audit.jsonl"));
        assert_eq!(config.repos[0].source, Source::Folder("/nowhere/a".into()));
        assert!(config.repos[0].readers.is_empty());
    }
}

#[test]
fn mistakes_name_their_place() {
    let user =
        |name: &str| format!("[[user]]\nname = '{name}'\ntoken_sha256 = '{}'\n", "0".repeat(64));
    let rule = |path: &str| format!("{REPO}[[repo.rule]]\npath = '{path}'\nreaders = []\n");
    let upstream = |name: &str, url: &str| {
        format!("[[upstream]]\nname = '{name}'\nurl = '{url}'\ntoken_env = 'T'\n")
    };
    for (text, expected) in [
        (upstream("a", "http://example.com"), "line 1: `url` must be an https URL"),
        (upstream("a", "https://me:secret@example.com"), "takes no user"),
        (upstream("a.b", "https://example.com"), "an upstream's name"),
        (upstream("a", "https://example.com").repeat(2), "line 5: another upstream"),
        (format!("{REPO}reader = []\n"), "line 4: unknown field `reader`"),
        (format!("{REPO}[[repo.rule]]\npath = 'x'\n"), "line 4: missing field `readers`"),
        (rule("x") + "[[repo.rule]]\npath = '!x'\nreaders = []", "line 7: bad path pattern"),
        (rule("x\\**"), "parted by `/`"),
        (rule("/srv/a/x/**"), "line 4: a rule's path starts at the repository's root"),
        (format!("{REPO}{REPO}"), "line 4: another repository"),
        (format!("{REPO}url = 'x:y'\n"), "line 1: repository \"a\" needs exactly one"),
        (format!("{REPO}branch = 'main'\n"), "need `url`"),
        (user("a") + &user("b"), "line 4: another user has this token"),
        ("[[user]]\nname = 'a'\ntoken_sha256 = 'abc'".into(), "64 hex digits"),
        ("[models]\nrerank_depth = 51".into(), "from 1 to 50"),
        ("[limits]\nburst = 0".into(), "line 2"),
        ("[server]\ntls_key = 'k'".into(), "go together"),
        ("[server]\nhosts = ['example.com:443']".into(), "without a port"),
        (
            "[oauth]\nissuer = 'http://example.com'\nresource = 'https://example.com'".into(),
            "`issuer` must",
        ),
        (
            "[oauth]\nissuer = 'https://a.test'\nresource = 'https://b.test'\nscopes = ['a b']"
                .into(),
            "not one scope",
        ),
        (" \n".into(), "empty"),
    ] {
        assert!(error(&text).contains(expected), "{text}: {}", error(&text));
    }
}

#[test]
fn credentials_stay_out_of_messages() {
    let url = format!("https://{}:{}@example.com/a.git", "bot", "p%40ssword");
    let config = parse(&format!("[[repo]]\nname = 'a'\nurl = '{url}'"), Path::new("/")).unwrap();
    let Source::Remote(remote) = &config.repos[0].source else { panic!("not a remote") };
    assert_eq!(config.repos[0].source.to_string(), "https://example.com/a.git");
    assert_eq!(
        remote.redact(&format!("no {url}: p@ssword is wrong")),
        "no https://example.com/a.git: *** is wrong"
    );
    assert!(!error(&format!("[[repo]]\nname = 'a'\nurl = '{url}")).contains("ssword"));
}
