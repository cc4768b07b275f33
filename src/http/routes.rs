//! The paths, and what every request passes on its way to one.

use std::sync::Arc;
use std::time::Instant;

use axum::body::Body;
use axum::extract::{Request, State};
use axum::http::header::{CACHE_CONTROL, CONTENT_TYPE, X_CONTENT_TYPE_OPTIONS};
use axum::http::{HeaderValue, Method, StatusCode};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::routing::{any, get, post};
use axum::{Json, Router};
use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use serde_json::{Value, json};

use super::gate::{self, Refusal};
use super::metrics::{Gauges, OPEN_METRICS};
use super::{Server, openapi, origin, webhook};
use crate::auth::{self, METADATA_PATH};
use crate::mcp::{Handler, Identified, SEARCH};
use crate::reply::Fault;
use crate::service::{Call, Caller, wire};

type Shared = State<Arc<Server>>;

pub fn router(server: Arc<Server>) -> Router {
    Router::new()
        .route("/mcp", any(mcp))
        .route("/search", post(search))
        .route(wire::PATH, post(call))
        .route("/metrics", get(metrics))
        .route("/health", get(health))
        .route("/openapi.json", get(async || Json(openapi::document())))
        .route("/webhook/{repo}", post(webhook::receive))
        .route(METADATA_PATH, get(resource_metadata))
        .route(&format!("{METADATA_PATH}/{{*path}}"), get(resource_metadata))
        .fallback(async || Refusal::from(Fault::NotFound.because("no such path; MCP is at /mcp")))
        .layer(middleware::from_fn_with_state(server.clone(), every_request))
        .with_state(server)
}

async fn every_request(State(server): Shared, request: Request, next: Next) -> Response {
    let (start, route) = (Instant::now(), super::metrics::route(request.uri().path()));
    // From here on, the last catalog is at least as new as the request.
    let read = match server.service.is_configured() {
        true => server.service.run(|service, _| service.catalog().map(drop)).await,
        false => Ok(()),
    };
    let checked = origin::check(&request, &server.service.last_catalog().config, server.address);
    let mut response = match checked.and_then(|browser| read.map(|()| browser)) {
        Ok(Some(browser)) => browser.serve(request, next).await,
        Ok(None) => next.run(request).await,
        Err(failure) if failure.fault == Fault::Unavailable && route == "/health" => {
            let health = json!({ "status": "unavailable", "configuration": "unreadable" });
            (StatusCode::SERVICE_UNAVAILABLE, Json(health)).into_response()
        }
        Err(failure) => {
            gate::refuse(&server, Caller::Unknown, request, failure).await.into_response()
        }
    };
    response.headers_mut().insert(CACHE_CONTROL, HeaderValue::from_static("no-store"));
    response.headers_mut().insert(X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    server.metrics.count(route, response.status(), start.elapsed());
    response
}

/// There are no sessions: each request gets a handler that knows only that request's caller.
async fn mcp(State(server): Shared, request: Request) -> Result<Response, Refusal> {
    let (admitted, request) = gate::admit(&server, request).await?;
    let (caller, copy) = (admitted.caller().clone(), request.clone());
    let handler = Handler {
        service: server.service.clone(),
        identified: Arc::new(admitted),
        roots: Arc::default(),
    };
    // `Host`, `Origin` and the body's size were checked already, against the current configuration.
    let transport = StreamableHttpServerConfig::default()
        .with_legacy_session_mode(false)
        .with_json_response(true)
        .with_max_request_body_bytes(usize::MAX)
        .disable_allowed_hosts();
    let sessions = Arc::new(NeverSessionManager::default());
    let transport = StreamableHttpService::new(move || Ok(handler.clone()), sessions, transport);
    let response = transport.handle(request.map(Body::from)).await;
    // What the transport turns away never reaches the handler, which audits all else.
    if response.status().is_client_error() && copy.method() == Method::POST {
        gate::refuse(&server, caller, copy.map(Body::from), Fault::Invalid.because("malformed"))
            .await;
    }
    Ok(response.into_response())
}

async fn search(State(server): Shared, request: Request) -> Result<Response, Refusal> {
    let (admitted, request) = gate::admit(&server, request).await?;
    let reply = server.service.run(move |service, budget| {
        let call = Call { caller: admitted.caller(), tool: SEARCH, arguments: &Value::Null };
        match serde_json::from_slice(request.body()) {
            Ok(arguments) => service.with_parsed(Call { arguments: &arguments, ..call }, |call| {
                service.search(call, budget)
            }),
            Err(why) => Err(service
                .refuse(call, Fault::Invalid.because(format_args!("the body is not JSON: {why}")))),
        }
    });
    Ok(Json(reply.await?).into_response())
}

async fn call(State(server): Shared, request: Request) -> Result<Response, Refusal> {
    let (admitted, request) = gate::admit(&server, request).await?;
    let answer = server
        .service
        .run(move |service, budget| service.answer(admitted.caller(), request.body(), budget));
    Ok(([(CONTENT_TYPE, "application/json")], answer.await?).into_response())
}

async fn metrics(State(server): Shared, request: Request) -> Result<Response, Refusal> {
    let _admitted = gate::admit(&server, request).await?;
    let (running, is_config_refused) =
        (server.admission.running(), server.service.is_config_broken());
    let gauges = server.service.run(move |service, _| {
        let catalog = service.last_catalog();
        Ok(Gauges {
            running,
            is_config_refused,
            failed: catalog.failed(),
            age: catalog.greatest_age(),
        })
    });
    let text = server.metrics.render(&gauges.await?);
    Ok(([(CONTENT_TYPE, OPEN_METRICS)], text).into_response())
}

/// A refused reload or a failed repository leaves the server answering, and is likely to be the same on
/// every replica. So the status stays 200, or a load balancer would take them all out of service.
async fn health(State(server): Shared) -> Result<Json<Value>, Refusal> {
    let configuration = if server.service.is_config_broken() { "refused" } else { "current" };
    let failed = server.service.run(|service, _| Ok(service.last_catalog().failed())).await?;
    let status = if failed == 0 { "ok" } else { "degraded" };
    Ok(Json(
        json!({ "status": status, "configuration": configuration, "failed_repositories": failed }),
    ))
}

async fn resource_metadata(State(server): Shared) -> Response {
    match &server.service.last_catalog().config.oauth {
        Some(oauth) => Json(auth::metadata(oauth)).into_response(),
        None => StatusCode::NOT_FOUND.into_response(),
    }
}
