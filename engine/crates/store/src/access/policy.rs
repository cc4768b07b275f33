//! A repository's rules, compiled to bitmaps.

use std::any::Any;
use std::sync::{Arc, Mutex, Weak};

use foldhash::HashMap;
use roaring::RoaringBitmap;
use winze_base::{Result, lock};

use super::compiled::Compiled;
use super::near::Near;
use super::{PathPattern, Rule, Verdict};
use crate::segment::Segment;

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
    pub(super) identity: Arc<()>,
    pub(super) tenant: String,
    /// Rule 0 is the repository's own readers, and matches everything.
    pub(super) rules: Vec<Prepared>,
    pub(super) near: Near,
    pub(super) rules_of_group: HashMap<String, RoaringBitmap>,
    compiled: Mutex<Vec<(Weak<Segment>, Arc<Compiled>)>>,
    pub(super) verdict: Mutex<LastVerdict>,
}

impl Policy {
    /// `readers` may read what no rule matches. Of the rules that match a path, the last decides.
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

    pub(super) fn compile(&self, segment: &Arc<Segment>) -> Result<Arc<Compiled>> {
        let mut cache = lock(&self.compiled);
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
