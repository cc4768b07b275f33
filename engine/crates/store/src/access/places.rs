//! The places of a commit. Besides the paths that it touches, they are the names that those paths
//! were given later, and one note for the indexer. No file's path starts or ends with `/`, so that marks
//! the note and the former names.

use roaring::RoaringBitmap;
use winze_base::Result;

use crate::segment::{Collection, Segment};

/// Starts the place that is a note, and decides nothing.
pub const NOTE: &str = "/";

/// The place of a commit whose paths may have been renamed to anything. No rule opens it.
pub const UNKNOWN: &str = "/?";

/// The place of a path that is known to have been renamed since.
pub fn former(path: &str) -> String {
    format!("{path}/")
}

/// The path that a place stands for.
pub fn path_of(place: &str) -> &str {
    place.strip_suffix('/').unwrap_or(place)
}

/// What patterns are matched against for a place of `segment`. Among files, a last `/` marks a folder
/// that was left out, and it stays so that the rules for what is inside apply.
pub(super) fn path_in<'p>(segment: &Segment, place: &'p str) -> &'p str {
    match segment.collection() {
        Collection::Files => place,
        Collection::Commits => path_of(place),
    }
}

/// The places of `segment` that are paths.
pub(super) fn paths(segment: &Segment) -> Result<RoaringBitmap> {
    let mut places = RoaringBitmap::new();
    places.insert_range(0..segment.place_count()?);
    if segment.collection() == Collection::Commits {
        places.remove_range(segment.places_starting_with(NOTE)?);
    }
    Ok(places)
}
