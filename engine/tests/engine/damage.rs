//! A damaged file is named and rebuilt, and never gives a wrong answer.

use std::fs;

use fastrand::Rng;
use winze_engine::access::Grant;
use winze_engine::search::{Mode, search};
use winze_engine::{Budget, Error, Repository};

use crate::fixture::*;

fn fixture() -> Fixture {
    let rng = &mut Rng::with_seed(7);
    let fixture = Fixture::indexed((0..60).map(|_| (random_path(rng), random_text(rng))));
    embed(&fixture.repo);
    fixture
}

/// The first and last byte of each section, and a byte of the header, table, sums and footer.
fn targets(bytes: &[u8]) -> Vec<usize> {
    let number = |at: usize| u64::from_le_bytes(bytes[at..at + 8].try_into().unwrap()) as usize;
    let (body, sections) = (number(bytes.len() - 16), number(bytes.len() - 8) as u32 as usize);
    let table = (0..sections)
        .map(|section| (number(body + 24 * section + 8), number(body + 24 * section + 16)));
    let inside = table.filter(|(start, end)| start < end).flat_map(|(start, end)| [start, end - 1]);
    inside.chain([0, 8, body, bytes.len() - 17, bytes.len() - 1]).collect()
}

/// The files that only spare a refresh some work.
fn is_hint(path: &std::path::Path) -> bool {
    path.ends_with("owner") || path.extension() == Some("stamps".as_ref())
}

#[test]
fn damaged_stamps_and_owner_cost_no_analysis() {
    let fixture = fixture();
    let (before, mut hints) = (count(&fixture.repo, "account"), fixture.index_files(""));
    hints.retain(|path| is_hint(path));
    assert!(hints.len() >= 2 && before > 0);
    hints.iter().for_each(|path| fs::write(path, "garbage").unwrap());
    let repo = fixture.reopen();
    assert_eq!((refresh(&repo).indexed, count(&repo, "account")), (0, before));
}

#[test]
fn a_flipped_byte_in_any_section_of_any_file_is_caught_and_repaired() {
    let fixture = fixture();
    let queries = [query(Mode::Auto, "account buffer"), query(Mode::Regex, r"cache_\w+")];
    let expected = queries.each_ref().map(|query| ask(&view(&fixture.repo), query));
    let originals: Vec<_> =
        fixture.index_files("").into_iter().map(|path| (fs::read(&path).unwrap(), path)).collect();
    let mut flips = 0;
    for (bytes, path) in
        originals.iter().filter(|(bytes, path)| !bytes.is_empty() && !is_hint(path))
    {
        for at in targets(bytes) {
            fixture.index_files("").iter().for_each(|path| fs::remove_file(path).unwrap());
            originals.iter().for_each(|(bytes, path)| fs::write(path, bytes).unwrap());
            let mut flipped = bytes.clone();
            flipped[at] ^= 0x10;
            fs::write(path, flipped).unwrap();

            let repo = fixture.reopen();
            for (query, expected) in queries.iter().zip(&expected) {
                let view = repo.view(&Grant::everything());
                match view.and_then(|view| search(&[view], query, &MODELS, &Budget::unlimited())) {
                    Ok(response) => assert_eq!(&response, expected),
                    Err(error) => assert_eq!(error.damaged_file(), Some(&**path), "{error}"),
                }
            }
            let faults = repo.verify().unwrap();
            assert!(
                faults.iter().any(|fault| fault.damaged_file() == Some(path)),
                "{path:?} at {at}"
            );
            assert!(refresh(&repo).warnings.concat().contains(path.to_str().unwrap()));
            embed(&repo);
            assert!(repo.verify().unwrap().is_empty());
            assert_eq!(queries.each_ref().map(|query| ask(&view(&repo), query)), expected);
            flips += 1;
        }
    }
    assert!(flips > 50);
}

#[test]
fn a_file_truncated_or_removed_under_an_open_index_is_noticed_before_it_is_read() {
    let harms: [fn(&std::path::Path); 2] =
        [|path| fs::write(path, "").unwrap(), |path| fs::remove_file(path).unwrap()];
    for harm in harms {
        let fixture = fixture();
        let lines = count(&fixture.repo, "account");
        harm(&fixture.index_files(".segment")[0]);
        assert!(matches!(fixture.repo.view(&Grant::everything()), Err(Error::Corrupt { .. })));
        refresh(&fixture.repo);
        assert_eq!(count(&fixture.repo, "account"), lines);
    }
}

#[test]
fn a_damaged_vector_cache_only_costs_embedding_again() {
    let fixture = fixture();
    let question = query(Mode::Semantic, "the ledger of an invoice");
    let expected = ask(&view(&fixture.repo), &question);
    let packs = files_under(&fixture.repo.settings().vector_cache);
    for (pack, at) in
        packs.iter().filter(|path| path.extension() == Some("pack".as_ref())).zip([100, 3])
    {
        let mut bytes = fs::read(pack).unwrap();
        bytes[at] ^= 1;
        fs::write(pack, bytes).unwrap();
    }
    fs::remove_dir_all(&fixture.repo.settings().index).unwrap();
    refresh(&fixture.repo);
    embed(&fixture.repo);
    assert_eq!(ask(&view(&fixture.repo), &question), expected);
}

#[test]
fn a_newer_format_is_refused_and_left_alone() {
    let fixture = Fixture::indexed([("a.txt", "text")]);
    let path = &fixture.index_files("manifest")[0];
    let mut bytes = fs::read(path).unwrap();
    bytes[8] += 1;
    let checksum = crc32fast::hash(&bytes[..12]);
    bytes[12..16].copy_from_slice(&checksum.to_le_bytes());
    fs::remove_file(path).unwrap();
    fs::write(path, &bytes).unwrap();
    let files = fixture.index_files("");

    let opened = Repository::open(fixture.repo.settings().clone(), MODELS.clone());
    assert!(matches!(opened, Err(Error::NewerFormat { .. })));
    assert!(matches!(
        fixture.repo.refresh(&Budget::unlimited(), &|_| {}),
        Err(Error::NewerFormat { .. })
    ));
    assert_eq!((fixture.index_files(""), fs::read(path).unwrap()), (files, bytes));
}
