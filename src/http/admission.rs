//! Shares the server between callers.
//!
//! A call first takes one of its caller's few slots, and only then queues for one of the server's.
//! However many calls a caller sends, only those few stand in anyone else's way.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::timeout_at;
use winze_base::lock;

use crate::bucket::Bucket;
use crate::config::Limits;
use crate::reply::{Failure, Fault};
use crate::service::Caller;

/// How long a call may wait for its turn.
pub const LONGEST_WAIT: Duration = Duration::from_secs(1);
/// How many of one caller's calls may wait. Agents send several at once.
const MOST_WAITING: usize = 32;

#[derive(Default)]
pub struct Admission(Mutex<Option<Lanes>>);

struct Lanes {
    limits: Limits,
    slots: Arc<Semaphore>,
    lanes: HashMap<(Option<String>, String), Lane>,
    /// Idle lanes are dropped when there are this many.
    sweep_at: usize,
}

struct Lane {
    rate: Bucket,
    /// Each call that waits or runs holds one reference.
    slots: Arc<Semaphore>,
}

/// A place in a caller's own queue.
pub struct Place {
    own: Arc<Semaphore>,
    shared: Arc<Semaphore>,
}

/// The right to run.
pub struct Slot {
    _permits: [OwnedSemaphorePermit; 2],
}

impl Admission {
    pub fn join(&self, caller: &Caller, limits: Limits) -> Result<Place, Failure> {
        let now = Instant::now();
        let mut lanes = lock(&self.0);
        lanes.take_if(|lanes| lanes.limits != limits);
        let Lanes { slots, lanes, sweep_at, .. } = lanes.get_or_insert_with(|| Lanes {
            limits,
            slots: Arc::new(Semaphore::new(limits.concurrent.get() as usize)),
            lanes: HashMap::new(),
            sweep_at: 0,
        });
        if lanes.len() >= *sweep_at {
            lanes.retain(|_, lane| Arc::strong_count(&lane.slots) > 1 || !lane.rate.is_full(now));
            *sweep_at = 2 * lanes.len() + 64;
        }

        let key = match caller {
            Caller::User(name) => (None, name.clone()),
            Caller::Subject { name, tenant, .. } => (Some(tenant.clone()), name.clone()),
            Caller::Owner | Caller::Unknown => (None, String::new()),
        };
        let (rate, at_once) =
            (limits.requests_per_second.get(), limits.concurrent_per_caller.get() as usize);
        let lane = lanes.entry(key).or_insert_with(|| Lane {
            rate: Bucket::full(limits.burst.get().into(), rate.into()),
            slots: Arc::new(Semaphore::new(at_once)),
        });
        if Arc::strong_count(&lane.slots) > at_once + MOST_WAITING {
            return Err(too_many_at_once());
        }
        if !lane.rate.take(now) {
            return Err(Fault::RateLimited
                .because(format_args!("you are over the limit of {rate} requests a second")));
        }
        Ok(Place { own: lane.slots.clone(), shared: slots.clone() })
    }

    /// How many calls hold a slot.
    pub fn running(&self) -> usize {
        let lanes = lock(&self.0);
        lanes.as_ref().map_or(0, |lanes| {
            lanes.limits.concurrent.get() as usize - lanes.slots.available_permits()
        })
    }
}

impl Place {
    pub async fn wait(self) -> Result<Slot, Failure> {
        let end = tokio::time::Instant::now() + LONGEST_WAIT;
        let Ok(Ok(own)) = timeout_at(end, self.own.acquire_owned()).await else {
            return Err(too_many_at_once());
        };
        let Ok(Ok(shared)) = timeout_at(end, self.shared.acquire_owned()).await else {
            return Err(Fault::Overloaded.because("the server is busy; try again shortly"));
        };
        Ok(Slot { _permits: [own, shared] })
    }
}

fn too_many_at_once() -> Failure {
    Fault::RateLimited.because("you have too many calls in flight; wait for them to end")
}

#[cfg(test)]
mod tests {
    use std::num::NonZeroU32;

    use super::*;

    #[tokio::test]
    async fn a_caller_who_floods_is_refused_and_others_still_run() {
        let number = |number| NonZeroU32::new(number).unwrap();
        let limits =
            Limits { concurrent: number(2), concurrent_per_caller: number(1), ..Limits::default() };
        let admission = Admission::default();
        let join = |name: &str| admission.join(&Caller::User(name.into()), limits);

        let _heavy = join("heavy").unwrap().wait().await.unwrap();
        let mut waiting: Vec<_> = (0..MOST_WAITING).map(|_| join("heavy").unwrap()).collect();
        assert_eq!(join("heavy").err().unwrap().fault, Fault::RateLimited);
        let _light = join("light").unwrap().wait().await.unwrap();
        assert_eq!(admission.running(), 2);

        let (own, shared) = tokio::join!(waiting.remove(0).wait(), join("third").unwrap().wait());
        assert_eq!(
            [own, shared].map(|turn| turn.err().unwrap().fault),
            [Fault::RateLimited, Fault::Overloaded]
        );
    }
}
