//! A few threads that take turns at the recurring tasks of any number of repositories.

use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use winze_base::lock;

/// Runs tasks in the order in which they fall due. Dropping it joins its threads.
pub(super) struct Lane {
    shared: Arc<Shared>,
    threads: Vec<JoinHandle<()>>,
}

/// Names a task. It can be copied freely, and does nothing once the task is removed.
#[derive(Clone)]
pub(super) struct Task {
    shared: Arc<Shared>,
    id: u64,
}

type Work = Arc<dyn Fn() + Send + Sync>;

#[derive(Default)]
struct Shared {
    board: Mutex<Board>,
    queued: Condvar,
    finished: Condvar,
}

#[derive(Default)]
struct Board {
    slots: HashMap<u64, Slot>,
    /// The tasks that are due at some time, and are not running now.
    queue: BTreeSet<(Instant, u64)>,
    next_id: u64,
    is_closed: bool,
}

#[derive(Default)]
struct Slot {
    work: Option<Work>,
    due: Option<Instant>,
    is_running: bool,
}

impl Lane {
    pub fn new(name: &str, threads: usize) -> Self {
        let shared = Arc::<Shared>::default();
        let spawn = |_| {
            let (shared, thread) = (shared.clone(), std::thread::Builder::new().name(name.into()));
            thread.spawn(move || shared.serve()).expect("the system allows another thread")
        };
        Self { threads: (0..threads).map(spawn).collect(), shared }
    }

    /// A task that has no work yet, so that its work can refer to it.
    pub fn task(&self) -> Task {
        let mut board = self.shared.board();
        board.next_id += 1;
        let id = board.next_id;
        board.slots.insert(id, Slot::default());
        Task { shared: self.shared.clone(), id }
    }
}

impl Drop for Lane {
    fn drop(&mut self) {
        self.shared.board().is_closed = true;
        self.shared.queued.notify_all();
        self.threads.drain(..).for_each(|thread| drop(thread.join()));
    }
}

impl Task {
    /// `work` must not panic.
    pub fn assign(&self, work: impl Fn() + Send + Sync + 'static) {
        if let Some(slot) = self.shared.board().slots.get_mut(&self.id) {
            slot.work = Some(Arc::new(work));
        }
    }

    /// Has it run once more, after `delay` at the latest. It never runs twice at a time.
    pub fn run_in(&self, delay: Duration) {
        let (due, board) = (Instant::now() + delay, &mut *self.shared.board());
        let Some(slot) = board.slots.get_mut(&self.id) else { return };
        if slot.due.is_some_and(|earlier| earlier <= due) {
            return;
        }
        if let Some(later) = slot.due.replace(due) {
            board.queue.remove(&(later, self.id));
        }
        if !slot.is_running {
            board.queue.insert((due, self.id));
            self.shared.queued.notify_all();
        }
    }

    pub fn run(&self) {
        self.run_in(Duration::ZERO);
    }

    /// Waits for a run that has begun, and prevents any other.
    pub fn remove(&self) {
        let mut board = self.shared.board();
        let _work = board.slots.get_mut(&self.id).and_then(|slot| slot.work.take());
        let is_running =
            |board: &mut Board| board.slots.get(&self.id).is_some_and(|slot| slot.is_running);
        let waited = self.shared.finished.wait_while(board, is_running);
        let mut board = waited.unwrap_or_else(PoisonError::into_inner);
        if let Some(due) = board.slots.remove(&self.id).and_then(|slot| slot.due) {
            board.queue.remove(&(due, self.id));
        }
    }
}

impl Shared {
    fn board(&self) -> MutexGuard<'_, Board> {
        lock(&self.board)
    }

    fn serve(&self) {
        while let Some((id, work)) = self.next() {
            work.into_iter().for_each(|work| work());
            let board = &mut *self.board();
            if let Some(slot) = board.slots.get_mut(&id) {
                slot.is_running = false;
                board.queue.extend(slot.due.map(|due| (due, id)));
            }
            self.queued.notify_all();
            self.finished.notify_all();
        }
    }

    fn next(&self) -> Option<(u64, Option<Work>)> {
        let mut board = self.board();
        while !board.is_closed {
            let first = board.queue.first().copied();
            let wait = first.map_or(Duration::MAX, |(due, _)| due.duration_since(Instant::now()));
            if let Some((due, id)) = first.filter(|_| wait.is_zero()) {
                board.queue.remove(&(due, id));
                let slot = board.slots.get_mut(&id).expect("a queued task has a slot");
                (slot.due, slot.is_running) = (None, true);
                return Some((id, slot.work.clone()));
            }
            board = self.queued.wait_timeout(board, wait).unwrap_or_else(PoisonError::into_inner).0;
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc::{channel, sync_channel};

    use super::*;

    #[test]
    fn tasks_run_as_they_fall_due_and_requests_during_a_run_make_one_more() {
        let lane = Lane::new("test", 1);
        let (ran, runs) = channel();
        let (release, released) = sync_channel::<()>(0);
        let released = Mutex::new(released);
        let [slow, quick, never] = [(); 3].map(|()| lane.task());
        for (task, name) in [(&quick, "quick"), (&never, "never")] {
            let ran = ran.clone();
            task.assign(move || ran.send(name).unwrap());
        }
        slow.assign(move || {
            ran.send("slow").unwrap();
            released.lock().unwrap().recv().unwrap();
        });
        never.run_in(Duration::from_secs(3600));
        quick.run_in(Duration::from_secs(3600));
        slow.run();
        assert_eq!(runs.recv(), Ok("slow"));
        quick.run();
        (0..5).for_each(|_| slow.run());
        (0..2).for_each(|_| release.send(()).unwrap());
        [slow, quick, never].iter().for_each(Task::remove);
        assert_eq!(runs.iter().collect::<Vec<_>>(), ["quick", "slow"]);
    }
}
