//! The threads that help one thread with its work.
//!
//! A search has many short steps that can be shared. Starting or waking a thread for each would take
//! as long as the step, so while its crew is [held](hold), a helper watches for the next one for a
//! moment before it ends.
#![allow(unsafe_code)]

use std::cell::OnceCell;
use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, RwLock};
use std::time::{Duration, Instant};

use crate::lock;

/// How long a thread watches for something before it ends or sleeps.
const PATIENCE: Duration = Duration::from_micros(500);

/// How many crews of this process are held.
static AT_WORK: AtomicUsize = AtomicUsize::new(0);

thread_local! {
    /// The one that this thread leads, or helps in.
    static CREW: OnceCell<Arc<Crew>> = const { OnceCell::new() };
}

/// A helper holds this for reading while it works. It is empty once the work is withdrawn.
type Job = RwLock<Option<&'static (dyn Fn() + Sync)>>;

#[derive(Default)]
struct Crew {
    state: Mutex<State>,
    /// Whether there are any tickets, for a look without the lock.
    has_tickets: AtomicBool,
    holds: AtomicUsize,
}

#[derive(Default)]
struct State {
    /// Each asks one helper to join in a job.
    tickets: VecDeque<Arc<Job>>,
    helpers: usize,
    /// Those of them that have a job.
    busy: usize,
}

/// While it lasts, helpers that run out of work wait a moment for more.
pub struct Hold(Arc<Crew>);

/// Keeps this thread's helpers between the steps of one piece of work.
pub fn hold() -> Hold {
    let crew = CREW.with(|crew| crew.get_or_init(Arc::default).clone());
    if crew.holds.fetch_add(1, Relaxed) == 0 {
        AT_WORK.fetch_add(1, Relaxed);
    }
    Hold(crew)
}

impl Drop for Hold {
    fn drop(&mut self) {
        if self.0.holds.fetch_sub(1, Relaxed) == 1 {
            AT_WORK.fetch_sub(1, Relaxed);
        }
    }
}

pub(crate) fn crews_at_work() -> usize {
    AT_WORK.load(Relaxed)
}

/// Runs `own`, and meanwhile `help` on up to `wanted` other threads, as far as any come in time. It
/// returns when all are done. The calling thread never has more than `most` helpers.
pub(crate) fn share<T>(
    wanted: usize,
    most: usize,
    help: &(dyn Fn() + Sync),
    own: impl FnOnce() -> T,
) -> T {
    // SAFETY: only the lifetime changes. The reference is used only under the job's read lock, and
    // `Offer` takes it out under the write lock before this function returns or unwinds.
    let help =
        unsafe { std::mem::transmute::<&(dyn Fn() + Sync), &'static (dyn Fn() + Sync)>(help) };
    let offer = Offer { held: hold(), job: Arc::new(RwLock::new(Some(help))) };
    let crew = &offer.held.0;
    let missing = crew.change(|state| {
        state.tickets.extend(std::iter::repeat_n(&offer.job, wanted.min(most)).cloned());
        let missing = (state.busy + state.tickets.len()).min(most).saturating_sub(state.helpers);
        state.helpers += missing;
        missing
    });
    for _ in 0..missing {
        let joined = crew.clone();
        if std::thread::Builder::new().spawn(move || joined.serve()).is_err() {
            crew.change(|state| state.helpers -= 1);
        }
    }
    own()
}

/// Withdraws a job when it is dropped, and waits for those who have joined in.
struct Offer {
    held: Hold,
    job: Arc<Job>,
}

impl Drop for Offer {
    fn drop(&mut self) {
        self.held.0.change(|state| state.tickets.retain(|job| !Arc::ptr_eq(job, &self.job)));
        let job = watch(|| self.job.try_write().ok());
        *job.unwrap_or_else(|| self.job.write().unwrap_or_else(|it| it.into_inner())) = None;
    }
}

impl Crew {
    fn change<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        let mut state = lock(&self.state);
        let outcome = change(&mut state);
        self.has_tickets.store(!state.tickets.is_empty(), Relaxed);
        outcome
    }

    fn serve(self: Arc<Self>) {
        CREW.with(|crew| drop(crew.set(self.clone())));
        loop {
            let is_wanted = watch(|| match self.has_tickets.load(Relaxed) {
                true => Some(true),
                false => (self.holds.load(Relaxed) == 0).then_some(false),
            });
            let may_end = is_wanted != Some(true);
            let job = self.change(|state| {
                let job = state.tickets.pop_front();
                state.busy += usize::from(job.is_some());
                state.helpers -= usize::from(job.is_none() && may_end);
                job
            });
            match job {
                Some(job) => {
                    let work = job.read();
                    work.iter().for_each(|work| work.iter().for_each(|work| work()));
                    // It counts as free by the time that its leader goes on.
                    self.change(|state| state.busy -= 1);
                }
                None if may_end => return,
                None => {}
            }
        }
    }
}

/// What `look` finds within [`PATIENCE`]. Any other thread that wants the core gets it.
fn watch<T>(look: impl Fn() -> Option<T>) -> Option<T> {
    let mut start = None;
    loop {
        for _ in 0..64 {
            match look() {
                None => std::hint::spin_loop(),
                found => return found,
            }
        }
        if start.get_or_insert_with(Instant::now).elapsed() > PATIENCE {
            return None;
        }
        std::thread::yield_now();
    }
}
