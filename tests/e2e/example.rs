//! The worked example of docs/server.md, on the files in docs/example.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::support::{Server, Site, files_under, paths, token};

const QUESTION: &str = "a server is tricked into fetching an internal address";

#[test]
fn two_groups_search_code_runbooks_and_advisories() {
    let (site, example) =
        (Site::new(&[]), Path::new(env!("CARGO_MANIFEST_DIR")).join("docs/example"));
    for file in files_under(&example) {
        site.write(
            file.strip_prefix(&example).unwrap().to_str().unwrap(),
            &fs::read_to_string(&file).unwrap(),
        );
    }
    for user in ["dev-agent", "security-agent"] {
        let (name, hash) = (format!("name = \"{user}\""), hex::encode(Sha256::digest(token(user))));
        site.edit("winze.toml", &name, &format!("{name}\ntoken_sha256 = \"{hash}\""));
    }
    site.run(&["index"]).ok();
    let server = Server::start(&site).ready("security-agent");
    let search =
        |user, query: &str| server.post("/search", &token(user), &json!({ "query": query })).json;
    let place = |reply: &Value| {
        ["repo", "symbol", "start_line", "end_line"].map(|key| reply["results"][0][key].clone())
    };

    let record = site.read("advisories/feed.jsonl").lines().nth(2).unwrap().to_lowercase();
    assert!(
        ["server", "trick", "fetch", "internal", "address"]
            .iter()
            .all(|word| !record.contains(word))
    );
    for query in [QUESTION, "CVE-2099-1003"] {
        let reply = search("security-agent", query);
        assert_eq!(json!(place(&reply)), json!(["advisories", "CVE-2099-1003", 3, 3]), "{reply}");
        let reply = search("dev-agent", query);
        assert!(!reply.to_string().contains("advisories") && reply["match"] != "strong", "{reply}");
    }

    let reply = search("dev-agent", "why does checkout fail with payment gateway unavailable");
    assert!(
        ["payments.md", "orders/checkout.py"].iter().all(|path| paths(&reply)[..2].contains(path)),
        "{reply}"
    );
    assert_eq!(
        paths(&search("security-agent", "revoke a leaked key"))[0],
        "security/leaked-key.md"
    );
    assert!(
        !paths(&search("dev-agent", "revoke a leaked key")).contains(&"security/leaked-key.md")
    );
    assert!(!paths(&search("dev-agent", "REVIEW_THRESHOLD_CENTS")).contains(&"payments/fraud.py"));
}
