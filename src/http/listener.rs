//! Accepts connections, and serves each until it is idle, is displaced, or the server stops.

use std::io;
use std::net::SocketAddr;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum_server::accept::Accept;
use axum_server::tls_rustls::RustlsAcceptor;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioExecutor, TokioIo};
use hyper_util::server::conn::auto::Builder;
use hyper_util::service::TowerToHyperService;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio_util::sync::CancellationToken;

use super::connections::{Connection, Connections, Place};
use crate::unix::{self, process};

const MOST_CONNECTIONS: u64 = 4096;
/// With the next, this bounds the memory that one connection can hold.
const MOST_STREAMS: u32 = 32;
const LONGEST_HEADERS: usize = 64 << 10;
/// How long a closing connection has to take its last response.
const LINGER: Duration = Duration::from_secs(2);

pub struct Listener {
    pub tls: Option<RustlsAcceptor>,
    pub router: Router,
    pub stopping: CancellationToken,
}

pub fn bind(address: SocketAddr) -> io::Result<TcpListener> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    socket.set_reuseaddr(true)?;
    socket.bind(address)?;
    // Behind a short queue, a burst of strangers would make the system drop a caller's first packet.
    socket.listen(MOST_CONNECTIONS as u32)
}

impl Listener {
    /// Returns once the server is stopping, and every connection has ended.
    pub async fn serve(self, socket: TcpListener) {
        // The other half of the descriptors is for indexes, the configuration and the audit log.
        let most = (process::most_open_files() / 2).clamp(1, MOST_CONNECTIONS);
        let (listener, connections) = (Arc::new(self), Connections::new(most as u32));
        let accepting = async {
            loop {
                match socket.accept().await {
                    Ok((stream, peer)) => {
                        let place = connections.enter(peer.ip()).await;
                        tokio::spawn(listener.clone().attend(stream, place));
                    }
                    Err(error) => {
                        if unix::is_out_of_descriptors(&error) {
                            connections.displace();
                        }
                        tokio::time::sleep(Duration::from_millis(5)).await;
                    }
                }
            }
        };
        listener.stopping.run_until_cancelled(accepting).await;
        drop(socket);
        connections.all_closed().await;
    }

    async fn attend(self: Arc<Self>, stream: TcpStream, place: Place) {
        let connection = &place.connection;
        let _ = stream.set_nodelay(true);
        let attending = async {
            let Some(tls) = &self.tls else { return self.converse(stream, connection).await };
            let shaken = tokio::select! {
                shaken = tls.accept(stream, ()) => shaken,
                () = self.time_to_close(connection) => return,
            };
            if let Ok((stream, _)) = shaken {
                self.converse(stream, connection).await;
            }
        };
        connection.displaced.run_until_cancelled(attending).await;
    }

    async fn converse(
        &self,
        stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
        connection: &Connection,
    ) {
        let router = TowerToHyperService::new(self.router.clone());
        let service = service_fn(|mut request: hyper::Request<_>| {
            let busy = connection.request();
            request.extensions_mut().insert(connection.clone());
            let response = router.call(request);
            async move { (response.await, busy).0 }
        });
        let mut http = Builder::new(TokioExecutor::new());
        http.http1().max_buf_size(LONGEST_HEADERS);
        http.http2().max_concurrent_streams(MOST_STREAMS);
        let mut serving = pin!(http.serve_connection(TokioIo::new(stream), service));
        tokio::select! {
            _ = &mut serving => return,
            () = self.time_to_close(connection) => serving.as_mut().graceful_shutdown(),
        }
        tokio::select! {
            _ = serving => {}
            () = connection.idle(LINGER) => {}
        }
    }

    async fn time_to_close(&self, connection: &Connection) {
        self.stopping.run_until_cancelled(connection.idle(Duration::MAX)).await;
    }
}
