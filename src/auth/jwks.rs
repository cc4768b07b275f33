//! The issuer's signing keys: found through its metadata, cached, and fetched again as they rotate.

use std::sync::{Arc, PoisonError, RwLock};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, ensure};
use jsonwebtoken::jwk::Jwk;
use jsonwebtoken::{DecodingKey, Header};
use serde_json::{Value, json};
use tokio::sync::{Mutex, OwnedMutexGuard};
use url::Url;
use winze_fetch::http;

use crate::bucket::Bucket;
use crate::config::{OAuth, is_private_channel};

/// After this, a key that the issuer withdrew stops working.
const FRESH: Duration = Duration::from_secs(300);
/// How long the last keys serve while the issuer cannot be reached.
const USABLE: Duration = Duration::from_secs(3600);
const LARGEST_DOCUMENT: u64 = 1 << 20;

pub struct Key {
    pub key: DecodingKey,
    id: Option<String>,
    algorithm: Value,
}

impl Key {
    pub fn may_have_signed(&self, header: &Header) -> bool {
        (header.kid.is_none() || header.kid == self.id)
            && self.key.family().algorithms().contains(&header.alg)
            && (self.algorithm.is_null() || self.algorithm == json!(header.alg))
    }
}

pub struct Keys {
    pub keys: Vec<Key>,
    fetched: Instant,
}

pub struct KeyCache {
    settings: OAuth,
    keys: Arc<RwLock<Option<Arc<Keys>>>>,
    /// Held for each fetch. Anyone can send a token with an unknown key, so fetches are rationed.
    fetches: Arc<Mutex<Bucket>>,
}

impl KeyCache {
    pub fn new(settings: OAuth) -> Self {
        Self {
            settings,
            keys: Arc::default(),
            fetches: Arc::new(Mutex::new(Bucket::full(4.0, 0.2))),
        }
    }

    /// Only the request that renews stale keys waits for the issuer.
    pub async fn current(&self) -> Option<Arc<Keys>> {
        if self.cached().is_some_and(|keys| keys.fetched.elapsed() > FRESH)
            && let Ok(turn) = self.fetches.clone().try_lock_owned()
        {
            self.fetch(turn).await;
        }
        self.cached()
    }

    /// Fetches again, unless that happened since `tried` was got, or too often of late.
    pub async fn newer_than(&self, tried: Option<&Arc<Keys>>) -> Option<Arc<Keys>> {
        // An issuer that hangs must not gather a queue of waiting requests.
        let turn =
            tokio::time::timeout(Duration::from_secs(5), self.fetches.clone().lock_owned()).await;
        if let Ok(turn) = turn
            && self.cached().map(|keys| keys.fetched) == tried.map(|keys| keys.fetched)
        {
            self.fetch(turn).await;
        }
        self.cached()
    }

    fn cached(&self) -> Option<Arc<Keys>> {
        let keys = self.keys.read().unwrap_or_else(PoisonError::into_inner).clone();
        keys.filter(|keys| keys.fetched.elapsed() < USABLE)
    }

    async fn fetch(&self, mut turn: OwnedMutexGuard<Bucket>) {
        if !turn.take(Instant::now()) {
            return;
        }
        let (settings, cache) = (self.settings.clone(), self.keys.clone());
        // The fetch ends and counts even if the request that began it goes away.
        let fetching = tokio::task::spawn_blocking(move || {
            match download(&settings) {
                Ok(keys) => {
                    let keys = Arc::new(Keys { keys, fetched: Instant::now() });
                    *cache.write().unwrap_or_else(PoisonError::into_inner) = Some(keys);
                }
                Err(error) => {
                    tracing::error!("cannot get the keys of {}: {error:#}", settings.issuer)
                }
            }
            drop(turn);
        });
        let _ = fetching.await;
    }
}

fn download(settings: &OAuth) -> Result<Vec<Key>> {
    let uri = settings.jwks_uri.clone().map_or_else(|| discover(&settings.issuer), Ok)?;
    let set = get(&settings.issuer, &uri)?;
    let keys = set["keys"].as_array().with_context(|| format!("{uri} is not a JWK set"))?;
    // A set may also hold keys for encryption, and of kinds that are not known here.
    let signing = keys.iter().filter(|jwk| jwk["use"].is_null() || jwk["use"] == "sig");
    let usable = signing.filter_map(|jwk| {
        let parsed: Jwk = serde_json::from_value(jwk.clone()).ok()?;
        let key = DecodingKey::from_jwk(&parsed).ok()?;
        Some(Key { key, id: parsed.common.key_id, algorithm: jwk["alg"].clone() })
    });
    Ok(usable.collect())
}

/// Tries the places that MCP names, in its order: RFC 8414, then both forms of OpenID Connect.
fn discover(issuer: &str) -> Result<String> {
    let url = Url::parse(issuer)?;
    let (origin, path) = (url.origin().ascii_serialization(), url.path().trim_end_matches('/'));
    let mut places = vec![
        format!("{origin}/.well-known/oauth-authorization-server{path}"),
        format!("{origin}/.well-known/openid-configuration{path}"),
        format!("{origin}{path}/.well-known/openid-configuration"),
    ];
    places.dedup();
    let mut found = Err(anyhow!("it publishes no metadata"));
    for place in places {
        found = get(issuer, &place).and_then(|metadata| {
            ensure!(
                metadata["issuer"] == issuer,
                "{place} is for the issuer {}",
                metadata["issuer"]
            );
            let uri = metadata["jwks_uri"].as_str().filter(|uri| is_private_channel(uri));
            uri.map(Into::into).with_context(|| format!("{place} has no https `jwks_uri`"))
        });
        if found.is_ok() {
            break;
        }
    }
    found
}

fn get(issuer: &str, url: &str) -> Result<Value> {
    let get = || {
        ensure!(url.starts_with("https:") || !issuer.starts_with("https:"), "it is not https");
        let request = http::private_client(url)?.build()?.get(url).timeout(Duration::from_secs(5));
        let response = request.send().and_then(|response| response.error_for_status());
        let body = http::body(response.map_err(|why| why.without_url())?, LARGEST_DOCUMENT)?;
        anyhow::Ok(serde_json::from_slice(&body)?)
    };
    get().with_context(|| url.to_owned())
}
