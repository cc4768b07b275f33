//! `Host` and `Origin`, which keep web pages from reaching the server through a visitor's browser.

use std::net::{IpAddr, SocketAddr};

use axum::extract::Request;
use axum::http::uri::Authority;
use axum::http::{HeaderValue, Method, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use url::Url;

use crate::config::Config;
use crate::reply::{Failure, Fault};

/// A page whose origin the configuration lets in.
pub struct Browser(HeaderValue);

pub fn check(
    request: &Request,
    config: &Config,
    listening: SocketAddr,
) -> Result<Option<Browser>, Failure> {
    // HTTP/2 carries the host in the URI.
    let named = request
        .headers()
        .get_all(header::HOST)
        .iter()
        .map(|host| host.to_str().unwrap_or_default());
    let named: Vec<_> =
        request.uri().authority().map(Authority::as_str).into_iter().chain(named).collect();
    // A probe addresses the machine by whatever number it has, and learns nothing.
    let any_address = request.uri().path() == "/health";
    let is_ours = |authority: &&str| {
        let Ok(authority) = authority.parse::<Authority>() else { return false };
        let host = authority.host().to_ascii_lowercase();
        let address = host.trim_matches(['[', ']']).parse::<IpAddr>();
        let resource = config.oauth.as_ref().and_then(|oauth| Url::parse(&oauth.resource).ok());
        host == "localhost"
            || address.is_ok_and(|ip| {
                any_address || ip.is_loopback() || ip == listening.ip() && !ip.is_unspecified()
            })
            || config.server.hosts.contains(&host)
            || resource.is_some_and(|resource| resource.host_str() == Some(&host))
    };
    if named.is_empty() || !named.iter().all(is_ours) {
        return Err(Fault::Forbidden
            .because("the Host is not one of this server's; add it to [server] hosts"));
    }

    let Some(origin) = request.headers().get(header::ORIGIN) else { return Ok(None) };
    let text = origin.to_str().unwrap_or_default();
    if config.server.origins.iter().any(|allowed| allowed == text) {
        return Ok(Some(Browser(origin.clone())));
    }
    match text.split_once("://") {
        Some(("http" | "https", authority)) if authority.eq_ignore_ascii_case(named[0]) => Ok(None),
        _ => Err(Fault::Forbidden.because("the Origin is not allowed; add it to [server] origins")),
    }
}

impl Browser {
    /// Answers with the CORS headers that let the page read the response.
    pub async fn serve(self, request: Request, next: Next) -> Response {
        let mut response = if request.method() == Method::OPTIONS {
            let asked = request.headers().get(header::ACCESS_CONTROL_REQUEST_HEADERS).cloned();
            let allowed = asked.map(|asked| [(header::ACCESS_CONTROL_ALLOW_HEADERS, asked)]);
            (StatusCode::NO_CONTENT, allowed, ()).into_response()
        } else {
            next.run(request).await
        };
        let headers = response.headers_mut();
        headers.insert(header::ACCESS_CONTROL_ALLOW_ORIGIN, self.0);
        headers.insert(
            header::ACCESS_CONTROL_EXPOSE_HEADERS,
            HeaderValue::from_static("www-authenticate, retry-after"),
        );
        headers.append(header::VARY, HeaderValue::from_static("origin"));
        response
    }
}
