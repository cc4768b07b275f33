use super::*;

pub(super) fn commits(tree: &Tree) -> Vec<Commit> {
    let ids: Vec<_> = tree.links(usize::MAX).unwrap().into_iter().map(|link| link.id).collect();
    tree.commits(&ids).unwrap()
}

fn history(tree: &Tree) -> Vec<String> {
    let commits = commits(tree).into_iter().filter(|commit| commit.is_within);
    commits.map(|commit| format!("{}: {}", commit.message, commit.paths.join(" "))).collect()
}

fn shown(moves: &[Move]) -> Vec<String> {
    let arrow = |step: &Move| if step.is_sure { "=>" } else { "?>" };
    moves.iter().map(|step| format!("{} {} {}", step.from, arrow(step), step.to)).collect()
}

#[test]
fn moves_are_found_and_a_partial_clone_fetches_nothing() {
    let sandbox = Sandbox::repository();
    let long = "a line that stays\n".repeat(20);
    sandbox.files("old/deep/same old/rewritten");
    sandbox.write("edited", &long);
    sandbox.commit("first");
    sandbox.git("mv old new");
    sandbox.git("mv edited changed");
    sandbox.write("changed", long + "one more\n");
    sandbox.write("new/rewritten", "nothing alike");
    sandbox.commit("second");
    let expected = |edited| {
        let folder = ["old/ ?> new/", "old/deep/ ?> new/deep/", "old/deep/same => new/deep/same"];
        [edited, &folder[..], &["old/rewritten ?> new/rewritten"]].concat()
    };
    assert_eq!(shown(&commits(&sandbox.tree(""))[0].moves), expected(&["edited => changed"]));

    sandbox.git("config uploadpack.allowFilter true");
    sandbox.git(&format!("clone --filter=blob:none file://{} ../partial", sandbox.root.display()));
    let absent = || sandbox.git("-C ../partial rev-list --objects --missing=print HEAD");
    let before = absent();
    assert_eq!(
        shown(&commits(&sandbox.tree("../partial"))[0].moves),
        expected(&["edited ?> changed", "edited ?> new/rewritten"])
    );
    assert!(before.contains('?') && before == absent());

    sandbox.git("mv changed staged");
    fs::rename(sandbox.at("staged"), sandbox.at("loose")).unwrap();
    let moves = sandbox.tree("").uncommitted_moves().unwrap();
    assert_eq!(moves.map(|moves| shown(&moves)), [["changed => staged"], ["staged ?> loose"]]);
}

#[test]
fn commits_list_what_they_touch() {
    let sandbox = Sandbox::repository();
    let tree = sandbox.tree("");
    assert_eq!((tree.head(), history(&tree)), (None, vec![]));
    sandbox.files("top sub/a");
    sandbox.commit("first");
    sandbox.git("mv sub/a sub/b");
    sandbox.commit("rename");
    sandbox.commit("empty");
    assert_eq!(history(&tree), ["empty: ", "rename: sub/a sub/b", "first: sub/a top"]);
    assert_eq!(history(&sandbox.tree("sub")), ["rename: a b"]);

    sandbox.git("checkout -b side");
    sandbox.files("theirs");
    sandbox.commit("side");
    sandbox.git("checkout main");
    sandbox.files("ours");
    sandbox.commit("main");
    sandbox.git("merge side -m merge");
    assert_eq!(history(&tree)[0], "merge: theirs");
    assert_eq!(history(&tree).len(), 6);
    assert_eq!(tree.links(1).unwrap()[0].id, tree.head().unwrap());
    assert!(tree.commits(&["--all".into()]).is_err());

    sandbox.git(&format!("clone --depth 1 file://{} ../shallow", sandbox.root.display()));
    assert_eq!(history(&sandbox.tree("../shallow")), ["merge: ours sub/b theirs top"]);
}

#[test]
fn no_message_or_path_confuses_the_parser() {
    let sandbox = Sandbox::repository();
    let id = "a".repeat(40);
    sandbox.files(&format!("{id} :colon new\nline"));
    sandbox.git("add -A");
    let root = sandbox.git("write-tree");
    let who = "Test <test@example.com> 1000 +0000";
    let head = format!("tree {root}author {who}\ncommitter {who}\n\n:100644\n\n{id}\n");
    sandbox.write("../commit", [head.as_bytes(), b"\xff\x1e\0", id.as_bytes(), b"\0more"].concat());
    let made = sandbox.git("hash-object -w --literally -t commit ../commit").trim().to_owned();
    let expected = Commit {
        id: made.clone(),
        time: 1000,
        author: "Test <test@example.com>".into(),
        message: format!(":100644\n\n{id}\n\u{fffd}\x1e"),
        paths: vec![":colon".into(), id, "new\nline".into()],
        moves: Vec::new(),
        is_within: true,
    };
    assert_eq!(sandbox.tree("").commits(&[made]).unwrap(), [expected]);
}
