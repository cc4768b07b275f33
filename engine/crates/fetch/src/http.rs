//! HTTP clients that trust the system's certificates and obey the proxy variables.

use std::io::{self, Read};

use reqwest::blocking::{Client, ClientBuilder, Response};
use reqwest::{NoProxy, Proxy, redirect};
use winze_base::{Error, Result};

use crate::{Variables, environment, first_set};

const PROXY_SCHEMES: [&str; 6] = ["http", "https", "socks4", "socks4a", "socks5", "socks5h"];

/// For a URL that is HTTPS, or else on loopback. Plain HTTP must not leave the machine, so it takes
/// no proxy and no redirect.
pub fn private_client(url: &str) -> Result<ClientBuilder> {
    match reqwest::Url::parse(url).is_ok_and(|url| url.scheme() == "http") {
        // The system's certificates take time to read, and a container may have none.
        true => Ok(direct_client().redirect(redirect::Policy::none()).tls_certs_only([])),
        false => Ok(Proxies::of(&environment).client()?.https_only(true)),
    }
}

fn direct_client() -> ClientBuilder {
    let client = Client::builder().user_agent(concat!("winze/", env!("CARGO_PKG_VERSION")));
    client.no_proxy().http1_only().referer(false)
}

/// The proxy variables. reqwest can read them itself, but then it passes over one that it cannot
/// use, and connects directly.
pub(crate) struct Proxies {
    /// For HTTPS, for HTTP and for the rest, each with its variable's name.
    urls: [Option<(&'static str, String)>; 3],
    exceptions: Option<NoProxy>,
}

impl Proxies {
    pub fn of(variables: Variables<'_>) -> Self {
        let names = [
            ["HTTPS_PROXY", "https_proxy"],
            ["HTTP_PROXY", "http_proxy"],
            ["ALL_PROXY", "all_proxy"],
        ];
        let exceptions = first_set(variables, &["NO_PROXY", "no_proxy"]);
        Self {
            urls: names.map(|names| first_set(variables, &names)),
            exceptions: exceptions.and_then(|(_, hosts)| NoProxy::from_string(&hosts)),
        }
    }

    pub fn client(&self) -> Result<ClientBuilder> {
        let kinds: [fn(String) -> reqwest::Result<Proxy>; 3] =
            [Proxy::https, Proxy::http, Proxy::all];
        let mut client = direct_client();
        for (set, kind) in self.urls.iter().zip(kinds) {
            let Some((name, url)) = set else { continue };
            let scheme = url.split_once("://").map_or("http", |(scheme, _)| scheme);
            let is_known = PROXY_SCHEMES.iter().any(|known| known.eq_ignore_ascii_case(scheme));
            // The value is not shown, since it may hold a password.
            let proxy = kind(url.clone()).ok().filter(|_| is_known).ok_or_else(|| {
                let schemes = PROXY_SCHEMES.join(", ");
                Error::Invalid(format!(
                    "{name} is not a proxy's URL, whose scheme is one of {schemes}"
                ))
            })?;
            client = client.proxy(proxy.no_proxy(self.exceptions.clone()));
        }
        Ok(client)
    }
}

/// The body, or [`io::ErrorKind::FileTooLarge`] if it has more than `longest` bytes.
pub fn body(response: Response, longest: u64) -> io::Result<Vec<u8>> {
    let mut body = Vec::new();
    response.take(longest.saturating_add(1)).read_to_end(&mut body)?;
    if body.len() as u64 > longest {
        let why = format!("the answer has more than {longest} bytes");
        return Err(io::Error::new(io::ErrorKind::FileTooLarge, why));
    }
    Ok(body)
}

/// An error with its causes. reqwest's own words say little more than that a request failed.
pub fn explain(error: &dyn std::error::Error) -> String {
    let causes = std::iter::successors(Some(error), |error| error.source());
    let mut causes: Vec<_> = causes.map(ToString::to_string).collect();
    causes.dedup();
    causes.join(": ")
}
