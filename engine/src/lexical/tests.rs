use std::collections::BTreeMap;

use proptest::collection::{btree_map, vec};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use roaring::RoaringBitmap;

use super::*;
use crate::Result;
use crate::storage::{Mask, Region};
use crate::text::tokens::terms_of;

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
    best: Vec<(u32, u32)>,
    offers: usize,
}

impl Collector for Best {
    fn threshold(&self) -> u32 {
        self.best.get(self.k - 1).map_or(0, |&(score, _)| score)
    }

    fn offer(&mut self, doc: u32, score: u32) -> Result<()> {
        self.best.insert(self.best.partition_point(|&held| held > (score, doc)), (score, doc));
        self.best.truncate(self.k);
        self.offers += 1;
        Ok(())
    }
}

#[test]
fn pruned_bm25_equals_exhaustive_bm25_within_any_filter() {
    const DOCS: u32 = 80_000;
    let mut rng = fastrand::Rng::with_seed(1);
    let skewed = |rng: &mut fastrand::Rng| format!("t{}", 2000f32.powf(rng.f32()) as u32);
    let mut writer = LexicalWriter::default();
    for _ in 0..DOCS {
        (0..rng.u32(..14))
            .for_each(|_| writer.add_term(Field::Unit, &skewed(&mut rng), rng.u8(1..4)));
        writer.end_document(Field::Unit);
    }
    let sections = writer.finish();
    let index = open(&sections);
    index.check().unwrap();
    let saturation = Saturation::new(1.2, 0.75, 7.0);
    let (mut pruned_offers, mut all_offers) = (0, 0);
    for round in 0..150 {
        let allowed = if round % 2 == 0 { Mask::full(DOCS) } else { folder_mask(&mut rng, DOCS) };
        let clause = |term: String| {
            let postings = index.entry(&term).unwrap().postings(Field::Unit);
            let weight = idf(postings.len().into(), DOCS.into());
            Clause::new(postings, index.norms(Field::Unit), &saturation, weight)
        };
        let clauses: Vec<_> = (0..rng.u32(1..12)).map(|_| clause(skewed(&mut rng))).collect();
        let k = rng.usize(1..60);
        let [mut fast, mut slow] = [(); 2].map(|()| Best { k, best: Vec::new(), offers: 0 });
        collect(&clauses, &allowed, &mut fast).unwrap();
        collect_exhaustively(&clauses, &allowed, &mut slow).unwrap();
        assert_eq!(fast.best, slow.best, "round {round}");
        assert!(fast.best.iter().all(|&(_, doc)| allowed.contains(doc)));
        (pruned_offers, all_offers) = (pruned_offers + fast.offers, all_offers + slow.offers);
    }
    assert!(pruned_offers * 10 < all_offers, "nothing was pruned");
}

proptest! {
    #![proptest_config(seeded(24))]

    #[test]
    fn postings_read_in_place_agree_with_the_roaring_crate(seed: u64) {
        const DOCS: u32 = 200_000;
        let mut rng = fastrand::Rng::with_seed(seed);
        let density = [0.000_005, 0.0001, 0.01, 0.0625, 0.5, 1.0][rng.usize(..6)];
        let oracle: RoaringBitmap = (0..DOCS).filter(|_| rng.f32() < density).collect();
        let frequency = |doc: u32| (doc % 251) as u8 + 1;
        let docs: Vec<u32> = oracle.iter().collect();
        let frequencies: Vec<u8> = oracle.iter().map(frequency).collect();
        let mut bytes = Vec::new();
        postings::write(&mut bytes, &docs, &frequencies, &vec![1; DOCS as usize]);
        let postings = Postings::read(&Region::plain(&bytes), &mut 0).unwrap();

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
        for key in keys.keys() {
            let longer = [key, &b"e"[..]].concat();
            for probe in (0..=longer.len()).map(|len| &longer[..len]) {
                prop_assert_eq!(dictionary::get(&bytes, probe).unwrap(), map.get(probe));
            }
        }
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
