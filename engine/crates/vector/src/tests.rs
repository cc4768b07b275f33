use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use fastrand::Rng;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use winze_base::Error;
use winze_storage::{Container, ContainerWriter, Layout, Mask, Region};

use super::Strategy;
use super::rows::USUAL_DIMENSION;
use super::selection::{Selection, fewest_allowed};
use super::*;

pub(crate) fn cases(cases: u32) -> ProptestConfig {
    let rng_seed = RngSeed::Fixed(7);
    ProptestConfig { cases, rng_seed, failure_persistence: None, ..ProptestConfig::default() }
}

type Vectors = BTreeMap<u32, Quantized>;

/// Makes vectors shaped like embeddings: a common direction, overlapping topics and noise.
struct World {
    rng: Rng,
    common: Vec<f32>,
    topics: Vec<Vec<f32>>,
}

impl World {
    fn new(seed: u64, dimension: usize) -> Self {
        let mut rng = Rng::with_seed(seed);
        let mut direction = || (0..dimension).map(|_| rng.f32() - 0.5).collect::<Vec<_>>();
        let (common, topics) = (direction(), (0..100).map(|_| direction()).collect());
        Self { rng, common, topics }
    }

    fn near(&mut self, topic: usize, common: f32) -> Vec<f32> {
        let [second, third] = [(); 2].map(|()| &self.topics[self.rng.usize(..100)]);
        let topics = |i: usize| self.topics[topic][i] + 0.7 * second[i] + 0.5 * third[i];
        (0..self.common.len())
            .map(|i| common * self.common[i] + topics(i) + 0.6 * (self.rng.f32() - 0.5))
            .collect()
    }

    /// Queries share less of the common direction, and so lie off the data.
    fn probe(&mut self) -> Probe {
        let topic = self.rng.usize(..100);
        Probe::new(&self.near(topic, 0.3))
    }

    /// Ids have gaps, and runs of them share a topic, as a folder's do. Some vectors repeat.
    fn vectors(&mut self, count: usize) -> Vectors {
        let (mut id, mut all) = (0, Vec::<(u32, Quantized)>::new());
        for i in 0..count {
            id += if self.rng.usize(..20) == 0 { self.rng.u32(2..40) } else { 1 };
            let vector = match self.rng.usize(..10) {
                0 if i > 0 => all[self.rng.usize(..i.min(30))].1.clone(),
                _ => Quantized::new(&self.near(i * 100 / count, 0.8)),
            };
            all.push((id, vector));
        }
        all.into_iter().collect()
    }

    fn mask(&mut self, bound: u32) -> Mask {
        let longest = [1, 8, 200, bound][self.rng.usize(..4)];
        let ranges = (0..self.rng.usize(..40)).map(|_| {
            let start = self.rng.u32(..bound);
            start..start + self.rng.u32(..=longest)
        });
        Mask::from_ranges(bound, ranges)
    }
}

fn writer(dimension: usize, vectors: &Vectors) -> VectorWriter {
    let mut writer = VectorWriter::new(dimension).graph_from(0);
    vectors.iter().for_each(|(&id, vector)| writer.push(id, &vector.codes, vector.scale));
    writer
}

fn build(dimension: usize, vectors: &Vectors) -> Vec<u8> {
    writer(dimension, vectors).finish(None, &|| false).unwrap()
}

fn open(blob: &[u8]) -> VectorIndex<'_> {
    VectorIndex::open(Region::plain(blob)).unwrap()
}

fn bound(vectors: &Vectors) -> u32 {
    vectors.keys().next_back().map_or(1, |id| id + 1)
}

/// Recall@10 of `strategy`, or of the planner's choice. A tie with the tenth counts as found.
fn recall(
    index: &VectorIndex<'_>,
    strategy: Option<Strategy>,
    probes: &[Probe],
    allowed: &Mask,
) -> f32 {
    let strategy = strategy.unwrap_or_else(|| index.strategy(10, allowed).unwrap());
    let (mut hits, mut total) = (0, 0);
    for probe in probes {
        let truth = index.exact(probe, 10, allowed).unwrap();
        let found = index.search_with(strategy, probe, 10, allowed).unwrap();
        assert_eq!(found.len(), truth.len());
        hits += found.iter().filter(|hit| hit.1 >= truth[truth.len() - 1].1).count();
        total += truth.len();
    }
    hits as f32 / total as f32
}

proptest! {
    #![proptest_config(cases(48))]

    #[test]
    fn quantizing_keeps_the_direction(vector in prop::collection::vec(-1e3f32..1e3, 1..500)) {
        let Quantized { codes, scale } = Quantized::new(&vector);
        let length = vector.iter().map(|x| x * x).sum::<f32>().sqrt();
        let values = codes.iter().map(|&code| f32::from(code) * scale);
        prop_assert!((values.clone().map(|x| x * x).sum::<f32>() - 1.0).abs() < 1e-4);
        prop_assert!(values.zip(&vector).map(|(x, y)| x * y / length).sum::<f32>() > 0.9999);
    }

    #[test]
    fn selection_equals_a_test_of_each_id(seed: u64, count in 0..3000usize) {
        let mut world = World::new(seed, 1);
        let ids: Vec<u32> = world.vectors(count).into_keys().collect();
        for _ in 0..10 {
            let bound = world.rng.u32(1..8000);
            let allowed = world.mask(bound);
            let rows = (0..count as u32).filter(|&row| allowed.contains(ids[row as usize]));
            let (rows, selection) = (rows.collect::<Vec<_>>(), Selection::new(&ids, &allowed));
            prop_assert!(fewest_allowed(&ids, &allowed) <= rows.len());
            prop_assert_eq!((selection.count, selection.rows()), (rows.len(), rows));
        }
    }

    #[test]
    fn results_are_allowed_full_and_exactly_scored(
        seed: u64,
        dimension in prop_oneof![1..4usize, 4..100usize, 129..140usize],
        count in prop_oneof![0..4usize, 4..400usize],
    ) {
        let mut world = World::new(seed, dimension);
        let vectors = world.vectors(count);
        let blob = build(dimension, &vectors);
        let index = open(&blob);
        index.check().unwrap();
        for (row, (id, vector)) in vectors.iter().enumerate() {
            prop_assert_eq!(index.ids().unwrap()[row], *id);
            prop_assert_eq!(index.row(row).unwrap(), (&vector.codes[..], vector.scale));
        }
        for k in [0, 1, 10, 100, usize::MAX] {
            let (probe, allowed) = (world.probe(), world.mask(bound(&vectors)));
            let truth = index.exact(&probe, k, &allowed).unwrap();
            let mut cosines = BTreeMap::new();
            index.scores(&probe, &[0..9, 9..u32::MAX], |_, id, cosine| _ = cosines.insert(id, cosine)).unwrap();
            let search = |strategy| index.search_with(strategy, &probe, k, &allowed).unwrap();
            prop_assert_eq!(&search(Strategy::Exact), &truth);
            let planned = index.search(&probe, k, &allowed).unwrap();
            for found in [planned, search(Strategy::Sketch { margin: 0.0 }), search(Strategy::Coarse), search(Strategy::Graph { beam: 1 })] {
                prop_assert_eq!(found.len(), truth.len());
                prop_assert!(found.is_sorted_by(|a, b| (a.1, b.0) > (b.1, a.0)));
                prop_assert!(found.iter().all(|&(id, x)| allowed.contains(id) && cosines[&id] == x));
            }
        }
    }
}

#[test]
fn vectors_without_a_direction_score_zero() {
    let vectors = [[0.0, 0.0], [f32::NAN, f32::INFINITY], [f32::MIN_POSITIVE / 4.0, 0.0]];
    let blob = build(2, &(0..).zip(vectors.map(|vector| Quantized::new(&vector))).collect());
    let index = open(&blob);
    index.check().unwrap();
    for strategy in [Strategy::Exact, Strategy::SKETCH, Strategy::graph(3, 3)] {
        let search =
            |query| index.search_with(strategy, &Probe::new(query), 3, &Mask::full(3)).unwrap();
        assert_eq!(search(&[f32::MAX, 0.0]), [(2, 1.0), (0, 0.0), (1, 0.0)]);
        assert_eq!(search(&[0.0, 0.0]), [(0, 0.0), (1, 0.0), (2, 0.0)]);
    }
}

#[test]
fn scores_visit_each_range() {
    let blob = build(1, &[2, 3, 7, 9].map(|id| (id, Quantized::new(&[-1.0]))).into());
    let mut seen = Vec::new();
    let visit = |range, id, cosine| seen.push((range, id, cosine));
    open(&blob).scores(&Probe::new(&[1.0]), &[4..7, 3..9, 0..3], visit).unwrap();
    assert_eq!(seen, [(1, 3, -1.0), (1, 7, -1.0), (2, 2, -1.0)]);
}

#[test]
fn misuse_is_an_error() {
    for (id, codes, scale) in [(5, &[1, 0][..], 1.0), (6, &[1], 1.0), (6, &[1, 0], f32::NAN)] {
        let mut writer = VectorWriter::new(2);
        writer.push(5, &[0, 1], 1.0);
        writer.push(id, codes, scale);
        assert!(matches!(writer.finish(None, &|| false), Err(Error::Invalid(_))));
    }
    let too_wide = VectorWriter::new(MAX_DIMENSION + 1).finish(None, &|| false);
    assert!(matches!(too_wide, Err(Error::Invalid(_))));
    let blob = build(2, &World::new(1, 2).vectors(3));
    let found = open(&blob).search(&Probe::new(&[1.0]), 1, &Mask::full(9));
    assert!(matches!(found, Err(Error::Invalid(_))));
}

#[test]
fn recall_holds_for_every_plan_and_folder_size() {
    let mut world = World::new(2, 96);
    let vectors = world.vectors(5000);
    let blob = build(96, &vectors);
    let (index, bound) = (open(&blob), bound(&vectors));
    let probes: Vec<Probe> = (0..60).map(|_| world.probe()).collect();
    for part in [1000, 100, 10, 2, 1] {
        let start = world.rng.u32(..=bound - bound / part);
        let allowed = Mask::from_ranges(bound, std::iter::once(start..start + bound / part));
        for strategy in [None, Some(Strategy::SKETCH), Some(Strategy::graph(10, 5000))] {
            let recall = recall(&index, strategy, &probes, &allowed);
            assert!(recall >= 0.95, "{strategy:?} has recall {recall} on 1/{part}");
        }
    }
    // A strategy that fell back to an exact scan would pass the above.
    for weak in [Strategy::Sketch { margin: 0.0 }, Strategy::Graph { beam: 10 }] {
        assert!((0.5..0.995).contains(&recall(&index, Some(weak), &probes, &Mask::full(bound))));
    }
}

#[test]
fn a_walk_by_coarse_codes_finds_what_one_by_whole_codes_does_even_in_a_crowd() {
    let mut world = World::new(9, 200);
    let (mut vectors, centre) = (world.vectors(3000), world.near(0, 0.8));
    let mut nearly_equal = || Vec::from_iter(centre.iter().map(|x| x + 0.1 * world.rng.f32()));
    let first = bound(&vectors);
    vectors.extend((first..first + 1000).map(|id| (id, Quantized::new(&nearly_equal()))));
    let in_crowd = Vec::from_iter((0..40).map(|_| Probe::new(&nearly_equal())));
    let (blob, elsewhere) = (build(200, &vectors), Vec::from_iter((0..40).map(|_| world.probe())));
    let (index, all) = (open(&blob), Mask::full(bound(&vectors)));
    assert!(index.coarse().unwrap().is_some() && index.check().is_ok());
    // The same graph, as it was stored before there were coarse codes.
    let mut plain = blob[..blob.len() - vectors.len() * coarse::row_size(200)].to_vec();
    plain[std::mem::offset_of!(layout::Header, has_coarse)] = 0;
    for probes in [in_crowd, elsewhere] {
        let [fast, slow] = [&index, &open(&plain)]
            .map(|index| recall(index, Some(Strategy::Graph { beam: 100 }), &probes, &all));
        assert!(fast >= 0.9 && fast >= slow - 0.03, "{fast} against {slow}");
    }
}

#[test]
fn scattered_rows_are_scanned_by_their_coarse_codes_and_few_are_missed() {
    let mut world = World::new(4, 200);
    let vectors = world.vectors(8000);
    let (blob, bound) = (build(200, &vectors), bound(&vectors));
    let allowed = Mask::from_ranges(bound, (0..bound).step_by(8).map(|id| id..id + 1));
    assert_eq!(open(&blob).strategy(10, &allowed).unwrap(), Strategy::Coarse);
    let probes = Vec::from_iter((0..60).map(|_| world.probe()));
    let recall = recall(&open(&blob), None, &probes, &allowed);
    assert!(recall >= 0.98, "{recall}");
}

#[test]
fn the_code_for_the_usual_dimension_scores_as_that_for_any_does() {
    const LAYOUT: Layout = Layout { name: "winzetst", sections: &["index"] };
    let mut world = World::new(9, USUAL_DIMENSION);
    let blob = build(USUAL_DIMENSION, &world.vectors(3000));
    let mut file = ContainerWriter::new(LAYOUT);
    file.section(&blob);
    let (file, all) = (file.finish(), Mask::full(u16::MAX.into()));
    for probe in (0..10).map(|_| world.probe()) {
        // Codes whose checksums are still to be verified take the general way.
        let unread = Container::from_bytes(&file, LAYOUT).unwrap();
        let [plain, checked] =
            [open(&blob), VectorIndex::open(unread.section(0).unwrap()).unwrap()];
        let estimates = |index: &VectorIndex<'_>| {
            let (estimator, mut found) =
                (index.coarse().unwrap().unwrap().estimator(probe.vector()), Vec::new());
            estimator
                .score([&Vec::from_iter(0..3000), &[]], |row| row, f32::MIN, &mut found)
                .unwrap();
            found
        };
        assert_eq!(estimates(&plain), estimates(&checked));
        let scanned = plain.search_with(Strategy::Exact, &probe, 20, &all);
        assert_eq!(scanned.unwrap(), plain.exact(&probe, 20, &all).unwrap());
    }
}

#[test]
fn many_indexes_searched_as_one_give_what_an_exact_search_of_each_does() {
    let mut world = World::new(10, 48);
    // Runs of vectors share a topic, so the nearest lie in few of the parts.
    let all = Vec::from_iter(world.vectors(6000));
    let parts = [0..2500, 2500..2510, 2510..2510, 2510..4000, 4000..6000];
    let blobs = parts.map(|part| build(48, &all[part].iter().cloned().collect()));
    let bound = all[all.len() - 1].0 + 1;
    let (mut hits, mut total) = (0, 0);
    for round in 0..120 {
        let (probe, k) = (world.probe(), [1, 10, 60][round % 3]);
        let allowed = &if round % 2 == 0 { Mask::full(bound) } else { world.mask(bound) };
        let rows = <[AllowedRows; 5]>::default();
        let scopes = blobs.iter().zip(&rows);
        let scopes =
            Vec::from_iter(scopes.map(|(it, rows)| Scope { index: open(it), allowed, rows }));
        let truth = scopes.iter().flat_map(|it| it.index.exact(&probe, k, allowed).unwrap());
        let mut truth = Vec::from_iter(truth.map(|(_, cosine)| cosine));
        truth.sort_by(|a, b| b.total_cmp(a));
        truth.truncate(k);

        let walk = |_: &Scope<'_>| Ok(Strategy::Graph { beam: 150 });
        let [walked, shared] =
            [1, 3].map(|it| joint::nearest_by(walk, &scopes, &probe, k, it).unwrap());
        assert_eq!(walked, shared);
        for found in [walked, nearest(&scopes, &probe, k, 1).unwrap()] {
            assert!(found.len() == truth.len() && found.is_sorted_by(|a, b| a.cosine >= b.cosine));
            let is_there = |it: &Near| scopes[it.scope].index.ids().unwrap().contains(&it.id);
            assert!(found.iter().all(|near| allowed.contains(near.id) && is_there(near)));
            hits += found.iter().filter(|near| Some(&near.cosine) >= truth.last()).count();
            total += truth.len();
        }
    }
    assert!(hits * 100 >= total * 98, "{hits} of {total}");
}

#[test]
fn the_sketch_holds_for_very_wide_vectors() {
    let mut world = World::new(3, 9000);
    let vectors = world.vectors(200);
    let mut writer = VectorWriter::new(9000);
    vectors.iter().for_each(|(&id, vector)| writer.push(id, &vector.codes, vector.scale));
    let blob = writer.finish(None, &|| false).unwrap();
    let probes: Vec<Probe> = (0..10).map(|_| world.probe()).collect();
    assert!(
        recall(&open(&blob), Some(Strategy::SKETCH), &probes, &Mask::full(bound(&vectors))) >= 0.95
    );
}

#[test]
fn the_plan_follows_the_filter() {
    let mut writer = VectorWriter::new(1);
    (0..200_000).for_each(|id| writer.push(id, &[1], 1.0));
    let blob = writer.finish(None, &|| false).unwrap();
    let strategy =
        |end| open(&blob).strategy(10, &Mask::from_ranges(200_000, std::iter::once(0..end)));
    assert_eq!(strategy(100).unwrap(), Strategy::Exact);
    assert_eq!(strategy(20_000).unwrap(), Strategy::SKETCH);
    assert_eq!(strategy(199_000).unwrap(), Strategy::graph(10, 200_000));
}

#[test]
fn a_build_is_repeatable_and_can_be_stopped() {
    let vectors = World::new(4, 16).vectors(600);
    let on = |threads| rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
    assert!(on(1).install(|| build(16, &vectors)) == on(3).install(|| build(16, &vectors)));
    let polls = AtomicUsize::new(0);
    let stopped = writer(16, &vectors).finish(None, &|| polls.fetch_add(1, Relaxed) > 300);
    assert!(matches!(stopped, Err(Error::Cancelled)));
}

/// Replaces half of the vectors over 20 merges, by runs and singly, renumbering all each time.
fn churn(dimension: usize, count: usize, strategy: Strategy) {
    let mut world = World::new(5, dimension);
    let mut vectors = world.vectors(count);
    let mut originals: Vec<u32> = vectors.keys().copied().collect();
    let mut blob = build(dimension, &vectors);
    for _ in 0..20 {
        let start = world.rng.usize(..originals.len() - count / 80);
        let mut removed: Vec<u32> = originals.drain(start..start + count / 80).collect();
        removed
            .extend((0..count / 80).map(|_| originals.remove(world.rng.usize(..originals.len()))));
        removed.iter().for_each(|id| _ = vectors.remove(id));
        let new_ids: BTreeMap<u32, u32> = vectors.keys().copied().zip(0..).collect();
        originals.iter_mut().for_each(|id| *id = new_ids[id]);
        let added = world.vectors(removed.len()).into_values();
        vectors = (0..).zip(vectors.into_values().chain(added)).collect();
        let base = Base { index: &open(&blob), new_id: &|id| new_ids.get(&id).copied() };
        blob = writer(dimension, &vectors).finish(Some(base), &|| false).unwrap();
    }
    let fresh = build(dimension, &vectors);
    open(&blob).check().unwrap();
    assert!(blob != fresh, "the old graph was not reused");
    assert_eq!(blob.len(), fresh.len());
    let probes: Vec<Probe> = (0..200).map(|_| world.probe()).collect();
    let [merged, fresh] = [blob, fresh]
        .map(|blob| recall(&open(&blob), Some(strategy), &probes, &Mask::full(bound(&vectors))));
    println!("recall@10: {merged} after the merges, {fresh} when fresh");
    assert!(merged >= 0.95 && merged >= fresh - 0.02);
}

#[test]
fn recall_survives_merges() {
    churn(48, 2400, Strategy::Graph { beam: 32 });
}

#[test]
#[ignore = "takes about a minute"]
fn recall_survives_merges_at_full_size() {
    churn(384, 100_000, Strategy::graph(10, 100_000));
}

#[test]
fn a_base_that_is_mostly_gone_or_wrongly_mapped_does_no_harm() {
    let mut world = World::new(6, 32);
    let vectors = world.vectors(1200);
    let blob = build(32, &vectors);
    let probes: Vec<Probe> = (0..50).map(|_| world.probe()).collect();
    for (step, shift) in [(2, 0), (5, 0), (1, 1)] {
        let kept: Vectors = vectors.clone().into_iter().step_by(step).collect();
        let base = Base { index: &open(&blob), new_id: &|id| Some(id + shift) };
        let merged = writer(32, &kept).finish(Some(base), &|| false).unwrap();
        open(&merged).check().unwrap();
        let strategy = Some(Strategy::Graph { beam: 32 });
        assert!(recall(&open(&merged), strategy, &probes, &Mask::full(bound(&kept))) >= 0.95);
    }
}

#[test]
fn damaged_blobs_never_panic() {
    let mut world = World::new(8, 5);
    let vectors = world.vectors(70);
    let whole = build(5, &vectors);
    let mut caught = 0;
    for round in 0..3000 {
        let mut blob = whole.clone();
        for _ in 0..world.rng.usize(1..30) {
            let at = 4 * world.rng.usize(..[5, blob.len() / 4][usize::from(round % 10 > 0)]);
            let floats = [f32::NAN, f32::INFINITY, f32::NEG_INFINITY].map(f32::to_bits);
            let words = [world.rng.u32(..), world.rng.u32(..80), u32::MAX, floats[round % 3]];
            blob[at..at + 4].copy_from_slice(&words[world.rng.usize(..4)].to_le_bytes());
        }
        let Ok(index) = VectorIndex::open(Region::plain(&blob)) else { continue };
        caught += usize::from(index.check().is_err());
        let probe = world.probe();
        for allowed in [world.mask(bound(&vectors)), Mask::full(bound(&vectors))] {
            for strategy in [Strategy::Exact, Strategy::SKETCH, Strategy::Graph { beam: 20 }] {
                _ = index.search_with(strategy, &probe, 10, &allowed);
            }
            _ = (index.search(&probe, 99, &allowed), index.exact(&probe, 10, &allowed));
        }
        _ = (
            index.scores(&probe, &[5..90, 0..9], |_, _, _| ()),
            index.row(round),
            index.row(usize::MAX),
        );
        if round % 8 == 1 {
            _ = writer(5, &vectors).finish(Some(Base { index: &index, new_id: &Some }), &|| false);
        }
    }
    assert!(caught > 2500, "only {caught} were caught");
    assert!((0..whole.len()).all(|len| VectorIndex::open(Region::plain(&whole[..len])).is_err()));
}
