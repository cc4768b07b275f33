//! Tests of the engine as a whole, through its public interface. One binary, since linking is slow.

mod access;
mod damage;
mod diffs;
mod documents;
mod faults;
mod faulty;
mod fixture;
mod forget;
mod fresh;
mod gaps;
mod git;
mod history;
mod keeper;
mod layout;
mod literal;
mod model;
mod paging;
mod ranking;
mod references;
mod revisions;
mod seams;
mod sharing;
mod upgrade;
mod vectors;
mod waits;
