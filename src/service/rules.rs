//! What is said about access rules. Patterns and paths are for the owner and the log alone.

use std::cell::OnceCell;

use winze_engine::access::{Grant, Unmatched, Verdict};

use super::{Catalog, ServedRepo};
use crate::config::Config;
use crate::forgotten::{Identity, Likeness};
use crate::reply::{Access, RuleStatus};
use crate::visible::Shown;

const MOST_NAMED: usize = 3;

impl Catalog {
    /// A warning for the owner about each repository that has the source of an earlier one of its
    /// tenant, and other rules.
    pub fn twin_warnings(&self) -> Vec<String> {
        let identities = vec![OnceCell::new(); self.repos.len()];
        let folders = |at: usize| &self.repos[at].setup.folders;
        let identity = |at: usize| {
            identities[at].get_or_init(|| Identity::of(&self.repos[at].repo, folders(at)))
        };
        let warning = |(at, ServedRepo { repo, .. }): (usize, &ServedRepo)| {
            let is_twin = |(earlier, ServedRepo { repo: other, .. }): &(usize, &ServedRepo)| {
                other.tenant == repo.tenant
                    && (&other.readers, &other.rules) != (&repo.readers, &repo.rules)
                    && identity(at).likeness(&folders(at).root(repo), identity(*earlier))
                        >= Some(Likeness::Cloned)
            };
            let (_, twin) = self.repos[..at].iter().enumerate().find(is_twin)?;
            Some(format!(
                "{} and {} have the same source but different rules, so what one restricts may be \
                 readable through the other. Serve them as one repository, with `branches`.",
                twin.repo.name, repo.name
            ))
        };
        self.repos.iter().enumerate().filter_map(warning).collect()
    }
}

impl ServedRepo {
    /// A warning for the owner, if a rule matches no file.
    pub fn rule_warning(&self) -> Option<String> {
        self.warning(&*self.verdict()?)
    }

    /// The note for one caller, if a rule matches no file. The log hears of each change once.
    pub(super) fn rule_note(&self, grant: &Grant<'_>, is_owner: bool) -> Option<String> {
        if is_owner {
            return self.rule_warning();
        }
        let verdict = self.verdict()?;
        if verdict.is_news() {
            self.warning(&verdict).into_iter().for_each(|message| tracing::warn!("{message:#}"));
        }
        let name = &self.repo.name;
        grant.is_suspended_by(&verdict).then(|| {
            format!("{name} was not searched: an access rule needs its owner's attention.")
        })
    }

    /// What each rule covers, for a repository that has a configuration.
    pub(super) fn access(&self, config: &Config) -> Option<Access> {
        let tenant = self.repo.tenant.as_ref()?;
        let coverage = self.open().ok()?.repository.coverage(&self.policy).ok()?;
        let verdict = self.verdict().unwrap_or_default();
        let rules = self.repo.rules.iter().map(|rule| (&*rule.path, &rule.readers, rule.optional));
        let rules = [("**", &self.repo.readers, false)].into_iter().chain(rules);

        let users = config.users.iter().filter(|user| user.tenant == *tenant);
        let held: std::collections::HashSet<_> = users.flat_map(|user| &user.groups).collect();
        let named = rules.clone().flat_map(|(_, readers, _)| readers);
        let unheld = named.filter(|group| !held.contains(group)).map(|group| Shown::name(group));

        let rules = (0..).zip(rules.clone().zip(coverage)).map(|(number, (rule, coverage))| {
            let unmatched = verdict.unmatched.iter().find(|it| it.rule == number);
            RuleStatus {
                path: Shown::name(rule.0),
                readers: rule.1.iter().map(|group| Shown::name(group)).collect(),
                optional: rule.2,
                matches: coverage.matched,
                decides: coverage.decided,
                narrows: coverage.near,
                narrows_example: coverage.near_example.as_deref().map(Shown::name),
                unmatched: unmatched.map(|it| Shown::name(&it.path)),
            }
        });
        Some(Access { rules: rules.collect(), groups_without_users: unheld.collect() })
    }

    /// An index that cannot be read is reported by whatever reads it.
    fn verdict(&self) -> Option<std::sync::Arc<Verdict>> {
        let open = self.open().ok().filter(|_| !self.repo.rules.is_empty())?;
        open.repository.verdict(&self.policy).ok()?
    }

    fn warning(&self, Verdict { unmatched, .. }: &Verdict) -> Option<String> {
        let name = |Unmatched { rule, path, .. }: &Unmatched| format!("{path:?} in rule {rule}");
        let mut named: Vec<_> = unmatched.iter().take(MOST_NAMED).map(name).collect();
        if unmatched.len() > MOST_NAMED {
            named.push(format!("{} more", unmatched.len() - MOST_NAMED));
        }
        (!named.is_empty()).then(|| {
            format!(
                "{}: no file matches {}. Such a rule may have been meant for any file, so the \
                 repository is closed to all but its readers. Mend its path, or set `optional = true`.",
                self.repo.name,
                named.join(", ")
            )
        })
    }
}
