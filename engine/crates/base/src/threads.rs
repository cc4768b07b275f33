//! Sharing one piece of work among threads. Each thread has [helpers](crate::crew) of its own rather
//! than a shared pool's, so the system's scheduler shares the cores out, and a small search never
//! queues behind a heavy one. Work that no helper comes for is done by the thread itself.

use std::num::NonZero;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::{LazyLock, Mutex};

pub use crate::crew::{Hold, hold};
use crate::{crew, lock};

/// How many cores this process may use.
pub fn cores() -> usize {
    static CORES: LazyLock<usize> =
        LazyLock::new(|| std::thread::available_parallelism().map_or(1, NonZero::get));
    *CORES
}

/// The cores that fall to each piece of work that is being shared now. Steps that wait for each other
/// all the time should use no more threads, or they wait for one that is not running.
pub fn fair_share() -> usize {
    (cores() / crew::crews_at_work().max(1)).max(1)
}

/// Runs `second` on this thread, and `first` beside or after it.
pub fn both<A: Send, B>(first: impl FnOnce() -> A + Send, second: impl FnOnce() -> B) -> (A, B) {
    let first = Mutex::new(Some(first));
    let run_first = || {
        let first = lock(&first).take();
        first.map(|first| first())
    };
    let (second, helped) = with_help(1, run_first, second);
    let first = helped.into_iter().flatten().next().or_else(run_first);
    (first.expect("one thread has taken it"), second)
}

/// Runs `work` on this thread, and on others up to `threads` in all or one for each core. Any one run
/// must be able to do all of it.
pub fn together<T: Send>(threads: usize, work: impl Fn() -> T + Sync) -> Vec<T> {
    let (own, mut all) = with_help(threads.saturating_sub(1), &work, &work);
    all.insert(0, own);
    all
}

/// What `work` makes of each of `items`, in their order, on up to `threads` threads.
pub fn map<I, T: Send>(
    items: impl IntoIterator<Item = I, IntoIter: ExactSizeIterator + Send>,
    threads: usize,
    work: impl Fn(I) -> T + Sync,
) -> Vec<T> {
    let items = items.into_iter();
    let threads = threads.min(items.len());
    if threads < 2 {
        return items.map(work).collect();
    }
    let items = Mutex::new(items.enumerate());
    let take_turns = || {
        let turns = std::iter::from_fn(|| lock(&items).next());
        turns.map(|(at, item)| (at, work(item))).collect::<Vec<_>>()
    };
    let mut done: Vec<_> = together(threads, take_turns).into_iter().flatten().collect();
    done.sort_unstable_by_key(|&(at, _)| at);
    done.into_iter().map(|(_, made)| made).collect()
}

/// What `own` gives, and what `help` gave on each helper that came. A helper's panic goes on here.
fn with_help<H: Send, T>(
    helpers: usize,
    help: impl Fn() -> H + Sync,
    own: impl FnOnce() -> T,
) -> (T, Vec<H>) {
    if helpers == 0 {
        return (own(), Vec::new());
    }
    let helped = Mutex::new(Vec::new());
    let help = || {
        let outcome = catch_unwind(AssertUnwindSafe(&help));
        lock(&helped).push(outcome);
    };
    let own = crew::share(helpers, cores() - 1, &help, own);
    let helped = std::mem::take(&mut *lock(&helped)).into_iter();
    (own, helped.map(|outcome| outcome.unwrap_or_else(|panic| resume_unwind(panic))).collect())
}

#[cfg(test)]
mod tests {
    use std::sync::Barrier;
    use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
    use std::time::Duration;

    use super::*;

    #[test]
    fn results_keep_the_order_of_their_items() {
        for threads in [0, 1, 2, 9] {
            let doubled = map(0..500, threads, |item| {
                std::thread::yield_now();
                2 * item
            });
            assert!(doubled.into_iter().eq((0..1000).step_by(2)));
        }
    }

    #[test]
    fn nested_work_gives_what_one_thread_does() {
        fn sum(values: &[u64], rng: &mut fastrand::Rng) -> u64 {
            if values.len() < 4 {
                // Some pauses outlast a helper.
                std::thread::sleep(Duration::from_micros(rng.u64(..12).saturating_sub(9) * 400));
                return values.iter().sum();
            }
            let (left, right) = values.split_at(rng.usize(1..values.len()));
            let parts = Vec::from_iter(left.chunks(5).map(|part| (part, rng.fork())));
            let left = || map(parts, 3, |(part, mut rng)| sum(&part[1..], &mut rng) + part[0]);
            let (left, right) = both(left, || sum(right, rng));
            left.iter().sum::<u64>() + right
        }
        let values = Vec::from_iter(0..200);
        for seed in 0..10 {
            assert_eq!(sum(&values, &mut fastrand::Rng::with_seed(seed)), 19_900);
        }
    }

    #[test]
    fn a_panic_on_either_side_arrives_once_the_other_side_is_done() {
        for helper_panics in [true, false] {
            let (started, done) = (Barrier::new(2), AtomicUsize::new(0));
            let side = |panics: bool| {
                if cores() > 1 {
                    started.wait();
                }
                assert!(!panics, "on purpose");
                std::thread::sleep(Duration::from_millis(20));
                done.fetch_add(1, SeqCst);
            };
            let work = AssertUnwindSafe(|| both(|| side(helper_panics), || side(!helper_panics)));
            assert_eq!(catch_unwind(work).unwrap_err().downcast_ref(), Some(&"on purpose"));
            assert_eq!(done.into_inner(), usize::from(helper_panics || cores() > 1));
        }
    }
}
