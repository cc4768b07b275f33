//! Picks the units that are worth a closer look.

const CANDIDATES: usize = 80;
/// So many of the best files each have their best unit among them, whatever it is worth.
const SURE_FILES: usize = 20;
const MOST_OF_A_FILE: usize = 14;

/// One file's units.
pub(super) struct Offer<I> {
    /// What each gains by its file.
    pub of_file: f32,
    /// None is worth more by itself.
    pub bound: f32,
    /// What each is worth by itself.
    pub units: I,
}

/// The best units, best first, each by its file's place among `files` and its own in the file.
pub(super) fn shortlist(
    files: impl Iterator<Item = Offer<impl Iterator<Item = f32>>>,
) -> Vec<(usize, usize)> {
    // Each stands by whether it is sure of a place, and then by its worth.
    let mut list: Vec<((bool, f32), (usize, usize))> = Vec::new();
    for (place, Offer { of_file, bound, units }) in files.enumerate() {
        let is_sure = place < SURE_FILES;
        if list.get(CANDIDATES - 1).is_some_and(|(last, _)| *last >= (is_sure, bound + of_file)) {
            continue;
        }
        let units = units.zip(0..).filter(|&(worth, unit)| worth > 0.0 || unit == 0);
        let mut units = Vec::from_iter(units);
        let best_first =
            |a: &(f32, usize), b: &(f32, usize)| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1));
        if units.len() > MOST_OF_A_FILE {
            units.select_nth_unstable_by(MOST_OF_A_FILE, best_first);
            units.truncate(MOST_OF_A_FILE);
        }
        units.sort_unstable_by(best_first);
        for (rank, &(worth, unit)) in units.iter().enumerate() {
            let standing = (is_sure && rank == 0, worth + of_file);
            let before = list.partition_point(|(other, _)| *other >= standing);
            list.insert(before, (standing, (place, unit)));
            list.truncate(CANDIDATES);
        }
    }
    list.into_iter().map(|(_, unit)| unit).collect()
}

#[cfg(test)]
mod tests {
    use std::cmp::Reverse;

    use super::*;

    #[test]
    fn passing_over_hopeless_files_gives_what_sorting_every_unit_does() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..200 {
            let (count, most) = (rng.usize(..120), rng.usize(1..40));
            let file =
                |_| (rng.u8(..20), Vec::from_iter((0..rng.usize(..most)).map(|_| rng.u8(..9))));
            let files = Vec::from_iter((0..count).map(file));
            let mut all = Vec::new();
            for (place, (of_file, worths)) in files.iter().enumerate() {
                let mut units =
                    Vec::from_iter((0..worths.len()).filter(|&at| at == 0 || worths[at] > 0));
                units.sort_by_key(|&at| Reverse(worths[at]));
                for (rank, &at) in units.iter().enumerate().take(MOST_OF_A_FILE) {
                    all.push((
                        Reverse((rank == 0 && place < SURE_FILES, of_file + worths[at])),
                        (place, at),
                    ));
                }
            }
            all.sort_by_key(|&(standing, _)| standing);
            let offers = files.iter().map(|(of_file, worths)| Offer {
                of_file: f32::from(*of_file),
                bound: worths.iter().copied().max().unwrap_or(0).into(),
                units: worths.iter().copied().map(f32::from),
            });
            assert!(shortlist(offers).into_iter().eq(all.iter().take(CANDIDATES).map(|it| it.1)));
        }
    }
}
