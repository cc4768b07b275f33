//! From the claims of a verified access token to a caller.

use std::sync::Mutex;
use std::time::Instant;

use serde_json::Value;
use winze_base::lock;

use crate::bucket::Bucket;
use crate::config::{DEFAULT_TENANT, OAuth};
use crate::reply::{Failure, Fault};
use crate::service::Caller;

pub struct Claims {
    /// A refused caller is under no rate limit, so the lines that they cause are rationed.
    warnings: Mutex<Bucket>,
}

impl Default for Claims {
    fn default() -> Self {
        Self { warnings: Bucket::full(20.0, 0.1).into() }
    }
}

impl Claims {
    pub fn caller(&self, settings: &OAuth, claims: &Value) -> Result<Caller, Failure> {
        let name = claims["sub"].as_str().ok_or_else(|| refusal("has no `sub` claim"))?;
        if !claims["cnf"].is_null() {
            return Err(refusal(
                "is bound to its sender's key (`cnf`), so it cannot be used as a bearer token; \
                 ask the issuer for one without DPoP or mutual TLS",
            ));
        }
        if let Some(scope) = settings.scopes.iter().find(|scope| !has_scope(claims, scope)) {
            return Err(
                Fault::InsufficientScope.because(format_args!("the token lacks the scope {scope}"))
            );
        }
        let tenant_claim = settings.tenant_claim.as_deref();
        let tenant = match claim(claims, tenant_claim.unwrap_or("tenant")) {
            Value::String(tenant) => tenant,
            Value::Null if tenant_claim.is_none() => DEFAULT_TENANT,
            _ => return Err(refusal("names no tenant")),
        };
        let groups_claim = settings.groups_claim.as_deref().unwrap_or("groups");
        let groups = match claim(claims, groups_claim) {
            Value::Array(groups) => {
                groups.iter().filter_map(Value::as_str).map(Into::into).collect()
            }
            Value::String(group) => vec![group.clone()],
            _ if is_left_out(claims, groups_claim) => return Err(self.overage(name, groups_claim)),
            _ => Vec::new(),
        };
        Ok(Caller::Subject { name: name.into(), tenant: tenant.into(), groups })
    }

    fn overage(&self, subject: &str, groups_claim: &str) -> Failure {
        let why = format!(
            "group overage: the issuer left `{groups_claim}` out of the token, as it does for a member \
             of too many groups; have it send only the groups assigned to this application, or use app roles"
        );
        if lock(&self.warnings).take(Instant::now()) {
            tracing::warn!("{subject:?} is refused for a {why}");
        }
        Fault::Forbidden.because(why)
    }
}

/// RFC 9068 names the claim `scope`. Entra ID and Okta name it `scp`, and Entra ID leaves out the
/// application's URI, which a client must put before the scope when it asks.
fn has_scope(claims: &Value, wanted: &str) -> bool {
    let holds = |claim: &Value, scope: &str| match claim {
        Value::String(scopes) => scopes.split(' ').any(|it| it == scope),
        Value::Array(scopes) => scopes.iter().any(|it| it == scope),
        _ => false,
    };
    let bare = wanted.split_once("://").and_then(|(_, rest)| rest.rsplit_once('/'));
    holds(&claims["scope"], wanted)
        || holds(&claims["scp"], wanted)
        || bare.is_some_and(|(_, bare)| !bare.is_empty() && holds(&claims["scp"], bare))
}

/// Whether the token says that the claim exists, and has to be fetched from elsewhere.
fn is_left_out(claims: &Value, name: &str) -> bool {
    !claims["_claim_names"][name].is_null() || name == "groups" && claims["hasgroups"] == true
}

/// A name with dots is a claim of its own, as a URL is, or else a way into nested claims.
fn claim<'a>(claims: &'a Value, name: &str) -> &'a Value {
    claims.get(name).unwrap_or_else(|| name.split('.').fold(claims, |inner, part| &inner[part]))
}

pub fn refusal(why: &str) -> Failure {
    Fault::Unauthenticated.because(format_args!("the token {why}"))
}
