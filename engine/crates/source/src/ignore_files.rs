//! A tree's `.winzeignore` files, kept apart from it so that they can judge paths of other times.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use winze_base::Result;

use crate::rules::{ByFolder, Ignores, RuleFile, WINZEIGNORE};

/// The ignore files that hold for a source.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct IgnoreFiles {
    /// The root's path from the top of its work tree.
    prefix: String,
    ignore_case: bool,
    /// By their folders' paths from that top: empty, or with a last slash.
    texts: BTreeMap<String, String>,
    /// Those of another tree, which hold too.
    others: Option<Box<Self>>,
}

/// [`IgnoreFiles`], ready to match.
pub struct Ignored {
    prefix: String,
    rules: Option<ByFolder<Ignores>>,
    others: Option<Box<Self>>,
}

impl IgnoreFiles {
    pub(crate) fn add(&mut self, prefix: &str, file: &RuleFile) {
        prefix.clone_into(&mut self.prefix);
        self.ignore_case |= file.ignore_case;
        self.texts.insert(file.name[..file.base].into(), file.text().into());
    }

    pub(crate) fn and(self, others: &Self) -> Self {
        Self { others: (!others.is_empty()).then(|| Box::new(others.clone())), ..self }
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.texts.is_empty() && self.others.is_none()
    }

    /// Compiles them.
    pub fn compile(&self) -> Result<Ignored> {
        let mut rules = ByFolder::<Ignores>::default();
        for (folder, text) in &self.texts {
            let (name, ignore_case) = ([folder, WINZEIGNORE].concat(), self.ignore_case);
            let file =
                RuleFile { name, base: folder.len(), ignore_case, bytes: text.clone().into() };
            rules.beside(&file).push(&file)?;
        }
        let others =
            self.others.as_ref().map(|others| others.compile().map(Box::new)).transpose()?;
        Ok(Ignored {
            prefix: self.prefix.clone(),
            rules: (!self.is_empty()).then_some(rules),
            others,
        })
    }
}

impl Ignored {
    /// Whether a rule ignores `path` or a folder above it. That of a folder ends with `/`.
    pub fn covers(&self, path: &str) -> bool {
        let Some(rules) = &self.rules else { return false };
        if self.others.as_ref().is_some_and(|others| others.covers(path)) {
            return true;
        }
        let path = [&self.prefix, path].concat();
        let ignores = |path, is_folder| rules.of(path).rule_against(path, is_folder).is_some();
        crate::folders(&path).any(|folder| ignores(folder, true))
            || !path.ends_with('/') && ignores(&path, false)
    }
}
