//! Counts the lines that match a regex which has no needle to skip to.
//!
//! An automaton's next step waits for its last, so one alone leaves a processor mostly idle. This runs
//! over several stretches of a block at once, by a table in which a line feed only starts over.

use std::collections::HashMap;

use regex_automata::hybrid::dfa::DFA;
use regex_automata::nfa::thompson::{self, WhichCaptures};
use regex_automata::util::start;
use regex_syntax::hir::Hir;

const STREAMS: usize = 6;
/// The table then takes a megabyte.
const MOST_STATES: usize = 2048;
const MOST_COMPILED_BYTES: usize = 1 << 20;

/// The start of a line.
const START: u16 = 0;
/// The same, after one that matched. It is the only odd state, so a sum of lowest bits counts lines.
const COUNTED: u16 = 1;
/// Within a line that has matched.
const MATCHED: u16 = 2;
/// After a byte that the automaton cannot judge: a carriage return, or one beyond ASCII near a `\b`.
const LOST: u16 = 4;

pub(crate) struct LineCounter {
    /// By state and byte, the next state.
    next: Box<[[u16; 256]; MOST_STATES]>,
}

impl LineCounter {
    /// `None` if the regex has too many states. `hir` must not be able to match a line end.
    pub fn new(hir: &Hir) -> Option<Self> {
        let limits = thompson::Config::new().nfa_size_limit(Some(MOST_COMPILED_BYTES)).utf8(false);
        let mut compiler = thompson::Compiler::new();
        let nfa =
            compiler.configure(limits.which_captures(WhichCaptures::None)).build_from_hir(hir);
        let config = DFA::config().unicode_word_boundary(true).minimum_cache_clear_count(Some(0));
        let dfa = DFA::builder().configure(config).build_from_nfa(nfa.ok()?).ok()?;
        let cache = &mut dfa.create_cache();
        let first = dfa.start_state(cache, &start::Config::new().look_behind(Some(b'\n'))).ok()?;

        let mut next = vec![[0; 256]; MOST_STATES];
        let (mut numbers, mut waiting) = (HashMap::from([(first, START)]), vec![(first, START)]);
        while let Some((state, number)) = waiting.pop() {
            for byte in 0..=u8::MAX {
                // A match shows one byte late.
                let after = dfa.next_state(cache, state, byte).ok()?;
                let unused = LOST + 2 * numbers.len() as u16;
                next.get_mut(usize::from(number))?[usize::from(byte)] = match byte {
                    _ if byte == b'\r' || after.is_quit() => LOST,
                    b'\n' if after.is_match() => COUNTED,
                    b'\n' => START,
                    _ if after.is_match() => MATCHED,
                    _ => *numbers.entry(after).or_insert_with(|| {
                        waiting.push((after, unused));
                        unused
                    }),
                };
            }
        }
        next[usize::from(COUNTED)] = next[usize::from(START)];
        next[usize::from(MATCHED)] = [MATCHED; 256];
        next[usize::from(MATCHED)][usize::from(b'\n')] = COUNTED;
        next[usize::from(LOST)] = [LOST; 256];
        Some(Self { next: next.into_boxed_slice().try_into().ok()? })
    }

    /// `None` for a text that it cannot judge.
    pub fn count(&self, text: &[u8]) -> Option<u64> {
        let step = |state: &mut usize, byte: u8| {
            *state = self.next[*state % MOST_STATES][usize::from(byte)].into();
            *state as u64 & 1
        };
        let mut rest = text;
        let streams: [&[u8]; STREAMS] = std::array::from_fn(|number| {
            let share = rest.len() / (STREAMS - number);
            let end = memchr::memchr(b'\n', &rest[share..]).map_or(rest.len(), |at| share + at + 1);
            rest.split_off(..end).unwrap_or_default()
        });
        let shortest = streams.iter().map(|stream| stream.len()).min().unwrap_or(0);
        let (mut states, mut count) = ([START.into(); STREAMS], 0);
        let together = streams.map(|stream| &stream[..shortest]);
        for at in 0..shortest {
            for (state, stream) in states.iter_mut().zip(together) {
                count += step(state, stream[at]);
            }
        }
        for (state, stream) in states.iter_mut().zip(streams) {
            let last_feed = stream.last().filter(|&&last| last != b'\n').map(|_| b'\n');
            for byte in stream[shortest..].iter().copied().chain(last_feed) {
                count += step(state, byte);
            }
        }
        (!states.contains(&LOST.into())).then_some(count)
    }
}
