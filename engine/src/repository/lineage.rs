//! Follows the paths of a commit through later renames, so that the rules of what they became apply.

use std::collections::BTreeSet;

use foldhash::{HashMap, HashSet};
use roaring::RoaringBitmap;
use winze_base::{Error, Result};
use winze_source::{Link, Move, folders};
use winze_store::access::places::{NOTE, former, path_of};

/// The renames in a stretch of history. Commits are numbered by their place in it, and what is not
/// yet committed comes after all of them.
pub(super) struct Lineage {
    by_source: HashMap<String, Vec<(usize, Move)>>,
    /// For each commit, those that rename among itself and its ancestors. A path that it touches is
    /// past these: the name has been used again. All others apply, even from another branch.
    past: Vec<RoaringBitmap>,
}

impl Lineage {
    pub fn new(links: &[Link], moves: Vec<(usize, Move)>) -> Self {
        let renaming: RoaringBitmap = moves.iter().map(|(commit, _)| *commit as u32).collect();
        let numbers: HashMap<_, _> = links.iter().map(|link| &link.id).zip(0..).collect();
        let mut past: Vec<Option<RoaringBitmap>> = vec![None; links.len()];
        // Git lists by date, so a parent can come before its child.
        let mut stack: Vec<_> = (0..links.len()).collect();
        while let Some(&commit) = stack.last() {
            let parents = links[commit].parents.iter().filter_map(|id| numbers.get(id).copied());
            if let Some(parent) = parents.clone().find(|&parent: &usize| past[parent].is_none()) {
                stack.push(parent);
                continue;
            }
            let own = Some(commit as u32).filter(|&own| renaming.contains(own));
            let inherited = parents.flat_map(|parent| &past[parent]);
            past[commit] = Some(inherited.fold(RoaringBitmap::from_iter(own), |all, it| all | it));
            stack.pop();
        }
        let mut by_source = HashMap::<_, Vec<_>>::default();
        for (commit, step) in moves {
            by_source.entry(step.from.clone()).or_default().push((commit, step));
        }
        Self { by_source, past: past.into_iter().flatten().collect() }
    }

    /// The files and folders that were ever renamed.
    pub fn sources(&self) -> impl Iterator<Item = &str> {
        self.by_source.keys().map(String::as_str)
    }

    /// The places of the commit that touches `paths` and makes `moves`: those paths, a note of the
    /// moves, and the later names.
    pub fn places(&self, commit: usize, paths: &[String], moves: &[Move]) -> Vec<String> {
        let sure = moves.iter().filter(|step| step.is_sure);
        let left: HashSet<_> = sure.map(|step| &step.from).collect();
        let (mut places, mut later) = (Vec::new(), BTreeSet::new());
        let (mut queue, mut seen) = (Vec::new(), HashSet::default());
        for path in paths {
            let is_former = self.follow(path, commit, &mut queue) || left.contains(path);
            places.push(if is_former { former(path) } else { path.clone() });
        }
        while let Some((path, since)) = queue.pop() {
            if seen.insert((path.clone(), since)) {
                let is_former = self.follow(&path, since, &mut queue);
                later.insert(if is_former { former(&path) } else { path });
            }
        }
        if !moves.is_empty() || !later.is_empty() {
            places.push(format!("{NOTE}{}", serde_json::to_string(moves).expect("plain data")));
        }
        places.extend(later);
        places
    }

    /// The other names that the file at `path` has had since `commit`.
    pub fn later_names(&self, commit: usize, path: &str) -> BTreeSet<String> {
        let places = self.places(commit, &[path.to_owned()], &[]);
        let later = places.iter().skip(2).map(|place| path_of(place));
        later.filter(|name| *name != path).map(Into::into).collect()
    }

    /// Queues the next names of what `path` was at the commit `since`. Returns whether one is sure.
    fn follow(&self, path: &str, since: usize, queue: &mut Vec<(String, usize)>) -> bool {
        let (mut is_sure, mut settled) = (false, Vec::new());
        for source in [path].into_iter().chain(folders(path).map(|it| &path[..=it.len()])) {
            let known = settled.len();
            for (commit, step) in self.by_source.get(source).into_iter().flatten() {
                let applies = match self.past.get(since) {
                    Some(past) => !past.contains(*commit as u32),
                    None => *commit > since,
                };
                // What a commit says of a file outranks what it says of the folders above.
                if applies && !settled[..known].contains(commit) {
                    settled.push(*commit);
                    queue.push(([&step.to, &path[source.len()..]].concat(), *commit));
                    is_sure |= step.is_sure;
                }
            }
        }
        is_sure
    }
}

/// The paths and the moves that [`Lineage::places`] was given.
pub(super) fn take_apart(places: &[String]) -> Result<(Vec<String>, Vec<Move>)> {
    let own = places.iter().take_while(|place| !place.starts_with(NOTE));
    let paths: Vec<_> = own.map(|place| path_of(place).to_owned()).collect();
    let moves = places.get(paths.len()).map_or("[]", |note| &note[NOTE.len()..]);
    let moves = serde_json::from_str(moves).map_err(|why| Error::corrupt(why.to_string()))?;
    Ok((paths, moves))
}
