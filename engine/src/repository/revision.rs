//! A repository as it is at one branch, tag or commit.
//!
//! Each commit that is asked for has an index of its own, which borrows nearly all its segments. The
//! repository's rules, ignore files and forgotten paths hold for it.

use std::sync::Arc;
use std::time::SystemTime;

use winze_base::{Budget, Error, Result, lock};
use winze_source::{Base, Revisions};
use winze_store::access::Grant;
use winze_store::{OnDamage, Store};

use super::claim::Claim;
use super::history::Head;
use super::{Repository, Settings, Summary, annex};
use crate::index::{Index, Progress};
use crate::view::{Condition, View};

/// One commit of a [`Repository`]. It is searched and read with no checkout.
pub struct Revision<'r> {
    of: &'r Repository,
    commit: String,
    pub(super) own: Arc<Repository>,
}

impl Repository {
    /// The branch, tag or commit called `name`, which may be any text. Nothing is indexed until it
    /// is refreshed.
    pub fn revision(&self, name: &str) -> Result<Revision<'_>> {
        let commit = match self.branches {
            Some(_) => self.served_commit(name)?,
            None => self.other_states()?.resolve(name)?.ok_or_else(|| {
                let repo = &self.settings.name;
                Error::NoRevision(format!("{repo} has no branch, tag or commit {name:?}"))
            })?,
        };
        self.revision_of(&commit)
    }

    pub(super) fn other_states(&self) -> Result<Box<dyn Revisions>> {
        let name = &self.settings.name;
        let none = || Error::NoRevision(format!("{name} is not in git, so it has no revisions"));
        self.source.revisions().ok_or_else(none)
    }

    pub(super) fn revision_of(&self, commit: &str) -> Result<Revision<'_>> {
        let known = lock(&self.revisions).get(commit).cloned();
        let own = match known {
            Some(own) => own,
            None => {
                let folder = annex::folder_of(self.store().folder(), commit);
                let (store, ours) = (Store::new(folder, OnDamage::Drop), self.store().clone());
                store.on_alarm(move || ours.sound_alarm());
                let own = Arc::new(self.at_commit(commit, Arc::new(store), Base::default())?);
                lock(&self.revisions).entry(commit.into()).or_insert(own).clone()
            }
        };
        Ok(Revision { of: self, commit: commit.into(), own })
    }

    fn at_commit(&self, commit: &str, store: Arc<Store>, base: Base) -> Result<Self> {
        let source = self.other_states()?.at(commit, base)?;
        let settings = Settings { index: store.folder().path.clone(), ..self.settings.clone() };
        let Index { name, tenant, models, vector_cache, .. } = &self.index;
        let (name, tenant, models) = (name.clone(), tenant.clone(), models.clone());
        let index = Index { name, tenant, store, models, vector_cache: vector_cache.clone() };
        Ok(Self {
            forgetting: self.forgetting.with_the_same_lists(),
            base: Some(self.store().folder().clone()),
            ..Self::of_parts(settings, index, source, Claim::new(commit.into(), false))
        })
    }
}

impl Revision<'_> {
    /// The full id of its commit.
    pub fn commit(&self) -> &str {
        &self.commit
    }

    /// Its index with a source that knows the repository's own state, or `None` until that is indexed.
    /// What such a source has listed is large, so it is not kept.
    fn for_a_pass(&self) -> Result<Option<Repository>> {
        let Some(default) = self.of.store().sound_snapshot()? else { return Ok(None) };
        if !default.manifest.is_whole() || !self.of.owns(&default)? {
            return Ok(None);
        }
        let ignore_files = super::screens::ignore_files(&default.manifest)?;
        let base = Base { head: default.manifest.revision.clone(), ignore_files };
        self.of.at_commit(&self.commit, self.own.store().clone(), base).map(Some)
    }

    /// Whether a refresh would have nothing to do. This reads nothing from git.
    pub fn is_current(&self) -> Result<bool> {
        if self.of.is_replica {
            return Ok(true);
        }
        let (Some(own), Some(now)) = (self.for_a_pass()?, self.own.store().sound_snapshot()?)
        else {
            return Ok(false);
        };
        let head = Head::new(own.source.history(), own.settings.history, own.read_lists(false)?);
        Ok(now.manifest.is_whole() && head.is_in(&now.manifest) && own.owns(&now)?)
    }

    /// Indexes what no other index of the repository has. If the repository itself is not indexed
    /// yet, that comes first.
    pub fn refresh(
        &self,
        budget: &Budget,
        progress: &(dyn Fn(Progress) + Sync),
    ) -> Result<Summary> {
        if self.is_current()? {
            return Ok(Summary::default());
        }
        if self.for_a_pass()?.is_none() {
            self.of.refresh(budget, progress)?;
        }
        let own = self.for_a_pass()?.ok_or_else(|| self.unready())?;
        own.store().mark_checked(SystemTime::now());
        let summary = own.refresh(budget, progress);
        self.of.drop_unused();
        summary
    }

    /// Like [`Repository::view`]. It fails until a refresh has finished.
    ///
    /// Whether a rule matches no file is judged in the repository's own state. A file that has
    /// another name there is shown only to those who may read both.
    pub fn view(&self, grant: &Grant<'_>) -> Result<View> {
        let (Self { of, own, .. }, store) = (self, self.own.store());
        let (default, snapshot) = (of.store().snapshot()?, store.snapshot()?);
        if !snapshot.manifest.is_whole() || !of.owns(&default)? || !own.owns(&snapshot)? {
            return Err(self.unready());
        }
        if of.branches.is_none() {
            store.mark_checked(SystemTime::now());
        }
        let grant = &of.in_force(grant, &of.without_forgotten(default)?)?;
        let snapshot = own.without_forgotten(snapshot)?.without_forbidden_aliases(grant);
        let snapshot = snapshot.map_err(|error| store.noting(error))?;
        let view = View::new(&of.settings.name, store.clone(), snapshot, grant, Condition::READY)?;
        Ok(view.crediting(own.credit.clone()))
    }

    /// Like [`Repository::embed`].
    pub fn embed(&self, budget: &Budget, progress: &(dyn Fn(Progress) + Sync)) -> Result<bool> {
        self.own.embed(budget, progress)
    }

    /// Like [`Repository::index_diffs`]. The repository's own come first, since most are the same.
    pub fn index_diffs(
        &self,
        budget: &Budget,
        progress: &(dyn Fn(Progress) + Sync),
    ) -> Result<bool> {
        Ok(self.of.index_diffs(budget, progress)? && self.own.index_diffs(budget, progress)?)
    }

    /// Like [`Repository::compact`].
    pub fn compact(&self, budget: &Budget) -> Result<()> {
        self.own.compact(budget)
    }

    fn unready(&self) -> Error {
        let (repo, commit) = (&self.of.settings.name, &self.commit);
        Error::NoRevision(format!("the commit {commit} of {repo} is not indexed yet"))
    }
}
