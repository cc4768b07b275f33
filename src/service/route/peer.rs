//! The connection to one upstream.

use std::collections::BTreeSet;
use std::io::ErrorKind;
use std::sync::{Arc, Mutex, OnceLock, PoisonError, RwLock};
use std::time::{Duration, Instant};

use reqwest::blocking::Client;
use reqwest::header::{AUTHORIZATION, CONTENT_TYPE, HeaderValue};
use reqwest::redirect::Policy;
use serde::de::DeserializeOwned;
use serde_json::Value;
use winze_base::lock;
use winze_fetch::http;

use super::wire::{self, Request};
use crate::config::Upstream;
use crate::reply::{Failure, Fault};
use crate::visible::Shown;

const IDLE_CONNECTIONS: usize = 32;
const LONGEST_IDLE: Duration = Duration::from_secs(15);
const LONGEST_ERROR: u64 = 64 << 10;

pub struct Peer {
    pub settings: Upstream,
    base: String,
    client: OnceLock<Client>,
    /// Its repositories when it last named them. They only say where to ask: it decides each call itself.
    names: RwLock<Option<BTreeSet<Shown>>>,
    /// What was last logged, until it answers again.
    trouble: Mutex<Option<String>>,
}

/// Why there is no answer.
enum Trouble {
    /// It found fault with the call.
    Refused(Failure),
    /// What any reader may be told, and what only the owner and the log are.
    Failed(String, String),
}

fn failed(what: &str, detail: impl ToString) -> Trouble {
    Trouble::Failed(what.into(), detail.to_string())
}

impl Peer {
    /// One for each of `upstreams`. Those of the `last` that did not change keep their connections.
    pub fn all(upstreams: &[Upstream], last: &[Arc<Self>]) -> Vec<Arc<Self>> {
        let peer = |settings: &Upstream| {
            last.iter().find(|peer| peer.settings == *settings).cloned().unwrap_or_else(|| {
                let (client, names, trouble) = Default::default();
                Arc::new(Self {
                    base: settings.base(),
                    settings: settings.clone(),
                    client,
                    names,
                    trouble,
                })
            })
        };
        upstreams.iter().map(peer).collect()
    }

    /// As in `the upstream payments`.
    pub fn label(&self) -> String {
        match &*self.settings.name {
            "" => format!("the server at {}", self.base),
            name => format!("the upstream {name}"),
        }
    }

    /// `None` until it has been asked.
    pub fn names(&self) -> Option<BTreeSet<Shown>> {
        self.names.read().unwrap_or_else(PoisonError::into_inner).clone()
    }

    pub fn has(&self, repo: &str) -> bool {
        let names = self.names.read().unwrap_or_else(PoisonError::into_inner);
        names.as_ref().is_some_and(|names| names.contains(&Shown::name(repo)))
    }

    pub fn remember(&self, names: impl IntoIterator<Item = Shown>) {
        *self.names.write().unwrap_or_else(PoisonError::into_inner) =
            Some(names.into_iter().collect());
    }

    /// Any fault but `Invalid` and `NotFound` lies between the two servers, and so becomes `Unavailable`.
    pub fn ask<T: DeserializeOwned>(
        &self,
        request: &Request,
        within: Duration,
        is_owner: bool,
    ) -> Result<T, Failure> {
        let answer = self.exchange(request, within);
        let mut last = lock(&self.trouble);
        match answer {
            Ok(answer) => {
                last.take().inspect(|_| tracing::info!("{} answers again", self.label()));
                Ok(answer)
            }
            Err(Trouble::Refused(failure)) => Err(failure),
            Err(Trouble::Failed(what, detail)) => {
                let brief = format!("{} {what}", self.label());
                let full =
                    if detail.is_empty() { brief.clone() } else { format!("{brief}: {detail}") };
                if !is_owner && last.replace(what.clone()) != Some(what) {
                    tracing::warn!("{full}");
                }
                Err(Fault::Unavailable.because(if is_owner { full } else { brief }))
            }
        }
    }

    fn exchange<T: DeserializeOwned>(
        &self,
        request: &Request,
        within: Duration,
    ) -> Result<T, Trouble> {
        let deadline = Instant::now() + within;
        let broken = |error: &dyn std::error::Error| match Instant::now() >= deadline {
            true => failed("did not answer in time", format_args!("it had {within:.1?}")),
            false => failed("cannot be reached", http::explain(error)),
        };
        let body = serde_json::to_vec(request).map_err(|error| failed("cannot be asked", error))?;
        let post = self.client()?.post(format!("{}{}", self.base, wire::PATH));
        let post = post.header(AUTHORIZATION, self.authorization()?);
        let post = post.header(CONTENT_TYPE, "application/json").timeout(within).body(body);
        let response = post.send().map_err(|error| broken(&error.without_url()))?;
        let status = response.status().as_u16();
        let longest = if status == 200 { request.ask.longest_answer() } else { LONGEST_ERROR };
        let body = http::body(response, longest).map_err(|error| match error.kind() {
            ErrorKind::FileTooLarge => failed("sent too long an answer", error),
            _ => broken(&error),
        })?;
        if status == 200 {
            return serde_json::from_slice(&body)
                .map_err(|error| failed("sent an answer that cannot be read", error));
        }
        let error: Value = serde_json::from_slice(&body).unwrap_or_default();
        let message = error["message"].as_str();
        Err(match (status, message) {
            (400, Some(why)) => Trouble::Refused(Fault::Invalid.because(why)),
            (404, Some(why)) if why.starts_with("no such path;") => {
                failed("takes no calls from another winze", "check the URL, or upgrade it")
            }
            (404, Some(why)) => Trouble::Refused(Fault::NotFound.because(why)),
            (401, Some(why)) => failed(
                "refused the token",
                format_args!("{why}; check {}", self.settings.token_env),
            ),
            (429 | 503, Some(why)) => failed(&format!("refused the call: {why}"), ""),
            (300..400, _) => {
                failed("redirects, which is not followed with a token", "give its final URL")
            }
            (_, why) => failed(&format!("answered with status {status}"), why.unwrap_or_default()),
        })
    }

    fn authorization(&self) -> Result<HeaderValue, Trouble> {
        let variable = &self.settings.token_env;
        let token = std::env::var(variable).ok().filter(|token| !token.trim().is_empty());
        let header =
            token.and_then(|token| HeaderValue::try_from(format!("Bearer {}", token.trim())).ok());
        let mut header =
            header.ok_or_else(|| failed("needs a token", format_args!("put one in {variable}")))?;
        header.set_sensitive(true);
        Ok(header)
    }

    fn client(&self) -> Result<&Client, Trouble> {
        if let Some(client) = self.client.get() {
            return Ok(client);
        }
        let unusable =
            |error: &dyn std::error::Error| failed("cannot be asked", http::explain(error));
        let client = http::private_client(&self.base)
            .map_err(|error| unusable(&error))?
            .redirect(Policy::none())
            .pool_max_idle_per_host(IDLE_CONNECTIONS)
            .pool_idle_timeout(LONGEST_IDLE)
            .build()
            .map_err(|error| unusable(&error))?;
        Ok(self.client.get_or_init(|| client))
    }
}
