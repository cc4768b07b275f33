//! `winze serve`: MCP over Streamable HTTP, `POST /search`, and what operators need beside them.

mod admission;
mod anonymous;
mod connections;
mod gate;
mod listener;
mod metrics;
mod openapi;
mod origin;
mod routes;
mod webhook;

use std::io::{self, Write};
use std::net::{SocketAddr, ToSocketAddrs};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use axum_server::tls_rustls::{RustlsAcceptor, RustlsConfig};
use tokio_util::sync::CancellationToken;

use self::admission::Admission;
use self::anonymous::Ration;
use self::listener::Listener;
use self::metrics::Metrics;
use crate::auth::{Authenticator, token};
use crate::config::Config;
use crate::folders::ensure_outside;
use crate::service::Service;
use crate::unix;

/// What all requests share.
struct Server {
    service: Arc<Service>,
    address: SocketAddr,
    authenticator: Authenticator,
    admission: Admission,
    anonymous: Ration,
    metrics: Metrics,
}

/// Returns after SIGTERM or SIGINT, once the calls in flight have ended.
pub fn serve(service: Arc<Service>, listen: &str) -> Result<()> {
    let catalog = service.last_catalog();
    let config = &catalog.config;
    let address = listen.to_socket_addrs().ok().and_then(|mut addresses| addresses.next());
    let address = address
        .with_context(|| format!("--listen {listen:?} is not an address such as 127.0.0.1:8090"))?;
    ensure!(
        address.ip().is_loopback()
            || config.server.tls_key.is_some()
            || config.server.behind_tls_proxy,
        "{address} is beyond loopback, where tokens and code would travel in the clear; in the \
         configuration's [server], set `tls_certificate` and `tls_key`, or `behind_tls_proxy = true`"
    );
    let owner_token =
        if service.is_configured() { None } else { Some(owner_token(&service, config)?) };

    // Each thread keeps some memory, and a crowd of clients would otherwise start two apiece.
    let threads = 2 * config.limits.concurrent.get().max(16) as usize;
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .max_blocking_threads(threads)
        .enable_all()
        .build()?;
    let tls = runtime.block_on(tls(config))?;
    // Held any longer, the catalog would keep repositories open after a reload has removed them.
    drop(catalog);
    let socket = runtime.block_on(async { listener::bind(address) }).with_context(|| {
        format!("cannot listen on {address}; choose another address with --listen")
    })?;
    let server = Arc::new(Server {
        service,
        address: socket.local_addr()?,
        authenticator: Authenticator::new(owner_token.as_deref()),
        admission: Admission::default(),
        anonymous: Ration::default(),
        metrics: Metrics::default(),
    });
    let url = format!("{}://{}", if tls.is_some() { "https" } else { "http" }, server.address);
    let served = runtime.block_on(async {
        let stopping = CancellationToken::new();
        let stopped = stop_on_signal(&server.service, &stopping)?;
        tracing::info!("listening on {url}");
        if let Some(token) = owner_token {
            let header = format!("Authorization: Bearer {token}");
            writeln!(
                io::stdout(),
                "claude mcp add --transport http winze {url}/mcp --header \"{header}\""
            )?;
        }
        let (tls, router) = (tls.map(RustlsAcceptor::new), routes::router(server.clone()));
        let accountant = server.clone();
        tokio::spawn(async move {
            loop {
                tokio::time::sleep(anonymous::PERIOD).await;
                accountant.anonymous.account(&accountant.service).await;
            }
        });
        let listener = Listener { tls, router, stopping: stopping.clone() };
        tokio::select! {
            _ = tokio::spawn(listener.serve(socket)) => {}
            () = stopped => {}
        }
        server.anonymous.account(&server.service).await;
        Ok(())
    });
    // Calls whose clients left were cancelled, and are about to write their audit lines.
    runtime.shutdown_timeout(Duration::from_secs(2));
    served
}

fn owner_token(service: &Service, config: &Config) -> Result<String> {
    let (folders, repo) =
        (&service.setup.folders, config.repos.first().context("there is no repository")?);
    let path = folders.token(&repo.source);
    ensure_outside(
        &folders.root(repo),
        &path,
        "the server's token",
        "set WINZE_STATE to another folder",
    )?;
    token::kept_at(&path)
}

async fn tls(config: &Config) -> Result<Option<RustlsConfig>> {
    let (Some(certificate), Some(key)) = (&config.server.tls_certificate, &config.server.tls_key)
    else {
        return Ok(None);
    };
    let tls = RustlsConfig::from_pem_file(certificate, key).await;
    tls.map(Some).with_context(|| {
        format!("cannot use {} and {} for TLS", certificate.display(), key.display())
    })
}

/// The first signal cancels `stopping`. The future ends with the second, or when no call can be left.
fn stop_on_signal(
    service: &Service,
    stopping: &CancellationToken,
) -> io::Result<impl Future<Output = ()>> {
    let mut signals = unix::StopSignals::catch()?;
    Ok(async move {
        signals.next().await;
        tracing::info!("stopping once the calls in flight have ended");
        let longest_call = gate::BODY_TIME
            + admission::LONGEST_WAIT
            + service.last_catalog().config.limits.deadline();
        stopping.cancel();
        let _ = tokio::time::timeout(longest_call, signals.next()).await;
    })
}
