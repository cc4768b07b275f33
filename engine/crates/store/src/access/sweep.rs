//! Matches globs against many paths in order. Neighbours share most of their bytes, so an automaton
//! takes each path up where it parts from the one before.

use globset::Glob;
use regex_automata::hybrid::LazyStateID;
use regex_automata::hybrid::dfa::{Cache, DFA};
use regex_automata::nfa::thompson;
use regex_automata::util::{start, syntax};
use regex_automata::{Anchored, MatchKind};

/// The automaton of some globs, unless it would be too large.
pub(super) fn automaton(globs: &[Glob]) -> Option<DFA> {
    // A full cache is an error, since clearing it would spoil the states that a sweep holds.
    let config = DFA::config().match_kind(MatchKind::All).minimum_cache_clear_count(Some(0));
    let mut builder = DFA::builder();
    builder.configure(config).syntax(syntax::Config::new().utf8(false).dot_matches_new_line(true));
    builder.thompson(thompson::Config::new().utf8(false));
    builder.build_many(&Vec::from_iter(globs.iter().map(Glob::regex))).ok()
}

pub(super) struct Sweep<'a> {
    automaton: &'a DFA,
    cache: Cache,
    last: &'a [u8],
    /// The state before each byte of `last`, and after it.
    states: Vec<LazyStateID>,
}

impl<'a> Sweep<'a> {
    pub fn new(automaton: &'a DFA) -> Option<Self> {
        let mut cache = automaton.create_cache();
        let start =
            automaton.start_state(&mut cache, &start::Config::new().anchored(Anchored::Yes));
        Some(Self { automaton, cache, last: &[], states: vec![start.ok()?] })
    }

    /// `None` if the automaton has run out of room.
    #[inline]
    pub fn matches(&mut self, path: &'a [u8]) -> Option<bool> {
        let shared = shared_start(self.last, path).min(self.states.len() - 1);
        self.last = path;
        self.states.truncate(shared + 1);
        let mut state = self.states[shared];
        for &byte in &path[shared..] {
            state = self.automaton.next_state(&mut self.cache, state, byte).ok()?;
            self.states.push(state);
        }
        Some(self.automaton.next_eoi_state(&mut self.cache, state).ok()?.is_match())
    }
}

/// How many bytes both start with, less up to seven.
#[inline]
fn shared_start(a: &[u8], b: &[u8]) -> usize {
    let words = a.as_chunks::<8>().0.iter().zip(b.as_chunks::<8>().0);
    8 * words.take_while(|(a, b)| a == b).count()
}
