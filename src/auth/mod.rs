//! From a bearer token to a caller.

mod claims;
mod jwks;
mod oauth;
pub mod token;

use std::sync::{Arc, Mutex};

use winze_base::lock;

pub use oauth::{METADATA_PATH, challenge, metadata};

use self::oauth::Verifier;
use crate::config::{Config, OAuth};
use crate::reply::{Failure, Fault};
use crate::service::Caller;

pub struct Authenticator {
    /// The hash of the token of a server that has no configuration.
    owner: Option<[u8; 32]>,
    verifier: Mutex<Option<Arc<Verifier>>>,
}

impl Authenticator {
    pub fn new(owner_token: Option<&str>) -> Self {
        Self { owner: owner_token.map(token::hash), verifier: Mutex::default() }
    }

    pub async fn identify(&self, config: &Config, bearer: &str) -> Result<Caller, Failure> {
        // The time that these comparisons take tells of a hash, which is no help in finding a token.
        let hash = Some(token::hash(bearer));
        if self.owner == hash {
            return Ok(Caller::Owner);
        }
        if let Some(user) = config.users.iter().find(|user| user.token_sha256 == hash) {
            return Ok(Caller::User(user.name.clone()));
        }
        match &config.oauth {
            Some(oauth) => self.verifier(oauth).verify(bearer).await,
            None => Err(Fault::Unauthenticated.because("the token is not known here")),
        }
    }

    /// The issuer's keys are kept across reloads, until `[oauth]` itself changes.
    fn verifier(&self, oauth: &OAuth) -> Arc<Verifier> {
        let mut verifier = lock(&self.verifier);
        verifier.take_if(|verifier| verifier.settings != *oauth);
        verifier.get_or_insert_with(|| Arc::new(Verifier::new(oauth.clone()))).clone()
    }
}
