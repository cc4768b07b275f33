//! A value that is loaded once, by whoever needs it first, and whose failure expires.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use crate::{Error, Result};

pub(super) struct Slot<T> {
    retry_after: Duration,
    /// Held for a whole load. `state` never is, so that [`Slot::peek`] does not block.
    loading: Mutex<()>,
    state: Mutex<State<T>>,
}

enum State<T> {
    Untried,
    Loaded(Arc<T>),
    Failed { why: String, at: Instant },
}

impl<T> Slot<T> {
    pub fn new(retry_after: Duration) -> Self {
        Self { retry_after, loading: Mutex::new(()), state: Mutex::new(State::Untried) }
    }

    pub fn peek(&self) -> Option<Result<Arc<T>>> {
        match &*lock(&self.state) {
            State::Untried => None,
            State::Loaded(value) => Some(Ok(value.clone())),
            State::Failed { why, .. } => Some(Err(Error::Model(why.clone()))),
        }
    }

    pub fn get_or_load(&self, load: impl FnOnce() -> Result<T, String>) -> Result<Arc<T>> {
        let _loading = lock(&self.loading);
        match &*lock(&self.state) {
            State::Loaded(value) => return Ok(value.clone()),
            State::Failed { why, at } if at.elapsed() < self.retry_after => {
                return Err(Error::Model(why.clone()));
            }
            State::Untried | State::Failed { .. } => {}
        }
        let outcome = load().map(Arc::new);
        *lock(&self.state) = match &outcome {
            Ok(value) => State::Loaded(value.clone()),
            Err(why) => State::Failed { why: why.clone(), at: Instant::now() },
        };
        outcome.map_err(Error::Model)
    }
}

/// For mutexes whose value is whole at every moment, so that a panic leaves nothing to mend.
pub(super) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failure_is_remembered() {
        let slot = Slot::new(Duration::MAX);
        assert!(slot.get_or_load(|| Err("offline".into())).is_err());
        assert_eq!(slot.get_or_load(|| Ok(1)).unwrap_err().to_string(), "offline");
        assert!(matches!(slot.peek(), Some(Err(Error::Model(_)))));
    }

    #[test]
    fn a_failure_expires_and_a_success_does_not() {
        let slot = Slot::new(Duration::ZERO);
        assert!(slot.get_or_load(|| Err("offline".into())).is_err());
        assert_eq!(*slot.get_or_load(|| Ok(1)).unwrap(), 1);
        assert_eq!(*slot.get_or_load(|| Ok(2)).unwrap(), 1);
    }

    #[test]
    fn peeking_does_not_wait_for_a_load() {
        let slot = Slot::new(Duration::ZERO);
        assert!(*slot.get_or_load(|| Ok(slot.peek().is_none())).unwrap());
    }
}
