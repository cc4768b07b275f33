//! Who may read what. This is the only module that can make an [`Allowed`] set, and nothing is
//! scored, counted or read without one.

mod allowed;
mod pattern;
mod policy;

pub use allowed::{Allowed, Narrowing};
pub use pattern::PathPattern;
pub(crate) use policy::GrantKey;
pub use policy::{Grant, Policy, Principal, Rule};
