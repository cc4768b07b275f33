//! Access tokens from an issuer on loopback.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use axum::routing::get;
use axum::{Json, Router};
use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD as BASE64;
use jsonwebtoken::jwk::Jwk;
use jsonwebtoken::{Algorithm, EncodingKey, Header, encode, get_current_timestamp};
use serde_json::{Value, json};

use crate::support::{Reply, Server, Site, paths};

const RESOURCE: &str = "https://search.example.com/mcp";

struct Key {
    id: String,
    private: EncodingKey,
}

impl Key {
    fn new(id: &str) -> Self {
        Self {
            id: id.into(),
            private: EncodingKey::from_ec_der(
                &rcgen::KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256)
                    .unwrap()
                    .serialize_der(),
            ),
        }
    }

    fn sign(&self, claims: &Value) -> String {
        let header = Header { kid: Some(self.id.clone()), ..Header::new(Algorithm::ES256) };
        encode(&header, claims, &self.private).unwrap()
    }
}

struct Issuer {
    url: String,
    keys: Arc<Mutex<Value>>,
    fetches: Arc<AtomicUsize>,
    _runtime: tokio::runtime::Runtime,
}

impl Issuer {
    /// It publishes its metadata only at the last of the places that a server must try.
    fn start(key: &Key) -> Self {
        let runtime = tokio::runtime::Runtime::new().unwrap();
        let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
        let url = format!("http://{}/realm", listener.local_addr().unwrap());
        let issuer = Self { url, keys: Arc::default(), fetches: Arc::default(), _runtime: runtime };
        let metadata = json!({ "issuer": issuer.url, "jwks_uri": format!("{}/keys", issuer.url) });
        let (keys, fetches) = (issuer.keys.clone(), issuer.fetches.clone());
        let serve_keys = move || {
            fetches.fetch_add(1, Relaxed);
            std::future::ready(Json(keys.lock().unwrap().clone()))
        };
        let router = Router::new()
            .route(
                "/realm/.well-known/openid-configuration",
                get(move || std::future::ready(Json(metadata.clone()))),
            )
            .route("/realm/keys", get(serve_keys));
        issuer._runtime.spawn(axum::serve(listener, router).into_future());
        issuer.publish(key);
        issuer
    }

    fn publish(&self, key: &Key) {
        let mut jwk = Jwk::from_encoding_key(&key.private, Algorithm::ES256).unwrap();
        jwk.common.key_id = Some(key.id.clone());
        *self.keys.lock().unwrap() = json!({ "keys": [{ "kty": "unheard-of" }, jwk] });
    }

    /// Good claims, but for `changes`; a null removes a claim.
    fn claims(&self, changes: Value) -> Value {
        let mut claims = json!({
            "iss": self.url, "aud": [RESOURCE], "sub": "subject-1", "exp": get_current_timestamp() + 600,
            "org": "acme", "access": { "roles": ["eng"] },
        });
        let fields = claims.as_object_mut().unwrap();
        fields.extend(changes.as_object().unwrap().clone());
        fields.retain(|_, value| !value.is_null());
        claims
    }

    fn serve(&self) -> (Site, Server) {
        self.serve_with("groups_claim = 'access.roles'\ntenant_claim = 'org'")
    }

    fn serve_with(&self, claims: &str) -> (Site, Server) {
        let site = Site::company(&format!(
            "[oauth]\nissuer = '{}'\nresource = '{RESOURCE}'\n{claims}\n",
            self.url
        ));
        let server = Server::start(&site).ready("eng").ready("rival");
        (site, server)
    }
}

fn search(server: &Server, token: &str) -> Reply {
    server.post("/search", token, &json!({ "query": "ledger", "mode": "exact" }))
}

#[test]
fn a_client_is_led_to_the_issuer_and_its_claims_decide_what_it_reads() {
    let key = Key::new("one");
    let issuer = Issuer::start(&key);
    let (site, server) = issuer.serve();
    let path = "/.well-known/oauth-protected-resource/mcp";
    assert_eq!(
        server.send("POST", "/mcp", &[], "{}").headers["www-authenticate"],
        format!(r#"Bearer realm="winze", resource_metadata="https://search.example.com{path}""#)
    );
    let metadata = server.send("GET", path, &[("host", "search.example.com")], "").json;
    assert_eq!(
        (&metadata["resource"], &metadata["authorization_servers"]),
        (&json!(RESOURCE), &json!([issuer.url]))
    );

    for (changes, expected) in [
        (json!({}), vec!["src/open.py"]),
        (json!({ "org": "globex" }), vec!["plan.md"]),
        // A subject does not inherit from the configured user of the same name.
        (json!({ "sub": "pay", "access": null }), vec![]),
    ] {
        assert_eq!(paths(&search(&server, &key.sign(&issuer.claims(changes))).json), expected);
    }
    assert_eq!(site.audit().last().unwrap()["via"], "oauth");
    assert_eq!(issuer.fetches.load(Relaxed), 1);
}

#[test]
fn a_token_made_for_anything_else_is_refused() {
    let key = Key::new("one");
    let issuer = Issuer::start(&key);
    let (_site, server) = issuer.serve();
    let (now, good) = (get_current_timestamp(), issuer.claims(json!({})));
    let signed = |changes| key.sign(&issuer.claims(changes));
    let unsigned = format!(
        "{}.{}.",
        BASE64.encode(r#"{"alg":"none","kid":"one"}"#),
        BASE64.encode(good.to_string())
    );
    let public_key =
        EncodingKey::from_secret(issuer.keys.lock().unwrap().to_string().as_bytes()).unwrap();
    for (token, why) in [
        (signed(json!({ "aud": "https://other.example.com" })), "another resource"),
        (signed(json!({ "aud": null })), "`aud`"),
        (signed(json!({ "iss": "https://other.example.com" })), "another issuer"),
        (signed(json!({ "exp": now - 2 })), "expired"),
        (signed(json!({ "exp": null })), "`exp`"),
        (signed(json!({ "nbf": now + 300 })), "not valid yet"),
        (signed(json!({ "org": null })), "no tenant"),
        (signed(json!({ "cnf": { "jkt": "thumbprint" } })), "bound to its sender"),
        (unsigned, "not a signed JWT"),
        (encode(&Header::new(Algorithm::HS256), &good, &public_key).unwrap(), "not a signed JWT"),
        (Key::new("one").sign(&good), "not signed by a key of the issuer"),
    ] {
        let reply = search(&server, &token);
        assert!(reply.status == 401 && reply.text.contains(why), "{why}: {reply:?}");
        assert!(reply.headers["www-authenticate"].to_str().unwrap().contains("invalid_token"));
    }
    assert_eq!(search(&server, &key.sign(&good)).status, 200);
}

#[test]
fn a_rotated_key_is_fetched_and_unknown_keys_cannot_flood_the_issuer() {
    let (old, new) = (Key::new("old"), Key::new("new"));
    let issuer = Issuer::start(&old);
    let (_site, server) = issuer.serve();
    let status = |key: &Key| search(&server, &key.sign(&issuer.claims(json!({})))).status;
    assert_eq!(status(&old), 200);
    issuer.publish(&new);
    assert_eq!([status(&new), status(&old)], [200, 401]);

    assert!((0..60).all(|number| status(&Key::new(&number.to_string())) == 401));
    assert!(issuer.fetches.load(Relaxed) < 20);
    assert_eq!(status(&new), 200);
}

#[test]
fn scopes_are_advertised_and_required_and_an_overage_is_named() {
    const SCOPE: &str = "api://winze/code.read";
    let key = Key::new("one");
    let issuer = Issuer::start(&key);
    let (site, server) = issuer
        .serve_with(&format!("audience = 'client-id'\nscopes = ['{SCOPE}']\ntenant_claim = 'org'"));
    let path = "/.well-known/oauth-protected-resource/mcp";
    assert_eq!(server.send("GET", path, &[], "").json["scopes_supported"], json!([SCOPE]));
    let rest = format!(r#"scope="{SCOPE}", resource_metadata="https://search.example.com{path}""#);
    let challenge = |reply: &Reply| reply.headers["www-authenticate"].to_str().unwrap().to_owned();
    assert_eq!(
        challenge(&server.send("POST", "/mcp", &[], "{}")),
        format!(r#"Bearer realm="winze", {rest}"#)
    );

    let ask = |changes: Value| {
        let mut claims =
            json!({ "aud": "client-id", "scp": "profile code.read", "groups": ["eng"] });
        claims.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
        search(&server, &key.sign(&issuer.claims(claims)))
    };
    for good in [json!({}), json!({ "scp": [SCOPE] }), json!({ "scp": null, "scope": SCOPE })] {
        assert_eq!(paths(&ask(good).json), ["src/open.py"]);
    }
    assert_eq!(ask(json!({ "aud": RESOURCE })).status, 401);
    for lacking in [
        json!({ "scp": null }),
        json!({ "scp": "code.reader" }),
        json!({ "scp": "", "scope": "code.read" }),
    ] {
        let reply = ask(lacking);
        let expected = format!(r#"Bearer realm="winze", error="insufficient_scope", {rest}"#);
        assert_eq!((reply.status, challenge(&reply)), (403, expected));
    }
    assert_eq!(site.audit().last().unwrap()["outcome"], "insufficient_scope");

    for overage in [
        json!({ "groups": null, "_claim_names": { "groups": "src1" } }),
        json!({ "groups": null, "hasgroups": true }),
    ] {
        let reply = ask(overage);
        assert!(reply.status == 403 && reply.text.contains("group overage"), "{reply:?}");
    }
    assert!(server.log().contains(r#""subject-1" is refused for a group overage"#));
}
