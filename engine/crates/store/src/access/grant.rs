//! The right to read.

use std::sync::{Arc, Weak};

use roaring::RoaringBitmap;
use winze_base::{Error, Result};

use super::places::UNKNOWN;
use super::{Policy, Principal, Verdict, labels};
use crate::segment::Segment;

/// The right to read some of an index. Nothing is searched, counted or read without one.
pub struct Grant<'p>(Right<'p>);

#[derive(Clone)]
enum Right<'p> {
    Everything,
    /// A policy, and those of its rules that name the caller.
    Rules(&'p Policy, RoaringBitmap),
    /// The documents that name one of the caller's groups.
    Documents(Principal),
}

/// Equal for grants that allow the same.
pub(crate) enum GrantKey {
    Everything,
    Rules(Weak<()>, RoaringBitmap),
    Groups(Vec<String>),
}

impl GrantKey {
    /// Whether its policy has been dropped, so that no such grant can be made again.
    pub fn is_obsolete(&self) -> bool {
        matches!(self, Self::Rules(policy, _) if policy.strong_count() == 0)
    }
}

impl PartialEq for GrantKey {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Everything, Self::Everything) => true,
            (Self::Rules(a, these), Self::Rules(b, those)) => a.ptr_eq(b) && these == those,
            (Self::Groups(these), Self::Groups(those)) => these == those,
            _ => false,
        }
    }
}

impl Policy {
    /// What `who` may read, or `None` where no rule could give them anything. That depends on the
    /// rules alone, so it tells nothing of the files.
    pub fn grant(&self, who: &Principal) -> Option<Grant<'_>> {
        let rules = who.groups.iter().filter_map(|group| self.rules_of_group.get(group));
        let rules = rules.fold(RoaringBitmap::new(), |all, rules| all | rules);
        (who.tenant == self.tenant && !rules.is_empty()).then_some(Grant(Right::Rules(self, rules)))
    }
}

impl Grant<'static> {
    /// The owner's right.
    pub fn everything() -> Self {
        Self(Right::Everything)
    }

    /// The right to read the documents of `who`'s tenant that name one of their groups. It opens
    /// nothing in a repository, where a [`Policy`] makes the grants.
    pub fn to(who: Principal) -> Self {
        Self(Right::Documents(who))
    }
}

impl Grant<'_> {
    /// Whether a rule that matches no file leaves its holder out, who may then read nothing.
    pub fn is_suspended_by(&self, verdict: &Verdict) -> bool {
        let Right::Rules(_, granted) = &self.0 else { return false };
        verdict.unmatched.iter().any(|unmatched| !granted.contains(unmatched.rule))
    }

    /// What is left of it under its policy's verdict. A suspended grant has no rules, and so another
    /// key: what is cached for a segment never depends on the rest of the index.
    #[doc(hidden)]
    pub fn under(&self, verdict: impl FnOnce(&Policy) -> Result<Arc<Verdict>>) -> Result<Self> {
        Ok(Self(match &self.0 {
            Right::Rules(policy, _) if self.is_suspended_by(&*verdict(policy)?) => {
                Right::Rules(policy, RoaringBitmap::new())
            }
            right => right.clone(),
        }))
    }

    /// What is left of it among the documents of `tenant`.
    #[doc(hidden)]
    pub fn among_documents_of(&self, tenant: &str) -> Result<Self> {
        Ok(Self(match &self.0 {
            Right::Rules(..) => {
                let why = "documents name their own readers; use `Grant::to` in place of a policy's grant";
                return Err(Error::Invalid(why.into()));
            }
            Right::Documents(who) if who.tenant != tenant => {
                Right::Documents(Principal { groups: Vec::new(), ..who.clone() })
            }
            right => right.clone(),
        }))
    }

    pub(crate) fn key(&self) -> GrantKey {
        match &self.0 {
            Right::Everything => GrantKey::Everything,
            Right::Rules(policy, rules) => {
                GrantKey::Rules(Arc::downgrade(&policy.identity), rules.clone())
            }
            Right::Documents(who) => GrantKey::Groups(who.groups.clone()),
        }
    }

    /// The files of `segment` that may be read.
    pub(super) fn readable(&self, segment: &Arc<Segment>) -> Result<RoaringBitmap> {
        let mut readable = RoaringBitmap::new();
        readable.insert_range(0..segment.file_count());
        match &self.0 {
            Right::Everything => {}
            Right::Rules(policy, granted) => {
                readable -= segment.owners(segment.places_starting_with(UNKNOWN)?.collect())?;
                let compiled = policy.compile(segment)?;
                let rules = compiled.decided.iter().chain(&compiled.near);
                rules
                    .filter(|(rule, _)| !granted.contains(**rule))
                    .for_each(|(_, files)| readable -= files);
            }
            Right::Documents(who) => {
                let mut named = RoaringBitmap::new();
                for group in &who.groups {
                    named |= segment.labelled(&labels::reader(group))?;
                }
                readable &= named;
            }
        }
        Ok(readable)
    }
}
