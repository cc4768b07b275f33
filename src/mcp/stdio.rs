//! MCP over stdin and stdout.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use rmcp::ServiceExt;
use rmcp::service::ServerInitializeError;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader};
use tokio_util::sync::CancellationToken;

use super::Handler;
use super::mend::mended;
use crate::service::{Caller, Service};

/// How long calls in flight may go on once the client has left.
const GRACE: Duration = Duration::from_secs(3);

/// A longer line is passed on as it is, in pieces.
const LONGEST_MENDED: u64 = 4 << 20;

/// Returns when stdin closes or the client is gone, whatever the background threads are doing.
pub fn serve_stdio(service: Arc<Service>, caller: Caller) -> Result<()> {
    let handler = Handler { service, identified: Arc::new(caller), roots: Arc::default() };
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .max_blocking_threads(64)
        .build()?;
    let served = runtime.block_on(async {
        let (input, output) = rmcp::transport::io::stdio_pipes();
        let closed = CancellationToken::new();
        let (read_end, write_end) = tokio::io::duplex(1 << 16);
        let at_end = closed.clone().drop_guard();
        tokio::spawn(async move { drop((pass_lines(input, write_end).await, at_end)) });
        let serving = async {
            match handler.serve((read_end, output)).await {
                Ok(running) => Ok(running.waiting().await.map(drop)?),
                Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
                Err(error) => Err(error.into()),
            }
        };
        let abandoned = async {
            closed.run_until_cancelled(crate::unix::client::gone()).await;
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

/// Copies `input` to `output` until it ends, and mends its lines on the way.
async fn pass_lines(
    input: impl AsyncRead + Unpin,
    mut output: impl AsyncWrite + Unpin,
) -> std::io::Result<()> {
    let (mut input, mut line) = (BufReader::new(input), Vec::new());
    while (&mut input).take(LONGEST_MENDED).read_until(b'\n', &mut line).await? > 0 {
        output.write_all(&mended(&line)).await?;
        line.clear();
    }
    Ok(())
}
