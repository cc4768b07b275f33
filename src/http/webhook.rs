//! The push webhook, of GitHub or GitLab. The payload is never trusted or parsed: a valid
//! signature or token only makes the server look at the repository's source sooner than it would have.

use std::sync::Arc;

use axum::extract::{Path, Request, State};
use axum::http::StatusCode;
use hmac::{Hmac, KeyInit, Mac};
use serde_json::json;
use sha2::Sha256;

use super::Server;
use super::gate::{self, Refusal};
use crate::auth::token;
use crate::reply::Fault;
use crate::service::{Call, Caller};

pub async fn receive(
    State(server): State<Arc<Server>>,
    Path(name): Path<String>,
    request: Request,
) -> Result<StatusCode, Refusal> {
    let catalog = server.service.last_catalog();
    let served = catalog.repos.iter().position(|served| served.repo.name == name);
    let secret = served.and_then(|served| catalog.repos[served].repo.webhook_secret.as_deref());
    let signature = request.headers().get("x-hub-signature-256");
    let signature =
        signature.and_then(|value| hex::decode(value.as_bytes().strip_prefix(b"sha256=")?).ok());
    // GitLab sends the secret itself. The time that it takes to compare hashes tells nothing of that.
    let sent =
        request.headers().get("x-gitlab-token").and_then(|it| str::from_utf8(it.as_bytes()).ok());
    let is_sent = sent.map(token::hash) == Some(token::hash(secret.unwrap_or_default()));

    // An unknown repository goes the same way as a wrong signature, so neither tells what exists.
    let mut mac = Hmac::<Sha256>::new_from_slice(secret.unwrap_or_default().as_bytes())
        .expect("HMAC takes any key");
    let read = gate::stream(request.into_body(), gate::MOST_READ, |piece| mac.update(piece)).await;
    let signed =
        (mac.verify_slice(&signature.unwrap_or_default()).is_ok() || is_sent) && secret.is_some();
    let served = read.and_then(|()| {
        let wrong =
            "neither X-Hub-Signature-256 nor X-Gitlab-Token matches the `webhook_secret` of \
              a repository of that name";
        served.filter(|_| signed).ok_or_else(|| Fault::Unauthenticated.because(wrong))
    });

    let (tool, arguments) = ("webhook", json!({ "repo": name }));
    let served = match served {
        Ok(served) => served,
        Err(why) => {
            return Err(gate::record(&server, Caller::Unknown, tool.into(), arguments, why)
                .await
                .into());
        }
    };
    let woken = server.service.run(move |service, _| {
        service.announce(Call { caller: &Caller::Unknown, tool, arguments: &arguments })?;
        catalog.repos[served].open().iter().for_each(|open| open.wake());
        Ok(StatusCode::ACCEPTED)
    });
    Ok(woken.await?)
}
