use winze_document::Skip;
use winze_secrets::{mask_secrets, withheld_by_name};

use super::document;
use crate::analyze;

fn noise(length: usize) -> String {
    "q7Zk".chars().cycle().take(length).collect()
}

fn marker(edge: &str, label: &str) -> String {
    format!("-----{edge} {label}-----")
}

fn key_lines(label: &str) -> [String; 5] {
    [marker("BEGIN", label), noise(64), noise(64), noise(8), marker("END", label)]
}

#[test]
fn environment_files_are_withheld_but_not_their_examples() {
    for path in [".env", "api/.ENV", ".env.production", ".env-local", "prod.env", ".envrc", ".env~"]
    {
        assert_eq!(analyze(path, b"A=1", None), Err(Skip::EnvFile), "{path}");
    }
    for path in
        [".env.example", ".env.local.sample", "example.env", "env.py", ".env/a.py", "id_rsa.pub"]
    {
        assert_eq!(withheld_by_name(path), None, "{path}");
    }
}

#[test]
fn key_files_are_withheld_under_any_name() {
    let certificate = key_lines("CERTIFICATE").join("\n");
    for label in ["PRIVATE KEY", "OPENSSH PRIVATE KEY", "PGP PRIVATE KEY BLOCK"] {
        let key = key_lines(label).join("\r\n");
        for (path, text) in [
            ("deploy", key.clone()),
            ("chain.crt", format!("{certificate}\n{key}")),
            ("a.PEM", format!("Bag Attributes\n{key}")),
        ] {
            assert_eq!(analyze(path, text.as_bytes(), None), Err(Skip::PrivateKey), "{path}");
        }
    }
    assert_eq!(document("ca.pem", &certificate).text, certificate);
}

#[test]
fn an_embedded_key_loses_its_body_however_it_is_quoted() {
    let lines = key_lines("RSA PRIVATE KEY");
    let mut encrypted = lines.clone();
    encrypted[0] += "\nProc-Type: 4,ENCRYPTED\nDEK-Info: AES-128-CBC,00\n";
    let joints =
        ["\n", "\r\n    ", "\\n", "\\\\n", "\\r\\n", " ", "\\n\" +\n  \"", "\n# ", "',\n'"];
    let keys = joints.map(|joint| lines.join(joint));
    for key in keys.into_iter().chain([encrypted.join("\n")]) {
        let text = format!("KEY = \"{key}\"\nafter = 1\n");
        assert_eq!(document("a.py", &text).text, text.replace("q7Zk", "****"));
    }
}

#[test]
fn tokens_are_masked_in_place() {
    let jwt = format!("{0}.eyJ{0}.{0}", noise(20));
    for (prefix, secret, suffix) in [
        ("AKIA", "Q7ZK".repeat(4), ""),
        ("aws_secret_access_key = ", noise(40), ""),
        ("ghp_", noise(36), ""),
        ("\\ngithub_pat_", noise(82), ""),
        ("xoxb-", format!("12-34-{}", noise(24)), ""),
        ("sk_live_", noise(24), ""),
        ("sk-", noise(48), ""),
        ("sk-ant-", noise(90), ""),
        ("AIza", noise(35), ""),
        ("Bearer eyJ", jwt, ""),
        ("postgres://app:", "p@ß:w0rd".into(), "@db/app"),
        ("redis://:", noise(6), "@cache"),
    ] {
        let line = |secret: &str| format!("a\nb = \"{prefix}{secret}{suffix}\"\nc\n");
        assert_eq!(mask_secrets(line(&secret)), line(&"*".repeat(secret.len())));
    }
}

#[test]
fn code_about_secrets_is_left_alone() {
    let (begin, end) = (marker("BEGIN", "PRIVATE KEY"), marker("END", "PRIVATE KEY"));
    for text in [
        "AKIA[0-9A-Z]{16}|ghp_[A-Za-z0-9]{36}",
        "task-0123456789abcdef0123456789abcdef01234567",
        "sk-spinner-with-a-rather-long-class-name-for-fading",
        "https://example.com:8080/a@b https://example.com:80?to=a@b ssh://git@example.com",
        "postgres://user:${PASSWORD}@db mysql://user:password@db amqp://%s:%s@%s",
        &format!(
            "const A = \"{begin}\";\nstripTheHeaderAndTheFooterFromTheEncodedText(\"{end}\");"
        ),
        &format!("{begin}\n...\n{end}"),
    ] {
        assert_eq!(document("secrets/keys.js", text).text, text);
    }
}

#[test]
fn a_view_hides_what_only_unescaping_reveals() {
    let document = document("a.html", format!("<p>ghp&#95;{}</p>", noise(36)));
    assert!(!document.readable().contains("q7Zk"));
}

#[test]
fn a_secret_is_masked_however_it_is_escaped_coloured_or_marked_up() {
    let secret = noise(72);
    for (path, text) in [
        ("out.txt", format!("\x1b[32m{}{secret}\x1b[0m", "ghp_")),
        ("a.php", format!(r"postgres:\/\/admin:{secret}@db")),
        ("a.html", format!("<p>postgres:&#x2F;&#x2F;admin:{secret}@db</p>")),
        ("b.html", format!("<p><b>{}</b>{secret}</p>", "ghp_")),
        (".npmrc", format!("//example.com/:_authToken={secret}")),
        ("kube.yaml", format!("client-key-data: {}{secret}", "LS0tLS1CRUdJTiBSU0EgUFJJVkFURS")),
    ] {
        let document = analyze(path, text.as_bytes(), None).unwrap();
        assert!(
            !document.text.contains(&secret) && !document.readable().contains(&secret),
            "{path}"
        );
    }
}

#[test]
fn copies_and_kin_of_environment_files_are_withheld_but_code_about_them_is_not() {
    for path in [
        "app.env.staging",
        "prod.env.old",
        ".env copy",
        "#.env#",
        ".env.d/prod",
        "env.local",
        ".netrc",
    ] {
        assert_eq!(withheld_by_name(path), Some(Skip::EnvFile), "{path}");
    }
    for path in ["app.env.ts", "env.py", "app.env.example", "environment.yml"] {
        assert_eq!(withheld_by_name(path), None, "{path}");
    }
}
