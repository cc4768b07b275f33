//! What every command is given, and how it ends.

use crate::service::{Call, Caller, Service};

/// How a command ended. The numbers are its exit status.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Exit {
    Success = 0,
    NothingFound = 1,
    Failure = 2,
}

/// The retriever, and who is asking it.
pub struct Shell {
    pub service: Service,
    pub caller: Caller,
}

impl Shell {
    pub fn call<'a, A>(&'a self, tool: &'a str, arguments: &'a A) -> Call<'a, A> {
        Call { caller: &self.caller, tool, arguments }
    }
}
