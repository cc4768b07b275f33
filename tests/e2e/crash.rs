//! A real indexer, killed at random moments.

use std::process::Stdio;
use std::time::Instant;

use crate::support::Site;

fn survives(kills: usize) {
    let mut rng = fastrand::Rng::with_seed(1);
    let site = Site::new(&[]);
    let write = |file: usize, version: usize| {
        let functions =
            (0..3).map(|step| format!("def job_{file}_step_{step}_v{version}():\n    pass\n\n"));
        site.write(&format!("app/m{file}.py"), &functions.collect::<String>());
    };
    (0..40).for_each(|file| write(file, 0));
    site.run(&["index"]).ok();

    let (mut span, mut interrupted) = (None, 0);
    for round in 1..=kills + 1 {
        (0..4).for_each(|_| write(rng.usize(..40), round));
        let started = Instant::now();
        let mut indexer =
            site.command(&["index"]).stderr(Stdio::null()).stdout(Stdio::null()).spawn().unwrap();
        // The first round is left alone, to learn how long updating, merging and embedding take.
        if let Some(span) = span {
            // Text is committed early in a run, so early moments are chosen more often.
            std::thread::sleep(std::time::Duration::mul_f32(span, rng.f32().powi(2)));
            indexer.kill().unwrap();
        }
        interrupted += usize::from(!indexer.wait().unwrap().success());
        span.get_or_insert(started.elapsed());
        site.run(&["verify"]).ok();
    }
    assert!(interrupted > 0);

    site.run(&["index"]).ok();
    let reply =
        site.run(&["search", "--mode", "regex", "--no-refresh", "--json", "^def job"]).json();
    assert_eq!(
        (&reply["total"]["lines"], &reply["repos"][0]["embedded"]),
        (&120.into(), &1.0.into())
    );
}

#[test]
fn a_killed_indexer_leaves_an_index_that_verifies_and_resumes() {
    survives(20);
}

#[test]
#[ignore = "takes half a minute"]
fn so_do_two_hundred() {
    survives(200);
}
