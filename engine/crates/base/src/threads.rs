//! Threads for one piece of work. They are its own rather than a shared pool's, so the system's
//! scheduler shares the cores out, and a small search never queues behind a heavy one.

use std::num::NonZero;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::thread::{ScopedJoinHandle, available_parallelism, scope};

static CORES: LazyLock<usize> = LazyLock::new(|| available_parallelism().map_or(1, NonZero::get));

/// Runs `first` on a new thread and `second` on this one.
pub fn both<A: Send, B>(first: impl FnOnce() -> A + Send, second: impl FnOnce() -> B) -> (A, B) {
    scope(|scope| {
        let (first, second) = (scope.spawn(first), second());
        (join(first), second)
    })
}

/// Runs `work` on this thread, and on others up to `threads` in all or one for each core.
pub fn together<T: Send>(threads: usize, work: impl Fn() -> T + Sync) -> Vec<T> {
    if threads < 2 {
        return vec![work()];
    }
    scope(|scope| {
        let others: Vec<_> = (1..threads.min(*CORES)).map(|_| scope.spawn(&work)).collect();
        [work()].into_iter().chain(others.into_iter().map(join)).collect()
    })
}

/// What `work` makes of each of `items`, in their order, on up to `threads` threads.
pub fn map<I: Sync, T: Send>(items: &[I], threads: usize, work: impl Fn(&I) -> T + Sync) -> Vec<T> {
    let next = AtomicUsize::new(0);
    let take_turns = || {
        let turns = std::iter::repeat_with(|| next.fetch_add(1, Relaxed));
        turns.map_while(|at| Some((at, work(items.get(at)?)))).collect::<Vec<_>>()
    };
    let mut done: Vec<_> =
        together(threads.min(items.len()), take_turns).into_iter().flatten().collect();
    done.sort_unstable_by_key(|&(at, _)| at);
    done.into_iter().map(|(_, made)| made).collect()
}

fn join<T>(thread: ScopedJoinHandle<'_, T>) -> T {
    thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

#[cfg(test)]
mod tests {
    #[test]
    fn results_keep_the_order_of_their_items() {
        let items: Vec<u32> = (0..500).collect();
        for threads in [0, 1, 2, 9] {
            let doubled = super::map(&items, threads, |item| {
                std::thread::yield_now();
                2 * item
            });
            assert!(doubled.into_iter().eq((0..1000).step_by(2)));
        }
    }
}
