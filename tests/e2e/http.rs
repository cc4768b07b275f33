//! The HTTP server's guards and its operators' paths.

use std::fs;
use std::io::{BufRead, BufReader, ErrorKind, Read, Write};
use std::os::unix::fs::PermissionsExt;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;
use ureq::tls::{Certificate, RootCerts, TlsConfig};

use crate::support::{Server, Site, eventually, files_under, paths, token, user};

#[test]
fn with_no_configuration_it_makes_a_private_token_and_keeps_it() {
    let site = Site::app();
    let printed =
        |server: &mut Server| server.logged_after("Bearer ").trim_end_matches('"').to_owned();
    let mut server = Server::start(&site);
    let token = printed(&mut server);
    assert!(
        server.log().contains(&format!(
            "claude mcp add --transport http winze {}/mcp --header",
            server.url
        ))
    );
    let query = json!({ "query": "fromhex", "mode": "exact" });
    eventually(|| paths(&server.post("/search", &token, &query).json) == ["src/colour.py"]);
    for path in ["/search", "/mcp"] {
        let refused = server.send("POST", path, &[], &query.to_string());
        assert_eq!(
            (refused.status, refused.headers["www-authenticate"].as_bytes()),
            (401, &b"Bearer realm=\"winze\""[..])
        );
        assert_eq!(server.post(path, "wrong", &query).status, 401);
    }
    assert_eq!(
        files_under(&site.path("state/tokens"))[0].metadata().unwrap().permissions().mode() & 0o777,
        0o600
    );
    drop(server);
    assert_eq!(printed(&mut Server::start(&site)), token);
}

#[test]
fn search_is_the_tool_and_is_described_by_openapi() {
    let site = Site::company("");
    let server = Server::start(&site).ready("pay");
    let query = json!({ "query": "ledger", "mode": "keyword" });
    let reply = server.post("/search", &token("pay"), &query).json;
    assert_eq!(
        reply["results"],
        server.tool("pay", "search_code", query)["structuredContent"]["results"]
    );

    let api = server.send("GET", "/openapi.json", &[], "").json;
    let schemas = &api["components"]["schemas"];
    for (value, schema) in
        [(&reply, &schemas["SearchReply"]), (&reply["results"][0], &schemas["Hit"])]
    {
        assert!(
            value.as_object().unwrap().keys().all(|key| schema["properties"][key].is_object()),
            "{schema}"
        );
        assert!(
            schema["required"]
                .as_array()
                .unwrap()
                .iter()
                .all(|key| !value[key.as_str().unwrap()].is_null())
        );
    }
    for (body, status) in [
        (json!({ "query": "x", "user": "pay" }), 400),
        (json!(["x"]), 400),
        (json!({ "query": "x", "repo": "other" }), 404),
        (json!({ "query": "x".repeat(2 << 20) }), 413),
    ] {
        assert_eq!(server.post("/search", &token("eng"), &body).status, status);
        assert!(api["paths"]["/search"]["post"]["responses"][status.to_string()].is_object());
    }
}

#[test]
fn metrics_count_requests_and_name_nothing() {
    let site = Site::company("");
    let server = Server::start(&site);
    server.exact("eng", "ledger");
    server.send("POST", "/webhook/mono", &[], "{}");
    server.send("GET", "/mono/payments", &[], "");
    assert_eq!(server.send("GET", "/metrics", &[], "").status, 401);
    let text = server
        .send("GET", "/metrics", &[("authorization", &format!("Bearer {}", token("eng")))], "")
        .text;
    assert!(text.contains("winze_requests_total{route=\"/search\",status=\"200\"} 1\n"), "{text}");
    for gauge in ["winze_repositories_failed 0\n", "winze_index_age_seconds "] {
        assert!(text.contains(&format!("\n{gauge}")), "{text}");
    }
    assert!(["mono", "payments", "eng", "acme"].iter().all(|name| !text.contains(name)), "{text}");
}

#[test]
fn host_and_origin_are_checked() {
    let site = Site::company(
        "[server]\nhosts = ['Search.example.com']\norigins = ['https://app.example.com/']\n",
    );
    let server = Server::start(&site);
    let bearer = format!("Bearer {}", token("eng"));
    let send = |path, header| {
        server.send(
            "POST",
            path,
            &[("authorization", &bearer), header],
            r#"{"query":"x","mode":"exact"}"#,
        )
    };
    for header in [
        ("host", "evil.example.com"),
        ("host", "localhost.example.com"),
        ("origin", "https://evil.example.com"),
        ("origin", "http://localhost:1"),
        ("origin", "null"),
    ] {
        assert_eq!(
            [send("/search", header).status, send("/mcp", header).status],
            [403, 403],
            "{header:?}"
        );
    }
    for header in [("host", "search.example.com:443"), ("host", "[::1]:1"), ("origin", &server.url)]
    {
        assert_eq!(send("/search", header).status, 200, "{header:?}");
    }
    let page = ("origin", "https://app.example.com");
    assert_eq!(send("/search", page).headers["access-control-allow-origin"], page.1);
    assert_eq!(server.send("OPTIONS", "/search", &[page], "").status, 204);
}

#[test]
fn one_callers_rate_is_not_anothers() {
    let site = Site::company("[limits]\nrequests_per_second = 1\nburst = 2\n");
    site.run(&["index", "--text-only"]).ok();
    let server = Server::start(&site);
    let refused =
        (0..100).map(|_| server.exact("eng", "ledger")).find(|reply| reply.status != 200).unwrap();
    assert_eq!((refused.status, refused.headers["retry-after"].as_bytes()), (429, &b"1"[..]));
    assert_eq!(site.audit().last().unwrap()["outcome"], "rate_limited");
    assert_eq!(server.exact("pay", "ledger").status, 200);
}

#[test]
fn a_search_past_its_deadline_says_so() {
    let site = Site::company("[limits]\ndeadline_ms = 1\n");
    (0..40)
        .for_each(|file| site.write(&format!("mono/{file}.txt"), &"wörd wörd wörd\n".repeat(3000)));
    site.run(&["index", "--text-only"]).ok();
    let reply = site
        .run(&["search", r"(\w+\s*){3}\b$", "--mode", "regex", "--no-refresh", "--json"])
        .json();
    assert!(reply["total"]["cut_short"] == true && reply["notes"].is_array(), "{reply}");
}

#[test]
fn beyond_loopback_it_needs_tls() {
    let site = Site::company("");
    // An address for documentation, which no machine has: the guard comes before any bind.
    let serve = || site.run(&["serve", "--listen", "192.0.2.1:8090"]);
    serve().fails_with("behind_tls_proxy");

    let made = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
    site.write("certificate.pem", &made.cert.pem());
    site.write("key.pem", &made.signing_key.serialize_pem());
    site.write(
        "winze.toml",
        &(site.read("winze.toml")
            + "[server]\ntls_certificate = 'certificate.pem'\ntls_key = 'key.pem'\n"),
    );
    let mut server = Server::start(&site);
    let roots = RootCerts::new_with_certs(&[Certificate::from_der(made.cert.der()).to_owned()]);
    let tls = TlsConfig::builder().root_certs(roots).build();
    server.agent = ureq::Agent::config_builder()
        .tls_config(tls)
        .https_only(true)
        .proxy(None)
        .build()
        .new_agent();
    let mut half_a_handshake = server.connect();
    half_a_handshake.write_all(b"\x16\x03\x01").unwrap();
    assert_eq!(server.exact("eng", "ledger").status, 200);
    assert_closes(half_a_handshake);
}

#[test]
fn sigterm_finishes_the_call_in_flight() {
    let site = Site::company("");
    let mut server = Server::start(&site).ready("eng");
    let body = r#"{"query": "ledger", "mode": "exact"}"#;
    let mut stream = BufReader::new(server.connect());
    let head = format!(
        "POST /search HTTP/1.1\r\nhost: localhost\r\nauthorization: Bearer {}\r\nexpect: 100-continue\r\ncontent-length: {}\r\n\r\n",
        token("eng"),
        body.len()
    );
    stream.get_mut().write_all(head.as_bytes()).unwrap();
    let mut response = String::new();
    stream.read_line(&mut response).unwrap();
    assert!(response.contains("100 Continue"));

    kill_process(Pid::from_child(&server.process), Signal::TERM).unwrap();
    server.logged_after("stopping");
    stream.get_mut().write_all(body.as_bytes()).unwrap();
    stream.read_to_string(&mut response).unwrap();
    assert!(response.contains("200 OK") && response.contains("src/open.py"), "{response}");
    assert_eq!(server.process.wait().unwrap().code(), Some(0));
}

/// What a client can send before it falls silent.
const STALLS: [&[u8]; 6] = [
    b"",
    b"POST /search HTTP/1.1\r\nhost: local",
    b"POST /search HTTP/1.1\r\nhost: localhost\r\ncontent-length: 99\r\n\r\n{",
    b"GET /openapi.json HTTP/1.1\r\nhost: localhost\r\n\r\n",
    b"PRI * HTTP/2.0\r\n",
    // The preface, no settings, and `GET http://localhost/`.
    b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n\0\0\0\x04\0\0\0\0\0\0\0\x0e\x01\x05\0\0\0\x01\x82\x86\x84\x01\x09localhost",
];

fn stall(server: &Server, said: &[u8]) -> std::net::TcpStream {
    let mut stream = server.connect();
    let _ = stream.write_all(said);
    stream
}

#[track_caller]
fn assert_closes(mut stream: impl Read) {
    let end = stream.read_to_end(&mut Vec::new()).map_err(|error| error.kind());
    assert!(matches!(end, Ok(_) | Err(ErrorKind::ConnectionReset)), "{end:?}");
}

#[test]
fn a_stranger_who_falls_silent_is_hung_up_on() {
    let site = Site::company("");
    let server = Server::start(&site);
    STALLS.map(|said| stall(&server, said)).into_iter().for_each(assert_closes);
}

#[test]
fn a_crowd_of_strangers_neither_keeps_a_caller_out_nor_saves_a_revoked_token() {
    let site = Site::company("");
    let server = Server::start_limited(&site, "ulimit -n 100").ready("eng");
    let _crowd: Vec<_> = STALLS.iter().cycle().take(150).map(|said| stall(&server, said)).collect();

    let body = r#"{"query": "ledger", "mode": "exact"}"#;
    let request = format!(
        "POST /search HTTP/1.1\r\nhost: localhost\r\nconnection: close\r\nauthorization: Bearer {}\r\ncontent-length: {}\r\n\r\n{body}",
        token("pay"),
        body.len()
    );
    let response = std::io::read_to_string(stall(&server, request.as_bytes())).unwrap();
    assert!(response.contains("200 OK") && response.contains("src/open.py"), "{response}");
    site.edit("winze.toml", &user("eng", "acme", "eng"), "");
    assert_eq!(server.exact("eng", "ledger").status, 401);
    assert!(!server.log().contains("Too many open files"), "{}", server.log());
}

#[test]
#[cfg(target_os = "linux")]
fn the_soft_limit_on_descriptors_is_raised() {
    let site = Site::company("");
    let server = Server::start_limited(&site, "ulimit -Sn 100; ulimit -Hn 900");
    let limits = fs::read_to_string(format!("/proc/{}/limits", server.process.id())).unwrap();
    let files = limits.lines().find_map(|line| line.strip_prefix("Max open files")).unwrap();
    assert!(files.split_whitespace().eq(["900", "900", "files"]), "{files}");
}

#[test]
fn no_call_is_answered_while_the_configuration_cannot_be_read() {
    let site = Site::company("");
    let server = Server::start(&site).ready("eng");
    let mut mcp = crate::support::Mcp::start(&mut site.command(&["--as", "eng"]));
    let (path, good) = (site.path("winze.toml"), site.read("winze.toml"));
    let spoilers: [&dyn Fn(); 3] =
        [&|| (), &|| site.write("winze.toml", ""), &|| fs::create_dir(&path).unwrap()];
    for spoil in spoilers {
        fs::remove_file(&path).unwrap();
        spoil();
        assert_eq!([server.exact("eng", "ledger").status, server.health().status], [503, 503]);
        assert_eq!(site.audit().last().unwrap()["outcome"], "unavailable");
        assert!(mcp.error("list_repos", json!({})).contains("configuration cannot be read"));
        let _ = fs::remove_dir(&path);
        site.write("winze.toml", &good);
        assert_eq!(server.exact("eng", "ledger").status, 200);
        assert_eq!(server.health().json["configuration"], "current");
    }
}

#[test]
fn a_slip_in_the_configuration_does_not_undo_a_revocation() {
    let site = Site::company("");
    let server = Server::start(&site);
    let (good, pay) = (site.read("winze.toml"), user("pay", "acme", "payments"));
    let statuses = || ["eng", "pay"].map(|user| server.exact(user, "ledger").status);
    for revoked in [String::new(), pay.replace("token_", "# token_"), user("new", "acme", "eng")] {
        site.write("winze.toml", &(good.replace(&pay, &revoked) + "[[oops"));
        assert_eq!(statuses(), [200, 401]);
        assert_eq!(server.health().json["configuration"], "refused");
        site.write("winze.toml", &(good.clone() + "[[oops"));
        assert_eq!(statuses(), [200, 200]);
    }
}

#[test]
fn strangers_write_little_to_the_audit_log_and_the_rest_is_counted() {
    let site = Site::company("");
    let mut server = Server::start(&site);
    let body = json!({ "query": "\u{80}".repeat(1500) }).to_string();
    for path in ["/search", "/webhook/mono"].iter().cycle().take(300) {
        assert_eq!(server.send("POST", path, &[], &body).status, 401);
    }
    server.exact("eng", "ledger");
    kill_process(Pid::from_child(&server.process), Signal::TERM).unwrap();
    server.process.wait().unwrap();

    let lines = site.audit();
    let written = lines.iter().filter(|line| line["outcome"] == "unauthenticated").count() as u64;
    let left_out: u64 =
        lines.iter().filter_map(|line| line["arguments"]["left_out"].as_u64()).sum();
    assert!(left_out > 0 && written + left_out == 300, "{written} and {left_out}");
    assert!(lines.iter().any(|line| line["user"] == "eng"));
    assert!(site.read("audit.jsonl").lines().all(|line| line.len() < 700));
}
