//! Finds the definition that a qualified name means: `Class.method`, `module::function`.

use winze_base::Result;
use winze_document::path::{folders, stem};
use winze_tokens as tokens;

use super::evidence::Evidence;
use super::paths::ENTRY_POINTS;

/// Qualifiers that say where the speaker stands, and name nothing.
const RELATIVE: [&str; 4] = ["self", "this", "super", "crate"];

/// A name, and what is said to hold it.
pub(super) struct Qualified<'q> {
    pub name: &'q str,
    /// Outermost first.
    qualifiers: Vec<&'q str>,
}

/// How well a definition agrees with a qualified name. Greater is better.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Fit {
    /// How many qualifiers name something around it, in order.
    qualifiers: usize,
    is_same_case: bool,
    /// Nothing lies between it and the last qualifier: `shop.run` is not `shop.Job.run`.
    is_direct: bool,
}

impl<'q> Qualified<'q> {
    /// `symbol` holds only words and their separators.
    pub fn parse(symbol: &'q str) -> Option<Self> {
        let steps = symbol.split("->").flat_map(|part| part.split(['.', ':', '#', '\\']));
        let steps = steps.map(|step| step.trim_matches(['$', '(', ')']));
        let mut qualifiers: Vec<_> = steps.filter(|step| !step.is_empty()).collect();
        let name = qualifiers.pop()?;
        qualifiers.retain(|qualifier| !RELATIVE.contains(qualifier));
        (!qualifiers.is_empty()).then_some(Self { name, qualifiers })
    }

    /// The unit of a file that defines the name within its last qualifier, and how well it fits.
    pub fn defined_in(&self, evidence: &Evidence<'_>) -> Result<Option<(Fit, usize)>> {
        let (file, term) = (&evidence.file, tokens::name_term(self.name));
        let records = file.segment.units_of(file.record)?;
        let mut best: Option<(Fit, usize)> = None;
        for (at, _) in evidence.units.iter().enumerate().filter(|(_, it)| it.defines.title > 0.0) {
            let names = file.segment.names(&records[at])?;
            let own = std::iter::once((names.name.to_owned(), ""));
            let members = names.defines().map(|member| (member, names.name));
            for (name, owner) in own.chain(members).filter(|it| tokens::name_term(&it.0) == term) {
                let scope: Vec<_> =
                    tokens::words(names.scope).chain(tokens::words(owner)).collect();
                let fit = self.fit(file.path, &scope, name == self.name);
                if fit > best.map(|(fit, _)| fit) {
                    best = fit.map(|fit| (fit, at));
                }
            }
        }
        Ok(best)
    }

    fn fit(&self, path: &str, scope: &[&str], is_same_case: bool) -> Option<Fit> {
        let module: Vec<_> = folders(path).chain([stem(path)]).collect();
        let around = [&module, scope].concat();
        let mut outwards = around.iter().rev().enumerate();
        let mut qualifiers = self.qualifiers.iter().rev();
        let last = qualifiers.next()?;
        let (distance, holder) = outwards.find(|(_, step)| is_alike(step, last))?;
        let further = qualifiers.take_while(|it| outwards.any(|(_, step)| is_alike(step, it)));
        let is_scope = distance < scope.len();
        let stands_for_folder = scope.is_empty() && ENTRY_POINTS.contains(&stem(path));
        Some(Fit {
            qualifiers: 1 + further.count(),
            is_same_case: is_same_case && (holder == last || !is_scope),
            is_direct: distance <= usize::from(stands_for_folder),
        })
    }
}

/// `step_pack`, `step-pack` and `StepPack` are alike, as a module and its file are.
fn is_alike(a: &str, b: &str) -> bool {
    fn letters(text: &str) -> impl Iterator<Item = char> {
        text.chars().filter(|c| c.is_alphanumeric()).map(|c| c.to_ascii_lowercase())
    }
    letters(a).eq(letters(b))
}
