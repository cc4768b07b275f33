//! The places of a commit. Besides the paths that it touches, they are the names that those paths
//! were given later, and one note for the indexer. No path starts or ends with `/`, so that marks
//! the note and the former names.

use roaring::RoaringBitmap;

use crate::Result;
use crate::segment::Segment;

/// Starts the place that is a note, and decides nothing.
pub(crate) const NOTE: &str = "/";

/// The place of a commit whose paths may have been renamed to anything. No rule opens it.
pub(crate) const UNKNOWN: &str = "/?";

/// The place of a path that is known to have been renamed since.
pub(crate) fn former(path: &str) -> String {
    format!("{path}/")
}

/// The path that a place stands for.
pub(crate) fn path_of(place: &str) -> &str {
    place.strip_suffix('/').unwrap_or(place)
}

/// The places of `segment` that are paths.
pub(super) fn paths(segment: &Segment) -> Result<RoaringBitmap> {
    let mut places = RoaringBitmap::new();
    places.insert_range(0..segment.place_count()?);
    places.remove_range(segment.places_starting_with(NOTE)?);
    Ok(places)
}

/// The entries that have one of `places`.
pub(super) fn owners(segment: &Segment, places: RoaringBitmap) -> Result<RoaringBitmap> {
    match segment.is_history() {
        true => places.iter().map(|number| Ok(segment.place(number)?.1.0)).collect(),
        false => Ok(places),
    }
}
