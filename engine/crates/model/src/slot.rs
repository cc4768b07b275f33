//! A value that is loaded once, on a thread of its own, and whose failure expires.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use winze_base::{Budget, Error, Result, lock};

/// How soon a waiter notices that it was cancelled.
const TICK: Duration = Duration::from_millis(50);

type Load<T> = Arc<dyn Fn() -> Result<Arc<T>, String> + Send + Sync>;

/// Dropping it waits for a load that has begun.
pub(crate) struct Slot<T: ?Sized> {
    load: Load<T>,
    retry_after: Duration,
    state: Arc<(Mutex<State<T>>, Condvar)>,
    loader: Mutex<Option<JoinHandle<()>>>,
}

struct State<T: ?Sized> {
    /// How the last attempt ended, and when.
    outcome: Option<(Result<Arc<T>, String>, Instant)>,
    is_loading: bool,
}

impl<T: ?Sized + Send + Sync + 'static> Slot<T> {
    pub fn new(
        retry_after: Duration,
        load: impl Fn() -> Result<Arc<T>, String> + Send + Sync + 'static,
    ) -> Self {
        let state = Mutex::new(State { outcome: None, is_loading: false });
        let state = Arc::new((state, Condvar::new()));
        Self { load: Arc::new(load), retry_after, state, loader: Mutex::default() }
    }

    /// A slot that has its value already.
    pub fn filled(value: Arc<T>) -> Self {
        let slot = Self::new(Duration::MAX, || Err(String::new()));
        lock(&slot.state.0).outcome = Some((Ok(value), Instant::now()));
        slot
    }

    /// How the last attempt ended. It never waits for a load.
    pub fn peek(&self) -> Option<Result<Arc<T>>> {
        lock(&self.state.0)
            .outcome
            .as_ref()
            .map(|(outcome, _)| outcome.clone().map_err(Error::Model))
    }

    /// Starts a load, unless one has succeeded, is running or has just failed.
    pub fn start(&self) {
        let mut state = lock(&self.state.0);
        let stands = |(outcome, at): &(Result<_, _>, Instant)| {
            outcome.is_ok() || at.elapsed() < self.retry_after
        };
        if state.is_loading || state.outcome.as_ref().is_some_and(stands) {
            return;
        }
        state.is_loading = true;
        let (load, shared) = (self.load.clone(), self.state.clone());
        *lock(&self.loader) = Some(std::thread::spawn(move || {
            let outcome = catch_unwind(AssertUnwindSafe(&*load))
                .unwrap_or_else(|panic| Err(Error::from_panic(&*panic).to_string()));
            let outcome = Some((outcome, Instant::now()));
            *lock(&shared.0) = State { outcome, is_loading: false };
            shared.1.notify_all();
        }));
    }

    /// The value, or `None` if `budget` ends first. The load then goes on.
    pub fn get(&self, budget: &Budget) -> Option<Result<Arc<T>>> {
        self.start();
        let mut state = lock(&self.state.0);
        while state.is_loading {
            if !budget.may_wait() {
                return None;
            }
            state =
                self.state.1.wait_timeout(state, TICK).unwrap_or_else(PoisonError::into_inner).0;
        }
        drop(state);
        self.peek()
    }
}

impl<T: ?Sized> Drop for Slot<T> {
    fn drop(&mut self) {
        drop(lock(&self.loader).take().map(JoinHandle::join));
    }
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc::{Sender, channel};

    use super::*;

    /// A slot each of whose loads waits to be sent its outcome.
    fn slot(retry_after: Duration) -> (Slot<u8>, Sender<Result<u8, String>>) {
        let (send, outcomes) = channel::<Result<u8, String>>();
        let outcomes = Mutex::new(outcomes);
        (
            Slot::new(retry_after, move || {
                lock(&outcomes).recv().expect("an outcome").map(Arc::new)
            }),
            send,
        )
    }

    fn gets(retry_after: Duration) -> [Result<u8, String>; 3] {
        let (slot, send) = slot(retry_after);
        [Err("offline".into()), Ok(1), Ok(2)].into_iter().for_each(|next| send.send(next).unwrap());
        let get = |()| slot.get(&Budget::unlimited()).unwrap();
        [(); 3].map(get).map(|got| got.map(|value| *value).map_err(|error| error.to_string()))
    }

    #[test]
    fn a_failure_is_remembered_until_it_expires_and_a_success_for_good() {
        assert_eq!(gets(Duration::MAX), [(); 3].map(|()| Err("offline".into())));
        assert_eq!(gets(Duration::ZERO), [Err("offline".into()), Ok(1), Ok(1)]);
    }

    #[test]
    fn a_wait_ends_with_its_budget_while_the_load_goes_on() {
        let (slot, send) = slot(Duration::MAX);
        assert!(slot.get(&Budget::within(Duration::ZERO)).is_none() && slot.peek().is_none());
        send.send(Ok(7)).unwrap();
        assert_eq!(*slot.get(&Budget::unlimited()).unwrap().unwrap(), 7);
    }

    #[test]
    fn a_panic_is_a_failure() {
        let (slot, _) = slot(Duration::MAX);
        let error = slot.get(&Budget::unlimited()).unwrap().unwrap_err();
        assert!(error.to_string().contains("an outcome"), "{error}");
    }
}
