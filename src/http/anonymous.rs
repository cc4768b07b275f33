//! Rations the audit lines of callers who were not identified, who could otherwise fill the log's disk.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use serde_json::json;
use winze_base::lock;

use crate::bucket::Bucket;
use crate::reply::Fault;
use crate::service::{Call, Caller, Service};

const BURST: f64 = 200.0;
/// After the burst, each such period has one of their lines, and one that counts the rest.
pub const PERIOD: Duration = Duration::from_secs(10);

pub struct Ration {
    lines: Mutex<Bucket>,
    left_out: AtomicU64,
}

impl Default for Ration {
    fn default() -> Self {
        let lines = Bucket::full(BURST, PERIOD.as_secs_f64().recip());
        Self { lines: lines.into(), left_out: 0.into() }
    }
}

impl Ration {
    /// Whether one more refusal gets a line. If not, it is counted.
    pub fn take(&self) -> bool {
        let taken = lock(&self.lines).take(Instant::now());
        self.left_out.fetch_add((!taken).into(), Relaxed);
        taken
    }

    /// Writes how many refusals got no line since the last such count, if any did.
    pub async fn account(&self, service: &Arc<Service>) {
        let left_out = self.left_out.swap(0, Relaxed);
        if left_out == 0 {
            return;
        }
        let written = service.run(move |service, _| {
            let arguments = &json!({ "left_out": left_out });
            let call = Call { caller: &Caller::Unknown, tool: "audit", arguments };
            Ok(service.refuse(call, Fault::RateLimited.because("")).fault == Fault::RateLimited)
        });
        if !written.await.unwrap_or(false) {
            self.left_out.fetch_add(left_out, Relaxed);
        }
    }
}
