//! The nodes that a walk holds on to, in one sorted list.

use super::best::Scored;

/// The nearest `width` wanted nodes, and the others that are nearer than the last of those.
pub(crate) struct Beam {
    /// Best first.
    places: Vec<Place>,
    width: usize,
    wanted: usize,
    /// The walk has gone on from all before this one.
    next: usize,
}

/// A cosine that has given its last two bits to the marks, and a node.
#[derive(Clone, Copy)]
struct Place(i64);

/// So many times its width make a list slow to keep.
const SWAMPED: usize = 16;

const IS_WANTED: i64 = 1 << 32;
const IS_TAKEN: i64 = 2 << 32;

impl Place {
    #[inline]
    fn scored(self) -> Scored {
        Scored(self.0 & !(IS_WANTED | IS_TAKEN))
    }
}

impl Beam {
    pub fn new(width: usize) -> Self {
        Self { places: Vec::with_capacity(width + 1), width, wanted: 0, next: 0 }
    }

    /// Whether it has mostly met nodes that are not wanted.
    pub fn is_swamped(&self) -> bool {
        self.places.len() > SWAMPED * self.width.max(64)
    }

    /// The nodes that the walk is likely to go on from soon.
    #[inline]
    pub fn upcoming(&self) -> impl Iterator<Item = u32> {
        let open = self.places.iter().skip(self.next).filter(|it| it.0 & IS_TAKEN == 0);
        open.map(|place| place.scored().row())
    }

    /// No node gets in with less.
    #[inline]
    pub fn floor(&self) -> f32 {
        self.bar().map_or(f32::MIN, Scored::cosine)
    }

    #[inline]
    fn bar(&self) -> Option<Scored> {
        self.places.last().filter(|_| self.wanted == self.width).map(|last| last.scored())
    }

    #[inline]
    pub fn offer(&mut self, scored: Scored, is_wanted: impl Fn(u32) -> bool) {
        let scored = Place(scored.0).scored();
        if self.bar().is_some_and(|bar| scored < bar) {
            return;
        }
        let (at, is_wanted) =
            (self.places.partition_point(|place| place.scored() > scored), is_wanted(scored.row()));
        self.places.insert(at, Place(scored.0 | (IS_WANTED * i64::from(is_wanted))));
        (self.wanted, self.next) = (self.wanted + usize::from(is_wanted), self.next.min(at));
        while let Some(last) = self.places.last().filter(|_| self.wanted >= self.width) {
            match last.0 & IS_WANTED {
                0 => {}
                _ if self.wanted > self.width => self.wanted -= 1,
                _ => break,
            }
            self.places.pop();
        }
    }

    /// The nearest node that the walk has not gone on from.
    #[inline]
    pub fn take_next(&mut self) -> Option<u32> {
        self.next += self.places.get(self.next..)?.iter().position(|it| it.0 & IS_TAKEN == 0)?;
        self.places[self.next].0 |= IS_TAKEN;
        Some(self.places[self.next].scored().row())
    }

    /// Best first, with cosines that may be a little too low.
    pub fn into_wanted(self) -> Vec<Scored> {
        self.places.into_iter().filter(|it| it.0 & IS_WANTED != 0).map(Place::scored).collect()
    }
}
