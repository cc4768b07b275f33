//! Answers queries.

mod request;
mod response;

pub use request::{Budget, Filter, MAX_QUERY_BYTES, Mode, Query};
pub use response::{Excerpt, Hit, Line, Ran, Response, Scores, Strength, Total};
