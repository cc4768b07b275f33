use super::*;

fn history(tree: &Tree) -> Vec<String> {
    let commits = tree.commits(&tree.commit_ids(usize::MAX).unwrap()).unwrap();
    commits.iter().map(|commit| format!("{}: {}", commit.message, commit.paths.join(" "))).collect()
}

#[test]
fn commits_list_what_they_touch() {
    let sandbox = Sandbox::repository();
    let tree = sandbox.tree("");
    assert_eq!((tree.revision(), history(&tree)), (None, vec![]));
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
    assert_eq!(tree.commit_ids(1).unwrap(), [tree.revision().unwrap()]);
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
    };
    assert_eq!(sandbox.tree("").commits(&[made]).unwrap(), [expected]);
}
