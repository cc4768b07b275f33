//! Asks the client where its projects are, for a server that was started outside any.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::Duration;

use rmcp::{Peer, RoleServer};
use tokio::sync::Mutex;
use url::Url;

use crate::service::Service;

const PATIENCE: Duration = Duration::from_secs(5);

#[derive(Default)]
pub struct Roots {
    are_known: AtomicBool,
    /// Calls wait here while the client is being asked.
    asking: Mutex<()>,
}

impl Roots {
    pub fn have_changed(&self) {
        self.are_known.store(false, SeqCst);
    }

    /// Has `service` serve them, if it needs them and the client offers them.
    pub async fn learn(&self, service: &Arc<Service>, client: &Peer<RoleServer>) {
        let are_offered = || client.peer_info().is_some_and(|it| it.capabilities.roots.is_some());
        if !service.takes_roots() || !are_offered() {
            return;
        }
        let _turn = self.asking.lock().await;
        if self.are_known.swap(true, SeqCst) {
            return;
        }
        #[expect(deprecated, reason = "clients of 2025-11-25 have no other way to say it")]
        let folders: Vec<_> = match tokio::time::timeout(PATIENCE, client.list_roots()).await {
            Ok(Ok(listed)) => listed
                .roots
                .iter()
                .filter_map(|it| Url::parse(&it.uri).ok()?.to_file_path().ok())
                .collect(),
            _ => return tracing::warn!("the client offers roots, but did not list them"),
        };
        if let Ok(Err(error)) =
            service.run(move |service, _| Ok(service.serve_roots(&folders))).await
        {
            tracing::error!("the client's roots cannot be served: {error:#}");
        }
    }
}
