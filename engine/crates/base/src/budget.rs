//! Deadlines and cancellation.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use crate::{Error, Result};

/// When a piece of work must stop. Clones share one cancellation.
#[derive(Clone, Debug, Default)]
pub struct Budget {
    deadline: Option<Instant>,
    /// When to stop waiting for other processes, even if the work itself may go on.
    patience: Option<Instant>,
    is_background: bool,
    cancelled: Arc<AtomicBool>,
}

impl Budget {
    /// No deadline; it can still be cancelled.
    pub fn unlimited() -> Self {
        Self::default()
    }

    /// A deadline `time` from now.
    pub fn within(time: Duration) -> Self {
        Self { deadline: Instant::now().checked_add(time), ..Self::default() }
    }

    /// The same budget, but ending `time` from now at the latest.
    pub fn at_most(&self, time: Duration) -> Self {
        let deadline = self.deadline.into_iter().chain(Instant::now().checked_add(time)).min();
        Self { deadline, ..self.clone() }
    }

    /// The same budget, but with at most `time` from now for waiting on other processes. Past that,
    /// work that needs their lock fails with [`Error::Busy`].
    pub fn waiting_at_most(&self, time: Duration) -> Self {
        Self { patience: Instant::now().checked_add(time), ..self.clone() }
    }

    /// The same budget with all the time there is. Cancelling either cancels both.
    pub fn without_deadline(&self) -> Self {
        Self { deadline: None, patience: None, ..self.clone() }
    }

    /// For work that nobody waits for, which gives way to queries.
    pub fn background() -> Self {
        Self { is_background: true, ..Self::default() }
    }

    /// Whether nobody waits for the work.
    pub fn is_background(&self) -> bool {
        self.is_background
    }

    /// Whether there is time left to wait for another process.
    pub fn may_wait(&self) -> bool {
        !self.is_spent() && self.patience.is_none_or(|patience| Instant::now() < patience)
    }

    /// Stops the work, from any thread.
    pub fn cancel(&self) {
        self.cancelled.store(true, Relaxed);
    }

    /// Whether the work was cancelled.
    pub fn is_cancelled(&self) -> bool {
        self.cancelled.load(Relaxed)
    }

    /// Whether the work was cancelled or its deadline has passed.
    pub fn is_spent(&self) -> bool {
        self.is_cancelled() || self.deadline.is_some_and(|deadline| Instant::now() >= deadline)
    }

    /// The time until the deadline, if there is one.
    pub fn remaining(&self) -> Option<Duration> {
        self.deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()))
    }

    /// For work that has no use for half a result.
    pub fn check(&self) -> Result<()> {
        if self.is_spent() { Err(Error::Cancelled) } else { Ok(()) }
    }
}
