//! A repository's rules, compiled to bitmaps.

use std::sync::{Arc, Mutex, PoisonError, Weak};

use foldhash::HashMap;
use roaring::RoaringBitmap;

use super::PathPattern;
use crate::Result;
use crate::segment::Segment;

/// Gives the paths that match to these groups alone, unless a later rule matches too.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Rule {
    pub path: String,
    pub readers: Vec<String>,
}

/// A caller, as the transport identified them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Principal {
    pub tenant: String,
    pub groups: Vec<String>,
}

/// For each rule, the places of one segment for which it has the last word.
type Compiled = Arc<Vec<RoaringBitmap>>;

/// Who may read which paths of one repository. Nobody may read what no rule gives them.
pub struct Policy {
    /// Caches hold this weakly, to tell whose their entries are and when those can go.
    identity: Arc<()>,
    tenant: String,
    /// Rule 0 is the repository's own readers, and matches everything.
    patterns: Vec<PathPattern>,
    rules_of_group: HashMap<String, RoaringBitmap>,
    compiled: Mutex<Vec<(Weak<Segment>, Compiled)>>,
}

impl Policy {
    pub fn new(tenant: &str, readers: &[String], rules: &[Rule]) -> Result<Self> {
        let rules = rules.iter().map(|rule| (rule.path.as_str(), &rule.readers[..]));
        let (mut patterns, mut rules_of_group) =
            (Vec::new(), HashMap::<_, RoaringBitmap>::default());
        for (number, (path, readers)) in (0..).zip([("**", readers)].into_iter().chain(rules)) {
            patterns.push(PathPattern::new(path)?);
            for group in readers {
                rules_of_group.entry(group.clone()).or_default().insert(number);
            }
        }
        let (identity, tenant) = (Arc::new(()), tenant.to_owned());
        Ok(Self { identity, tenant, patterns, rules_of_group, compiled: Mutex::default() })
    }

    /// What `who` may read, or `None` where no rule could give them anything. That depends on the
    /// rules alone, so it tells nothing of the files.
    pub fn grant(&self, who: &Principal) -> Option<Grant<'_>> {
        let rules = who.groups.iter().filter_map(|group| self.rules_of_group.get(group));
        let rules = rules.fold(RoaringBitmap::new(), |all, rules| all | rules);
        (who.tenant == self.tenant && !rules.is_empty()).then_some(Grant(Some((self, rules))))
    }

    fn compile(&self, segment: &Arc<Segment>) -> Result<Compiled> {
        let mut cache = self.compiled.lock().unwrap_or_else(PoisonError::into_inner);
        cache.retain(|(held, _)| held.strong_count() > 0);
        if let Some((_, known)) =
            cache.iter().find(|(held, _)| held.as_ptr() == Arc::as_ptr(segment))
        {
            return Ok(known.clone());
        }
        let (mut decided, mut rules) = (RoaringBitmap::new(), Vec::new());
        for pattern in self.patterns.iter().rev() {
            let places = pattern.select(segment)? - &decided;
            decided |= &places;
            rules.push(places);
        }
        rules.reverse();
        let rules = Arc::new(rules);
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
        let mut forbidden = RoaringBitmap::new();
        for (rule, places) in (0..).zip(policy.compile(segment)?.iter()) {
            if !granted.contains(rule) {
                forbidden |= places;
            }
        }
        if segment.is_history() && !granted.contains(0) {
            // A commit that touches nothing belongs to the repository as a whole.
            let mut all = RoaringBitmap::new();
            all.insert_range(0..segment.place_count()?);
            readable = owners(segment, all)?;
        }
        Ok(readable - owners(segment, forbidden)?)
    }
}

/// The entries that have one of `places`.
pub(super) fn owners(segment: &Segment, places: RoaringBitmap) -> Result<RoaringBitmap> {
    match segment.is_history() {
        true => places.iter().map(|number| Ok(segment.place(number)?.1.0)).collect(),
        false => Ok(places),
    }
}
