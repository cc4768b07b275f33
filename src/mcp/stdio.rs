//! MCP over stdin and stdout.

use std::io;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use anyhow::Result;
use rmcp::ServiceExt;
use rmcp::service::ServerInitializeError;
use tokio::io::{AsyncRead, ReadBuf};
use tokio_util::sync::CancellationToken;

use super::{Handler, client};
use crate::service::{Caller, Service};

/// How long calls in flight may go on once the client has left.
const GRACE: Duration = Duration::from_secs(3);

/// Returns when stdin closes or the client is gone, whatever the background threads are doing.
pub fn serve_stdio(service: Arc<Service>, caller: Caller) -> Result<()> {
    let handler = Handler { service, identified: Arc::new(caller) };
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .max_blocking_threads(64)
        .build()?;
    let served = runtime.block_on(async {
        let (input, output) = rmcp::transport::io::stdio_pipes();
        let closed = CancellationToken::new();
        let serving = async {
            match handler.serve((Watched { input, closed: closed.clone() }, output)).await {
                Ok(running) => Ok(running.waiting().await.map(drop)?),
                Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
                Err(error) => Err(error.into()),
            }
        };
        let abandoned = async {
            closed.run_until_cancelled(client::gone()).await;
            tokio::time::sleep(GRACE).await;
        };
        tokio::select! {
            served = serving => served,
            () = abandoned => Ok(()),
        }
    });
    runtime.shutdown_background();
    served
}

/// An input that tells of its end.
struct Watched<R> {
    input: R,
    closed: CancellationToken,
}

impl<R: AsyncRead + Unpin> AsyncRead for Watched<R> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let room = buffer.remaining();
        let read = ready!(Pin::new(&mut self.input).poll_read(context, buffer));
        if room > 0 && buffer.remaining() == room {
            self.closed.cancel();
        }
        Poll::Ready(read)
    }
}
