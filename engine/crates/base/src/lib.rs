//! What every part of winze shares: the [`Error`], the [`Budget`] that ends a piece of work, and
//! the use of the processor.

#[deny(missing_docs)]
mod budget;
pub mod cpu;
mod crew;
#[deny(missing_docs)]
mod error;
pub mod threads;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use budget::Budget;
pub use error::{Error, Result};

/// For mutexes whose value is whole at every moment, so that a panic leaves nothing to mend.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
