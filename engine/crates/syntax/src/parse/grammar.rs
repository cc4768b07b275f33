//! The grammars, and the languages that they are for.

use tree_sitter::Language;
use winze_document::path::extension;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Grammar {
    Bash,
    C,
    Cpp,
    CSharp,
    Dart,
    Elixir,
    Go,
    Hcl,
    Java,
    JavaScript,
    Kotlin,
    Lua,
    Php,
    Protobuf,
    Python,
    Ruby,
    Rust,
    Scala,
    Swift,
    Tsx,
    TypeScript,
}

impl Grammar {
    pub fn of(path: &str, language: &str) -> Option<Self> {
        Some(match language {
            "bash" => Self::Bash,
            "c" => Self::C,
            "cpp" => Self::Cpp,
            "csharp" => Self::CSharp,
            "dart" => Self::Dart,
            "elixir" => Self::Elixir,
            "go" => Self::Go,
            "hcl" => Self::Hcl,
            "java" => Self::Java,
            "javascript" => Self::JavaScript,
            "kotlin" => Self::Kotlin,
            "lua" => Self::Lua,
            "php" => Self::Php,
            "protobuf" => Self::Protobuf,
            "python" => Self::Python,
            "ruby" => Self::Ruby,
            "rust" => Self::Rust,
            "scala" => Self::Scala,
            "swift" => Self::Swift,
            "tsx" => Self::Tsx,
            "typescript" if extension(path).eq_ignore_ascii_case("tsx") => Self::Tsx,
            "typescript" => Self::TypeScript,
            _ => return None,
        })
    }

    /// `None` if its feature is off.
    pub fn language(self) -> Option<Language> {
        match self {
            #[cfg(feature = "bash")]
            Self::Bash => Some(tree_sitter_bash::LANGUAGE.into()),
            #[cfg(feature = "c")]
            Self::C => Some(tree_sitter_c::LANGUAGE.into()),
            #[cfg(feature = "cpp")]
            Self::Cpp => Some(tree_sitter_cpp::LANGUAGE.into()),
            #[cfg(feature = "csharp")]
            Self::CSharp => Some(tree_sitter_c_sharp::LANGUAGE.into()),
            #[cfg(feature = "dart")]
            Self::Dart => Some(tree_sitter_dart::LANGUAGE.into()),
            #[cfg(feature = "elixir")]
            Self::Elixir => Some(tree_sitter_elixir::LANGUAGE.into()),
            #[cfg(feature = "go")]
            Self::Go => Some(tree_sitter_go::LANGUAGE.into()),
            #[cfg(feature = "hcl")]
            Self::Hcl => Some(tree_sitter_hcl::LANGUAGE.into()),
            #[cfg(feature = "java")]
            Self::Java => Some(tree_sitter_java::LANGUAGE.into()),
            #[cfg(feature = "javascript")]
            Self::JavaScript => Some(tree_sitter_javascript::LANGUAGE.into()),
            #[cfg(feature = "kotlin")]
            Self::Kotlin => Some(tree_sitter_kotlin_ng::LANGUAGE.into()),
            #[cfg(feature = "lua")]
            Self::Lua => Some(tree_sitter_lua::LANGUAGE.into()),
            #[cfg(feature = "php")]
            Self::Php => Some(tree_sitter_php::LANGUAGE_PHP.into()),
            #[cfg(feature = "protobuf")]
            Self::Protobuf => Some(tree_sitter_proto::LANGUAGE.into()),
            #[cfg(feature = "python")]
            Self::Python => Some(tree_sitter_python::LANGUAGE.into()),
            #[cfg(feature = "ruby")]
            Self::Ruby => Some(tree_sitter_ruby::LANGUAGE.into()),
            #[cfg(feature = "rust")]
            Self::Rust => Some(tree_sitter_rust::LANGUAGE.into()),
            #[cfg(feature = "scala")]
            Self::Scala => Some(tree_sitter_scala::LANGUAGE.into()),
            #[cfg(feature = "swift")]
            Self::Swift => Some(tree_sitter_swift::LANGUAGE.into()),
            #[cfg(feature = "typescript")]
            Self::Tsx => Some(tree_sitter_typescript::LANGUAGE_TSX.into()),
            #[cfg(feature = "typescript")]
            Self::TypeScript => Some(tree_sitter_typescript::LANGUAGE_TYPESCRIPT.into()),
            #[allow(unreachable_patterns, reason = "with every feature on")]
            _ => None,
        }
    }
}
