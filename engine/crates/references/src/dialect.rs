//! The languages that are resolved, and the rules in which they differ.

use serde::{Deserialize, Serialize};

/// A set of rules for names. JavaScript and TypeScript have one between them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Dialect {
    Python,
    Script,
    Go,
    Java,
    Kotlin,
    Rust,
    C,
    Cpp,
    CSharp,
    Ruby,
    Php,
}

use Dialect::*;

impl Dialect {
    /// `None` for a language whose names are not resolved.
    pub fn of(language: &str) -> Option<Self> {
        Some(match language {
            "python" => Python,
            "javascript" | "typescript" | "vue" | "svelte" | "astro" => Script,
            "go" => Go,
            "java" => Java,
            "kotlin" => Kotlin,
            "rust" => Rust,
            "c" => C,
            "cpp" => Cpp,
            "csharp" => CSharp,
            "ruby" => Ruby,
            "php" => Php,
            _ => return None,
        })
    }

    /// Whether code in one can name what the other declares.
    pub(crate) fn reaches(self, other: Self) -> bool {
        self == other
            || matches!((self, other), (Java, Kotlin) | (Kotlin, Java) | (C, Cpp) | (Cpp, C))
    }

    /// Whether it is C or C++, whose facts are read from the text when they are needed.
    pub fn is_c(self) -> bool {
        matches!(self, C | Cpp)
    }

    /// Whether a type's members can be named inside it without a receiver.
    pub(crate) fn has_implicit_receiver(self) -> bool {
        matches!(self, Java | Kotlin | Cpp | CSharp | Ruby)
    }

    /// Whether many files add to one namespace, so that a name is found without naming its file.
    pub(crate) fn shares_namespaces(self) -> bool {
        !matches!(self, Python | Script | Rust)
    }

    /// Whether a method leaves in sight those of its bases that take other parameters.
    pub(crate) fn inherits_overloads(self) -> bool {
        matches!(self, Java | Kotlin | CSharp)
    }

    /// The method that makes a type's instances, where that is not named as the type is.
    pub(crate) fn constructor(self) -> Option<&'static str> {
        match self {
            Python => Some("__init__"),
            Script => Some("constructor"),
            Ruby => Some("initialize"),
            Php => Some("__construct"),
            _ => None,
        }
    }

    /// Whether a type can be declared in several parts.
    pub(crate) fn reopens_types(self) -> bool {
        matches!(self, CSharp | Ruby)
    }

    /// Whether a local variable hides outer names even before its declaration.
    pub(crate) fn hoists(self) -> bool {
        matches!(self, Python | Script)
    }

    /// Whether a value may have members that its type does not declare.
    pub(crate) fn is_dynamic(self) -> bool {
        matches!(self, Python | Script | Ruby | Php)
    }

    /// Whether a name that no scope declares may still be the project's own, through a macro or a
    /// global.
    pub(crate) fn has_unseen_names(self) -> bool {
        matches!(self, Script | Rust | C | Cpp | Ruby)
    }
}
