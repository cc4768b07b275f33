//! Who may read what. This is the only module that can make an [`Allowed`] set, and nothing is
//! scored, counted or read without one.

mod allowed;
mod compiled;
#[deny(missing_docs)]
mod grant;
pub mod labels;
mod narrowing;
mod near;
mod pattern;
pub mod places;
#[deny(missing_docs)]
mod policy;
#[deny(missing_docs)]
mod principal;
#[deny(missing_docs)]
mod rule;
mod sweep;
#[deny(missing_docs)]
mod verdict;

pub use allowed::Allowed;
pub use grant::Grant;
pub(crate) use grant::GrantKey;
pub use narrowing::Narrowing;
pub use pattern::PathPattern;
pub use policy::Policy;
pub use principal::Principal;
pub use rule::Rule;
pub(crate) use verdict::Files;
pub use verdict::{Coverage, Unmatched, Verdict};
