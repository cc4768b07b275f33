//! How long work is ended early.

use winze_base::{Error, Result};

/// Asked often during long work. It may sleep to let other work pass, and says whether to give up.
pub(crate) type Stop<'a> = &'a (dyn Fn() -> bool + Sync);

pub(crate) fn proceed(stop: Stop<'_>) -> Result<()> {
    if stop() { Err(Error::Cancelled) } else { Ok(()) }
}
