//! From the names of branches, tags and commits to their ids.

use std::collections::BTreeMap;
use std::sync::Arc;

use winze_base::{Error, Result};

use crate::git::Git;
use crate::history::{check_ids, is_id, text};
use crate::revision::Revision;
use crate::unix::disk::{self, CWD, Links};
use crate::{Base, Revisions, Source, Tree};

const LONGEST_NAME: usize = 1024;

impl Tree {
    fn repository(&self) -> Result<Git> {
        self.git().ok_or_else(|| Error::Source(format!("{:?} is not in git", self.root())))
    }

    /// The commit of `HEAD`, or of the branch or else the tag called `name`.
    pub(crate) fn tip(&self, name: &str) -> Result<Option<String>> {
        first_commit_of(&self.repository()?, places(name))
    }

    /// A number that changes when [`Tree::tip`] may have. This runs no program.
    pub(crate) fn tip_stamp(&self, name: &str) -> u64 {
        let Some(git) = self.git() else { return 0 };
        let head = disk::read_file(CWD, &git.own_dir.join("HEAD"), Links::Follow);
        let head = text(&head.unwrap_or_default());
        let own = head.strip_prefix("ref: ").map(|branch| branch.trim().to_owned());
        let shared = ["packed-refs", "reftable/tables.list", "shallow"].map(String::from);
        let files = places(name).into_iter().chain(own).chain(shared);
        let states = files.filter_map(|file| disk::look_through(&git.common_dir.join(file)).ok());
        states.fold(0, |stamp, state| disk::stamp(&state, stamp))
    }
}

fn places(name: &str) -> Vec<String> {
    match name {
        "HEAD" => vec![name.into()],
        _ => vec![format!("refs/heads/{name}"), format!("refs/tags/{name}")],
    }
}

fn first_commit_of(git: &Git, names: Vec<String>) -> Result<Option<String>> {
    for name in names {
        let commit = format!("{name}^{{commit}}");
        let id = git.ask(&["rev-parse", "--quiet", "--verify", &commit])?;
        // Git also answers for a range or an exclusion, with something else than one id.
        if let Some(id) = id.filter(|id| is_id(id)) {
            return Ok(Some(text(&id)));
        }
    }
    Ok(None)
}

impl Revisions for Tree {
    /// A branch that was fetched and never checked out needs no `origin/`.
    fn resolve(&self, name: &str) -> Result<Option<String>> {
        // No name may pass for an option, or for a path or a search within a revision.
        let is_odd = |c: char| c.is_control() || c == ':';
        if name.is_empty()
            || name.len() > LONGEST_NAME
            || name.starts_with('-')
            || name.contains(is_odd)
        {
            return Ok(None);
        }
        first_commit_of(
            &self.repository()?,
            vec![name.into(), format!("refs/remotes/origin/{name}")],
        )
    }

    fn named(&self) -> Result<BTreeMap<String, String>> {
        let format = "--format=%(refname:lstrip=2) %(objecttype) %(objectname) %(*objecttype) %(*objectname)";
        let args = ["for-each-ref", "--sort=-refname", format, "refs/heads", "refs/tags"];
        let (lines, mut named) = (self.repository()?.run(&args, &[])?, BTreeMap::new());
        // Branches come last.
        for line in text(&lines).lines() {
            if let [name, "commit", id, ..] | [name, _, _, "commit", id] =
                line.split(' ').collect::<Vec<_>>()[..]
            {
                named.insert(name.into(), id.into());
            }
        }
        Ok(named)
    }

    fn at(&self, id: &str, base: Base) -> Result<Arc<dyn Source>> {
        Ok(Arc::new(self.revision(id, base)?))
    }
}

impl Tree {
    pub(crate) fn revision(&self, id: &str, base: Base) -> Result<Revision> {
        check_ids(&[id.into()])?;
        Revision::new(self.clone(), self.repository()?, id.into(), base)
    }
}
