//! Who may read what. This is the only module that can make an [`Allowed`] set, and nothing is
//! scored, counted or read without one.

mod allowed;
mod compiled;
mod near;
mod pattern;
pub(crate) mod places;
mod policy;
mod rule;
mod verdict;

pub use allowed::{Allowed, Narrowing};
pub use pattern::PathPattern;
pub(crate) use policy::GrantKey;
pub use policy::{Grant, Policy, Principal};
pub use rule::Rule;
pub(crate) use verdict::Files;
pub use verdict::{Coverage, Unmatched, Verdict};
