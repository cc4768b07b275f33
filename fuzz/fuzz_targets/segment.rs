//! Searches, reads and checks an altered segment. Errors are fine; panics and hangs are not.
#![no_main]

use std::path::Path;
use std::sync::{Arc, LazyLock};

use winze_analysis::card::Form;
use winze_engine::access::{Policy, Principal, Rule};
use winze_engine::model::Models;
use winze_engine::search::{Mode, Query, search};
use winze_engine::{Budget, Repository, Result, Settings};
use winze_fuzz::{PATHS, altered, sample_segment};
use winze_storage::{Container, FileSystem};
use winze_store::segment::{FileId, SEGMENT_LAYOUT, Segment, Tier};
use winze_store::{MANIFEST_LAYOUT, Manifest};

static GOOD: LazyLock<Vec<u8>> = LazyLock::new(sample_segment);
/// An index of one segment, whose files are replaced for each input.
static INDEX: LazyLock<(tempfile::TempDir, Settings)> = LazyLock::new(|| {
    let folder = tempfile::tempdir().unwrap();
    std::fs::create_dir(folder.path().join("tree")).unwrap();
    std::fs::write(folder.path().join("tree/file"), "text").unwrap();
    let settings = Settings::within(folder.path(), &folder.path().join("tree"));
    let repo = Repository::open(settings.clone(), models()).unwrap();
    repo.refresh(&Budget::unlimited(), &|_| {}).unwrap();
    (folder, settings)
});

fn models() -> Arc<Models> {
    Arc::new(Models::none())
}

fn install(bytes: &[u8], index: &Path) {
    let path = index.join("manifest");
    let mut manifest =
        Manifest::decode(&Container::open(&FileSystem, &path, MANIFEST_LAYOUT).unwrap()).unwrap();
    let file = &mut manifest.segments[0].file;
    file.checksum = Container::checksum_of(bytes);
    for (path, bytes) in
        [(index.join(format!("{:016x}.segment", file.id)), bytes), (path, &manifest.encode())]
    {
        std::fs::remove_file(&path).unwrap();
        std::fs::write(path, bytes).unwrap();
    }
}

fn exercise(bytes: &[u8]) -> Result<()> {
    let segment = Segment::open(Container::from_bytes(bytes, SEGMENT_LAYOUT)?)?;
    drop(segment.check());
    for (id, tier) in (0..segment.file_count()).flat_map(|id| Tier::ALL.map(|tier| (id, tier))) {
        drop(segment.cards(FileId(id), tier, Form::Lists));
    }

    let (settings, models) = (INDEX.1.clone(), models());
    install(bytes, &settings.index);
    let rule = Rule { path: "*.md".into(), readers: Vec::new(), optional: true };
    let policy = Policy::new("t", &["g".into()], &[rule])?;
    let grant = policy.grant(&Principal { tenant: "t".into(), groups: vec!["g".into()] }).unwrap();
    let views = [Repository::open(settings, models.clone())?.view(&grant)?];
    drop(views[0].status());
    PATHS.iter().for_each(|path| drop(views[0].read(path, 1..=u32::MAX, usize::MAX)));
    for (mode, text) in [
        (Mode::Auto, "retry later"),
        (Mode::Keyword, "LIMIT"),
        (Mode::Exact, "3\n\nclass"),
        (Mode::Exact, "etry"),
    ] {
        let mut query = Query { mode, ..Query::new(text) };
        query.filter.paths.extend((mode == Mode::Keyword).then(|| "b".into()));
        drop(search(&views, &query, &models, &Budget::unlimited()));
    }
    Ok(())
}

libfuzzer_sys::fuzz_target!(|edits: &[u8]| drop(exercise(&altered(&GOOD, SEGMENT_LAYOUT, edits))));
