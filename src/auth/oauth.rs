//! The OAuth 2.1 resource server: JWT access tokens, and the metadata of RFC 9728.

use jsonwebtoken::errors::ErrorKind;
use jsonwebtoken::{AlgorithmFamily, Header, Validation};
use serde_json::{Value, json};
use url::Url;

use super::claims::{Claims, refusal};
use super::jwks::{Key, KeyCache};
use crate::config::OAuth;
use crate::reply::{Failure, Fault};
use crate::service::Caller;

pub const METADATA_PATH: &str = "/.well-known/oauth-protected-resource";
/// How far the issuer's clock may run ahead of ours.
const CLOCK_SKEW_SECONDS: u64 = 30;

pub fn metadata(oauth: &OAuth) -> Value {
    let mut metadata = json!({
        "resource": oauth.resource,
        "authorization_servers": [oauth.issuer],
        "bearer_methods_supported": ["header"],
        "resource_name": "winze",
    });
    if !oauth.scopes.is_empty() {
        metadata["scopes_supported"] = json!(oauth.scopes);
    }
    metadata
}

/// The value of `WWW-Authenticate`, from which a client learns where to sign in, and for which scopes.
pub fn challenge(oauth: Option<&OAuth>, error: Option<&str>) -> String {
    let scopes = oauth.map(|oauth| oauth.scopes.join(" ")).filter(|scopes| !scopes.is_empty());
    let url = oauth.and_then(metadata_url);
    let given =
        [("error", error), ("scope", scopes.as_deref()), ("resource_metadata", url.as_deref())];
    let given =
        given.into_iter().filter_map(|(name, value)| Some(format!(r#", {name}="{}""#, value?)));
    format!(r#"Bearer realm="winze"{}"#, given.collect::<String>())
}

/// The well-known path goes between the resource's host and its own path.
fn metadata_url(oauth: &OAuth) -> Option<String> {
    let resource = Url::parse(&oauth.resource).ok()?;
    let origin = resource.origin().ascii_serialization();
    Some(format!("{origin}{METADATA_PATH}{}", resource.path().trim_end_matches('/')))
}

pub struct Verifier {
    pub settings: OAuth,
    keys: KeyCache,
    claims: Claims,
}

impl Verifier {
    pub fn new(settings: OAuth) -> Self {
        Self { keys: KeyCache::new(settings.clone()), claims: Claims::default(), settings }
    }

    pub async fn verify(&self, token: &str) -> Result<Caller, Failure> {
        // `alg: none` does not parse. A MAC would let a public key pass for a shared secret.
        let header = jsonwebtoken::decode_header(token).ok();
        let header =
            header.filter(|header| !AlgorithmFamily::Hmac.algorithms().contains(&header.alg));
        let header = header.ok_or_else(|| refusal("is not known here, and is not a signed JWT"))?;

        let mut keys = self.keys.current().await;
        let mut claims = keys.as_ref().and_then(|keys| self.claims(token, &header, &keys.keys));
        if claims.is_none() {
            keys = self.keys.newer_than(keys.as_ref()).await;
            claims = keys.as_ref().and_then(|keys| self.claims(token, &header, &keys.keys));
        }
        match (claims, keys) {
            (Some(claims), _) => self.claims.caller(&self.settings, &claims?),
            (None, Some(_)) => Err(refusal("is not signed by a key of the issuer")),
            (None, None) => Err(Fault::Unavailable.because("the issuer's keys cannot be fetched")),
        }
    }

    /// `None` when none of the `keys` signed the token.
    fn claims(&self, token: &str, header: &Header, keys: &[Key]) -> Option<Result<Value, Failure>> {
        let mut validation = Validation::new(header.alg);
        validation.set_issuer(&[&self.settings.issuer]);
        validation.set_audience(&[self
            .settings
            .audience
            .as_ref()
            .unwrap_or(&self.settings.resource)]);
        validation.set_required_spec_claims(&["exp", "iss", "aud", "sub"]);
        validation.validate_nbf = true;
        // The second cancels the first for `exp`, so that only `nbf` gets the benefit of the doubt.
        validation.leeway = CLOCK_SKEW_SECONDS;
        validation.reject_tokens_expiring_in_less_than = CLOCK_SKEW_SECONDS;

        keys.iter().filter(|key| key.may_have_signed(header)).find_map(|key| {
            let error = match jsonwebtoken::decode(token, &key.key, &validation) {
                Ok(decoded) => return Some(Ok(decoded.claims)),
                Err(error) => error,
            };
            Some(Err(match error.kind() {
                ErrorKind::ExpiredSignature => refusal("has expired"),
                ErrorKind::ImmatureSignature => refusal("is not valid yet"),
                ErrorKind::InvalidIssuer => refusal("is from another issuer"),
                ErrorKind::InvalidAudience => refusal("was issued for another resource"),
                ErrorKind::MissingRequiredClaim(name) => refusal(&format!("has no `{name}` claim")),
                _ => return None,
            }))
        })
    }
}
