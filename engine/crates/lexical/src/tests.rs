use std::cell::Cell;
use std::collections::BTreeMap;

use proptest::collection::{btree_map, vec};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use roaring::RoaringBitmap;
use winze_base::Result;
use winze_storage::{Mask, Region};
use winze_tokens::terms_of;

use super::*;

fn seeded(cases: u32) -> ProptestConfig {
    let rng_seed = RngSeed::Fixed(1);
    ProptestConfig { cases, rng_seed, failure_persistence: None, ..ProptestConfig::default() }
}

fn open(sections: &[Vec<u8>]) -> LexicalIndex<'_> {
    LexicalIndex::open(|number| Ok(Region::plain(&sections[number]))).unwrap()
}

fn folder_mask(rng: &mut fastrand::Rng, bound: u32) -> Mask {
    let runs: Vec<_> =
        (0..rng.u32(1..20)).map(|_| (rng.u32(..bound), rng.u32(..bound / 8))).collect();
    Mask::from_ranges(bound, runs.into_iter().map(|(start, len)| start..start + len))
}

struct Best {
    k: usize,
    /// Scores, scopes and documents.
    best: Vec<(u32, usize, u32)>,
    /// How often the threshold was asked for, which is at least once for each block that is scored.
    looks: Cell<usize>,
}

impl Best {
    fn new(k: usize) -> Self {
        Self { k, best: Vec::new(), looks: Cell::new(0) }
    }
}

impl Collector for Best {
    fn threshold(&self) -> u32 {
        self.looks.update(|looks| looks + 1);
        self.best.get(self.k - 1).map_or(0, |&(score, ..)| score)
    }

    fn offer(&mut self, scope: usize, doc: u32, score: u32) -> Result<()> {
        let new = (score, scope, doc);
        self.best.insert(self.best.partition_point(|&held| held > new), new);
        self.best.truncate(self.k);
        Ok(())
    }
}

/// The slow twin of [`collect`]: scores every document, and offers each one that matches.
fn collect_exhaustively(scopes: &[SegmentQuery<'_>], collector: &mut impl Collector) -> Result<()> {
    for (number, SegmentQuery { clauses, allowed }) in scopes.iter().enumerate() {
        let mut sums = vec![0u32; allowed.bound() as usize];
        for clause in clauses {
            clause.postings.for_each(|doc, frequency| {
                if allowed.contains(doc) {
                    sums[doc as usize] += clause.score(doc, frequency);
                }
            });
        }
        let mut matches = (0..).zip(sums).filter(|&(_, sum)| sum > 0);
        matches.try_for_each(|(doc, sum)| collector.offer(number, doc, sum))?;
    }
    Ok(())
}

fn skewed_term(rng: &mut fastrand::Rng) -> String {
    format!("t{}", 2000f32.powf(rng.f32()) as u32)
}

/// Mostly short documents with small frequencies, and a few of every size.
fn random_segment(rng: &mut fastrand::Rng, docs: u32) -> Vec<Vec<u8>> {
    let mut writer = LexicalWriter::default();
    for _ in 0..docs {
        let (terms, most) = if rng.u8(..100) == 0 { (300, 255) } else { (14, 3) };
        for _ in 0..rng.u32(..terms) {
            writer.add_term(Field::Unit, &skewed_term(rng), rng.u8(1..=most));
        }
        writer.end_document(Field::Unit);
    }
    writer.finish()
}

#[test]
fn pruned_bm25_equals_exhaustive_bm25_within_any_filter() {
    const SIZES: [u32; 4] = [300, 70_000, 0, 9_000];
    let mut rng = fastrand::Rng::with_seed(1);
    let segments = SIZES.map(|docs| random_segment(&mut rng, docs));
    let indexes: Vec<_> = segments.iter().map(|sections| open(sections)).collect();
    indexes.iter().for_each(|index| index.check().unwrap());
    for round in 0..300 {
        let b = [0.0, 1.0, rng.f32()][round % 3];
        let saturation = Saturation::new(0.2 + 2.0 * rng.f32(), b, 100f32.powf(rng.f32()));
        let masks = SIZES.map(|docs| match docs == 0 || round % 2 == 0 {
            true => Mask::full(docs),
            false => folder_mask(&mut rng, docs),
        });
        let mut scopes =
            masks.each_ref().map(|allowed| SegmentQuery { clauses: Vec::new(), allowed });
        let terms: Vec<_> = (0..rng.u32(1..16)).map(|_| skewed_term(&mut rng)).collect();
        let terms: Vec<_> = terms.iter().map(String::as_str).collect();
        for entries in LexicalIndex::entries(&indexes, &terms).unwrap().chunks(SIZES.len()) {
            let lists = entries.iter().map(|entry| entry.postings(Field::Unit));
            let weight = idf(lists.clone().map(|list| u64::from(list.len())).sum(), 80_000);
            for ((scope, list), index) in scopes.iter_mut().zip(lists).zip(&indexes) {
                scope.clauses.push(Clause::new(
                    list,
                    index.norms(Field::Unit),
                    &saturation,
                    weight,
                ));
            }
        }
        let k = rng.usize(1..60);
        let [mut fast, mut slow] = [(); 2].map(|()| Best::new(k));
        collect(&scopes, &mut fast).unwrap();
        collect_exhaustively(&scopes, &mut slow).unwrap();
        assert_eq!(fast.best, slow.best, "round {round}");
        assert!(fast.best.iter().all(|&(_, scope, doc)| masks[scope].contains(doc)));
    }
}

#[test]
fn few_blocks_are_scored_though_the_best_documents_come_last() {
    const DOCS: u32 = 100_000;
    let mut writer = LexicalWriter::default();
    for doc in 0..DOCS {
        writer.add_term(Field::Unit, "common", 1 + (doc % 2) as u8);
        writer.add_term(Field::Unit, if doc < DOCS - 3 { "filler" } else { "rare" }, 1);
        writer.end_document(Field::Unit);
    }
    let (sections, saturation) = (writer.finish(), Saturation::new(1.2, 0.75, 2.0));
    let index = open(&sections);
    let clauses = ["common", "rare"].map(|term| {
        let postings = index.entry(term).unwrap().postings(Field::Unit);
        Clause::new(postings, index.norms(Field::Unit), &saturation, 1.0)
    });
    let mut best = Best::new(3);
    collect(&[SegmentQuery { clauses: clauses.into(), allowed: &Mask::full(DOCS) }], &mut best)
        .unwrap();
    assert!(best.best.iter().all(|&(.., doc)| doc >= DOCS - 3) && best.best.len() == 3);
    let blocks = DOCS as usize / container::BLOCK;
    assert!(best.looks.get() < blocks * 2 / 3, "{} looks", best.looks.get());
}

#[test]
fn a_list_with_containers_in_many_blocks_has_a_header_for_each() {
    let norms = vec![1; 100 * container::BLOCK];
    for (first, step, is_dense) in [(0, 1, true), (1, 2, true), (40, 3, true), (0, 9, false)] {
        let blocks = (first..100).step_by(step);
        let docs = Vec::from_iter(blocks.flat_map(|block| (0..5).map(move |id| 256 * block + id)));
        let (mut bytes, mut read) = (Vec::new(), Vec::new());
        Postings::write(&mut bytes, &docs, &vec![2; docs.len()], &norms)
            .for_each(|doc, _| read.push(doc));
        assert_eq!((container::Containers::of(&bytes).is_dense(), &read), (is_dense, &docs));
        let mut other = Vec::new();
        container::write(&mut other, &docs, &vec![2; docs.len()], &norms, !is_dense);
        [bytes, other].iter().for_each(|form| Postings::Long(form).check(&norms).unwrap());
    }
}

#[test]
fn a_list_with_a_wrong_count_or_bound_fails_its_check() {
    let (docs, norms): (Vec<_>, _) = ((0..100).collect(), [7; 100]);
    let mut bytes = Vec::new();
    Postings::write(&mut bytes, &docs, &[3; 100], &norms).check(&norms).unwrap();
    // The two counts, and then the one header.
    for at in 0..6 {
        let mut altered = bytes.clone();
        altered[at] += 1;
        assert!(Postings::Long(&altered).check(&norms).is_err(), "byte {at}");
    }
}

#[test]
fn a_score_is_bm25_and_never_passes_its_bounds() {
    let norms: Vec<u8> = (0..=bm25::norm_of(u32::MAX)).collect();
    for (k1, b, mean) in [(1.2, 0.75, 100.0), (0.8, 0.0, 1.0), (2.0, 1.0, 5e4)] {
        let saturation = Saturation::new(k1, b, mean);
        let clause = Clause::new(Postings::default(), &norms, &saturation, 9.0);
        for (frequency, &norm) in
            (1..=255).flat_map(|own| norms.iter().map(move |norm| (own, norm)))
        {
            let score = clause.score(norm.into(), frequency);
            let bound = clause.bound()(bm25::Peak::of([(frequency, norm)].into_iter()));
            assert!(0 < score && score <= bound && bound <= clause.reach(), "{frequency} {norm}");
        }
        let textbook = 9.0 * 3.0 * (k1 + 1.0) / (3.0 + k1 * (1.0 - b + b * 20.0 / mean));
        assert!((clause.score(20, 3) as f32 / SCALE - textbook).abs() < 0.001);
    }
}

#[test]
fn malformed_lists_are_searched_without_a_panic_or_a_leak() {
    let mut rng = fastrand::Rng::with_seed(1);
    let (norms, saturation) = (vec![7; 3000], Saturation::new(1.2, 0.75, 7.0));
    let allowed = folder_mask(&mut rng, 3000);
    for _ in 0..2000 {
        let density = 0.005 * 200f32.powf(rng.f32());
        let docs: Vec<u32> = (0..3000).filter(|_| rng.f32() < density).collect();
        let frequencies: Vec<u8> = docs.iter().map(|_| rng.u8(1..9)).collect();
        let mut bytes = Vec::new();
        let is_long =
            matches!(Postings::write(&mut bytes, &docs, &frequencies, &norms), Postings::Long(_));
        for _ in 0..3 {
            let at = rng.usize(..bytes.len().min(60));
            bytes[at] = rng.u8(..);
        }
        let postings = if is_long { Postings::Long(&bytes) } else { Postings::Short(&bytes) };
        assert!(postings.len_within(&allowed) <= 3000 || postings.check(&norms).is_err());
        let clauses = vec![Clause::new(postings, &norms, &saturation, 2.0)];
        let mut best = Best::new(10);
        drop(collect(&[SegmentQuery { clauses, allowed: &allowed }], &mut best));
        assert!(best.best.iter().all(|&(.., doc)| allowed.contains(doc)));
    }
}

proptest! {
    #![proptest_config(seeded(48))]

    #[test]
    fn postings_read_in_place_agree_with_the_roaring_crate(seed: u64) {
        const DOCS: u32 = 200_000;
        let mut rng = fastrand::Rng::with_seed(seed);
        let density = [0.000_005, 0.0002, 0.01, 0.125, 0.5, 1.0][rng.usize(..6)];
        let mut oracle: RoaringBitmap = (0..DOCS).filter(|_| rng.f32() < density).collect();
        // Some steps are too long for one header.
        let hole = rng.u32(..DOCS);
        oracle.remove_range(hole..hole + rng.u32(..DOCS));
        let most = [1, 2, 4, 16, 255][rng.usize(..5)];
        let frequency = |doc: u32| (doc % most) as u8 + 1;
        let docs: Vec<u32> = oracle.iter().collect();
        let frequencies: Vec<u8> = oracle.iter().map(frequency).collect();
        let mut bytes = Vec::new();
        let postings = Postings::write(&mut bytes, &docs, &frequencies, &vec![1; DOCS as usize]);
        prop_assert_eq!(u64::from(postings.len()), oracle.len());

        let mask = folder_mask(&mut rng, DOCS);
        let within = oracle.intersection_len(&mask.iter().collect());
        prop_assert_eq!(u64::from(postings.len_within(&mask)), within);
        let (mut cursor, mut at) = (postings.cursor(), 0);
        while at < DOCS {
            let scale = 1 << rng.u32(1..17);
            let start = at + rng.u32(..scale);
            at = start + rng.u32(..scale);
            let mut seen = Vec::new();
            cursor.visit(start..at, |doc, frequency| seen.push((doc, frequency)));
            let expected: Vec<_> = oracle.range(start..at).map(|doc| (doc, frequency(doc))).collect();
            prop_assert_eq!(seen, expected);
        }
    }

    #[test]
    fn the_dictionary_agrees_with_the_fst_crate(
        mut keys in btree_map(vec(any::<u8>(), 0..6), 0..1u64 << 40, 0..900),
        every_first_byte: bool,
    ) {
        keys.extend((0..=255).filter(|_| every_first_byte).map(|byte| (vec![byte], byte.into())));
        let map = fst::Map::from_iter(keys.clone()).unwrap();
        let bytes = Region::plain(map.as_fst().as_bytes());
        let longer: Vec<_> = keys.keys().map(|key| [key, &b"e"[..]].concat()).collect();
        let probes = || longer.iter().flat_map(|key| (0..=key.len()).map(|len| &key[..len]));
        let lookups: Vec<_> = probes().map(|probe| (&bytes, probe)).collect();
        let found = dictionary::get_all(lookups.into_iter()).unwrap();
        prop_assert_eq!(found, probes().map(|probe| map.get(probe)).collect::<Vec<_>>());
    }

    #[test]
    fn the_writers_caches_change_no_term(text in "([a-cA-C_é库 ]{0,30}(ing|ed|s|1)? ){0,40}") {
        let mut writer = LexicalWriter::default();
        writer.add_text([Field::File], &text, 1);
        writer.end_document(Field::File);
        let sections = writer.finish();
        let mut expected = BTreeMap::new();
        for term in terms_of(&text) {
            *expected.entry(term).or_insert(0u8) += 1;
        }
        prop_assert_eq!(fst::Map::new(&sections[0]).unwrap().len(), expected.len());
        for (term, count) in expected {
            let mut seen = Vec::new();
            let entry = open(&sections).entry(&term).unwrap();
            entry.postings(Field::File).for_each(|doc, frequency| seen.push((doc, frequency)));
            prop_assert_eq!(seen, [(0, count)]);
        }
    }
}
