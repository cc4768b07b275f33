//! Lets a request in: its token, its caller's limits, its size. Each refusal is audited.

use std::pin::Pin;
use std::time::Duration;

use axum::Json;
use axum::body::{Body, Bytes, HttpBody};
use axum::extract::Request;
use axum::http::header::{AUTHORIZATION, RETRY_AFTER, WWW_AUTHENTICATE};
use axum::http::{HeaderMap, HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};

use super::Server;
use super::admission::Slot;
use super::connections::{Busy, Connection};
use crate::auth;
use crate::mcp::{Identified, SEARCH};
use crate::reply::{Failure, Fault};
use crate::service::{Call, Caller};

/// How long a client may take to send a body.
pub const BODY_TIME: Duration = Duration::from_secs(10);
/// How much of any body is read. A client that is cut off while sending never sees its answer.
pub const MOST_READ: usize = 25 << 20;
/// How much of a refused body is parsed for the audit log.
const MOST_AUDITED: usize = 64 << 10;
const MOST_AUDITED_ANONYMOUS: usize = 4 << 10;

/// A caller whose turn it is. The turn ends with their work, even if they hang up before that.
pub struct Admitted {
    caller: Caller,
    _slot: Slot,
    _call: Option<Busy>,
}

impl Identified for Admitted {
    fn caller(&self) -> &Caller {
        &self.caller
    }
}

pub async fn admit(
    server: &Server,
    request: Request,
) -> Result<(Admitted, Request<Bytes>), Refusal> {
    let catalog = server.service.last_catalog();
    let (config, limits) = (&catalog.config, catalog.config.limits);
    let identified = match bearer(request.headers()) {
        Some(token) => server.authenticator.identify(config, token).await,
        None => {
            Err(Fault::Unauthenticated.because("send a token as `Authorization: Bearer TOKEN`"))
        }
    };
    let caller = match identified {
        Ok(caller) => caller,
        Err(failure) => return Err(refuse(server, Caller::Unknown, request, failure).await),
    };
    let place = match server.admission.join(&caller, limits) {
        Ok(place) => place,
        Err(failure) => return Err(refuse(server, caller, request, failure).await),
    };

    let call = request.extensions().get::<Connection>().map(Connection::call);
    let (parts, body) = request.into_parts();
    let (body, read) = collect(body, limits.body_bytes.get() as usize).await;
    let request = Request::from_parts(parts, body);
    let slot = match read {
        Ok(()) => place.wait().await,
        Err(failure) => Err(failure),
    };
    match slot {
        Ok(slot) => Ok((Admitted { caller, _slot: slot, _call: call }, request)),
        Err(failure) => Err(refuse(server, caller, request.map(Body::from), failure).await),
    }
}

/// A request with two `Authorization` headers has no one caller.
fn bearer(headers: &HeaderMap) -> Option<&str> {
    let mut values = headers.get_all(AUTHORIZATION).iter();
    let value = values.next().filter(|_| values.next().is_none())?;
    let (scheme, token) = value.to_str().ok()?.split_once(' ')?;
    Some(token.trim()).filter(|token| scheme.eq_ignore_ascii_case("bearer") && !token.is_empty())
}

/// Writes the audit line of a request that is turned away.
pub async fn refuse(
    server: &Server,
    caller: Caller,
    request: Request,
    failure: Failure,
) -> Refusal {
    let (parts, body) = request.into_parts();
    let is_known = caller != Caller::Unknown;
    let most = if is_known { MOST_AUDITED } else { MOST_AUDITED_ANONYMOUS };
    let body: Value = serde_json::from_slice(&collect(body, most).await.0).unwrap_or_default();
    let (tool, arguments) = match (super::metrics::route(parts.uri.path()), body["method"].as_str())
    {
        ("/search", _) => (SEARCH, &body),
        ("/mcp", Some("tools/call")) => {
            (body["params"]["name"].as_str().unwrap_or("tools/call"), &body["params"]["arguments"])
        }
        ("/mcp", Some(method @ "resources/read")) => (method, &body["params"]),
        ("/mcp", Some(method)) => (method, &Value::Null),
        (route, _) => (route, &Value::Null),
    };
    let (tool, arguments) = (tool.to_owned(), arguments.clone());
    let failure = record(server, caller, tool, arguments, failure).await;

    let challenge =
        |error| auth::challenge(server.service.last_catalog().config.oauth.as_ref(), error);
    let challenge = match failure.fault {
        Fault::Unauthenticated => Some(challenge(bearer(&parts.headers).map(|_| "invalid_token"))),
        Fault::InsufficientScope => Some(challenge(Some("insufficient_scope"))),
        _ => None,
    };
    Refusal { failure, challenge }
}

/// Audits a refusal, and returns what the caller is to be told.
pub async fn record(
    server: &Server,
    caller: Caller,
    tool: String,
    arguments: Value,
    failure: Failure,
) -> Failure {
    if caller == Caller::Unknown && !server.anonymous.take() {
        return failure;
    }
    let audited = server.service.run(move |service, _| {
        Ok(service.refuse(Call { caller: &caller, tool: &tool, arguments: &arguments }, failure))
    });
    audited.await.unwrap_or_else(|failure| failure)
}

/// The body if it is within `limit`, and whether it was.
async fn collect(body: Body, limit: usize) -> (Bytes, Result<(), Failure>) {
    let (mut kept, mut length) = (Vec::new(), 0);
    let read = stream(body, limit.max(MOST_READ), |piece| {
        length += piece.len();
        if length <= limit {
            kept.extend_from_slice(piece);
        }
    });
    let read = read.await;
    if length > limit {
        return (Bytes::new(), Err(too_large(limit)));
    }
    (kept.into(), read)
}

/// Hands a body to `take` piece by piece, and gives up past `limit` bytes or [`BODY_TIME`].
pub async fn stream(
    mut body: Body,
    limit: usize,
    mut take: impl FnMut(&[u8]),
) -> Result<(), Failure> {
    let reading = async {
        let mut length = 0;
        while let Some(frame) =
            std::future::poll_fn(|context| Pin::new(&mut body).poll_frame(context)).await
        {
            let frame = frame
                .map_err(|why| Fault::Invalid.because(format_args!("the body broke off: {why}")))?;
            let piece = frame.into_data().unwrap_or_default();
            take(&piece);
            length += piece.len();
            if length > limit {
                return Err(too_large(limit));
            }
        }
        Ok(())
    };
    let late =
        |_| Err(Fault::Invalid.because(format_args!("the body took over {BODY_TIME:?} to arrive")));
    tokio::time::timeout(BODY_TIME, reading).await.unwrap_or_else(late)
}

fn too_large(limit: usize) -> Failure {
    Fault::TooLarge.because(format_args!("the body is over the limit of {limit} bytes"))
}

/// A failure as an HTTP response.
pub struct Refusal {
    failure: Failure,
    challenge: Option<String>,
}

impl From<Failure> for Refusal {
    fn from(failure: Failure) -> Self {
        let challenge =
            (failure.fault == Fault::Unauthenticated).then(|| auth::challenge(None, None));
        Self { failure, challenge }
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let Failure { fault, message } = self.failure;
        let status = match fault {
            Fault::Invalid => StatusCode::BAD_REQUEST,
            Fault::Unauthenticated => StatusCode::UNAUTHORIZED,
            Fault::Forbidden | Fault::InsufficientScope => StatusCode::FORBIDDEN,
            Fault::NotFound => StatusCode::NOT_FOUND,
            Fault::TooLarge => StatusCode::PAYLOAD_TOO_LARGE,
            Fault::RateLimited => StatusCode::TOO_MANY_REQUESTS,
            Fault::Overloaded | Fault::Cancelled | Fault::Unavailable => {
                StatusCode::SERVICE_UNAVAILABLE
            }
        };
        let mut response =
            (status, Json(json!({ "error": fault.name(), "message": message }))).into_response();
        if matches!(fault, Fault::RateLimited | Fault::Overloaded) {
            response.headers_mut().insert(RETRY_AFTER, HeaderValue::from(1));
        }
        if let Some(Ok(challenge)) = self.challenge.map(HeaderValue::try_from) {
            response.headers_mut().insert(WWW_AUTHENTICATE, challenge);
        }
        response
    }
}
