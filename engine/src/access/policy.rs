//! A repository's rules, compiled to bitmaps.

use std::any::Any;
use std::sync::{Arc, Mutex, PoisonError, Weak};

use foldhash::HashMap;
use roaring::RoaringBitmap;

use super::compiled::Compiled;
use super::near::Near;
use super::places::{UNKNOWN, owners};
use super::{PathPattern, Rule, Verdict};
use crate::Result;
use crate::segment::Segment;

/// A caller, as the transport identified them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Principal {
    pub tenant: String,
    pub groups: Vec<String>,
}

/// A rule, ready to match.
pub(super) struct Prepared {
    pub path: String,
    pub pattern: PathPattern,
    pub optional: bool,
    pub alternatives: Vec<(String, PathPattern)>,
    /// Whether it names all of the repository's own readers.
    pub widens: bool,
}

/// The commit of an index that a verdict was last reached on, and that verdict.
type LastVerdict = (Option<Weak<dyn Any + Send + Sync>>, Arc<Verdict>);

/// Who may read which paths of one repository. Nobody may read what no rule gives them, and where
/// a rule can be read in two ways, they need the right under both.
pub struct Policy {
    /// Caches hold this weakly, to tell whose their entries are and when those can go.
    identity: Arc<()>,
    tenant: String,
    /// Rule 0 is the repository's own readers, and matches everything.
    pub(super) rules: Vec<Prepared>,
    pub(super) near: Near,
    rules_of_group: HashMap<String, RoaringBitmap>,
    compiled: Mutex<Vec<(Weak<Segment>, Arc<Compiled>)>>,
    pub(super) verdict: Mutex<LastVerdict>,
}

impl Policy {
    pub fn new(tenant: &str, readers: &[String], rules: &[Rule]) -> Result<Self> {
        let mut policy = Self {
            identity: Arc::new(()),
            tenant: tenant.to_owned(),
            rules: Vec::new(),
            near: Near::default(),
            rules_of_group: HashMap::default(),
            compiled: Mutex::default(),
            verdict: Mutex::default(),
        };
        let own = Rule { path: "**".into(), readers: readers.to_vec(), optional: true };
        for (number, rule) in (0..).zip([&own].into_iter().chain(rules)) {
            Rule::check_path(&rule.path)?;
            policy.rules.push(Prepared {
                path: rule.path.clone(),
                pattern: PathPattern::new(&rule.path)?,
                optional: rule.optional,
                alternatives: if rule.optional { Vec::new() } else { rule.alternatives()? },
                widens: readers.iter().all(|group| rule.readers.contains(group)),
            });
            policy.near.add(number, &rule.path)?;
            for group in &rule.readers {
                policy.rules_of_group.entry(group.clone()).or_default().insert(number);
            }
        }
        Ok(policy)
    }

    /// What `who` may read, or `None` where no rule could give them anything. That depends on the
    /// rules alone, so it tells nothing of the files.
    pub fn grant(&self, who: &Principal) -> Option<Grant<'_>> {
        let rules = who.groups.iter().filter_map(|group| self.rules_of_group.get(group));
        let rules = rules.fold(RoaringBitmap::new(), |all, rules| all | rules);
        (who.tenant == self.tenant && !rules.is_empty()).then_some(Grant(Some((self, rules))))
    }

    pub(super) fn compile(&self, segment: &Arc<Segment>) -> Result<Arc<Compiled>> {
        let mut cache = self.compiled.lock().unwrap_or_else(PoisonError::into_inner);
        cache.retain(|(held, _)| held.strong_count() > 0);
        if let Some((_, known)) =
            cache.iter().find(|(held, _)| held.as_ptr() == Arc::as_ptr(segment))
        {
            return Ok(known.clone());
        }
        let rules = Arc::new(Compiled::new(self, segment)?);
        cache.push((Arc::downgrade(segment), rules.clone()));
        Ok(rules)
    }
}

/// The right to read part of a repository: a policy, and those of its rules that name the caller.
pub struct Grant<'p>(Option<(&'p Policy, RoaringBitmap)>);

/// Equal for grants that allow the same.
pub(crate) struct GrantKey(Option<(Weak<()>, RoaringBitmap)>);

impl GrantKey {
    /// Whether its policy has been dropped, so that no such grant can be made again.
    pub fn is_obsolete(&self) -> bool {
        self.0.as_ref().is_some_and(|(policy, _)| policy.strong_count() == 0)
    }
}

impl PartialEq for GrantKey {
    fn eq(&self, other: &Self) -> bool {
        let [a, b] =
            [self, other].map(|key| key.0.as_ref().map(|(policy, rules)| (policy.as_ptr(), rules)));
        a == b
    }
}

impl Grant<'static> {
    /// The owner's right, where there are no rules.
    pub fn everything() -> Self {
        Self(None)
    }
}

impl Grant<'_> {
    /// Whether a rule that matches no file leaves its holder out, who may then read nothing.
    pub fn is_suspended_by(&self, verdict: &Verdict) -> bool {
        let granted = self.0.as_ref().map(|(_, granted)| granted);
        granted.is_some_and(|granted| verdict.unmatched.iter().any(|it| !granted.contains(it.rule)))
    }

    /// What is left of it under its policy's verdict. A suspended grant has no rules, and so another
    /// key: what is cached for a segment never depends on the rest of the index.
    pub(crate) fn under(
        &self,
        verdict: impl FnOnce(&Policy) -> Result<Arc<Verdict>>,
    ) -> Result<Self> {
        let Some((policy, granted)) = &self.0 else { return Ok(Self(None)) };
        let is_suspended = self.is_suspended_by(&*verdict(policy)?);
        Ok(Self(Some((policy, if is_suspended { RoaringBitmap::new() } else { granted.clone() }))))
    }

    pub(crate) fn key(&self) -> GrantKey {
        GrantKey(
            self.0
                .as_ref()
                .map(|(policy, rules)| (Arc::downgrade(&policy.identity), rules.clone())),
        )
    }

    /// The entries of `segment` that may be read: those with no place that is forbidden.
    pub(super) fn readable(&self, segment: &Arc<Segment>) -> Result<RoaringBitmap> {
        let mut readable = RoaringBitmap::new();
        readable.insert_range(0..segment.file_count());
        let Some((policy, granted)) = &self.0 else { return Ok(readable) };
        readable -= owners(segment, segment.places_starting_with(UNKNOWN)?.collect())?;
        let compiled = policy.compile(segment)?;
        for (rule, entries) in compiled.decided.iter().chain(&compiled.near) {
            if !granted.contains(*rule) {
                readable -= entries;
            }
        }
        Ok(readable)
    }
}
