//! Why a call has no reply.

use std::fmt;

use crate::visible::Shown;

/// An error that the caller may see.
#[derive(Clone, Debug)]
pub struct Failure {
    pub fault: Fault,
    pub message: Shown,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    Invalid,
    /// Missing or forbidden.
    NotFound,
    Unauthenticated,
    /// A wrong `Host` or `Origin`, or a sound token that signing in again would not mend.
    Forbidden,
    /// A sound token that lacks a scope.
    InsufficientScope,
    TooLarge,
    /// This caller is over its own limits.
    RateLimited,
    /// The server as a whole is.
    Overloaded,
    Cancelled,
    Unavailable,
}

impl Fault {
    /// The `outcome` of its line in the audit log.
    pub fn name(self) -> &'static str {
        match self {
            Self::Invalid => "invalid",
            Self::NotFound => "not_found",
            Self::Unauthenticated => "unauthenticated",
            Self::Forbidden => "forbidden",
            Self::InsufficientScope => "insufficient_scope",
            Self::TooLarge => "too_large",
            Self::RateLimited => "rate_limited",
            Self::Overloaded => "overloaded",
            Self::Cancelled => "cancelled",
            Self::Unavailable => "unavailable",
        }
    }

    pub fn because(self, message: impl fmt::Display) -> Failure {
        Failure { fault: self, message: Shown::message(&message.to_string()) }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.message.fmt(f)
    }
}

impl std::error::Error for Failure {}
