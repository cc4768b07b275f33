//! Which language a file is in, and what users call it.

use std::sync::LazyLock;

use foldhash::HashMap;
use regex::Regex;

use super::path::{extension, file_name, stem};
use Family::{Build, Code, Config, Prose};

/// What files in a language are usually for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    Code,
    /// Configuration that defines things: targets, options, resources.
    Build,
    Config,
    /// Also records, logs and translations.
    Prose,
}

/// Name, family and extensions.
pub const LANGUAGES: &[(&str, Family, &str)] = &[
    ("ada", Code, "adb ads"),
    ("assembly", Code, "s asm nasm"),
    ("astro", Code, "astro"),
    ("awk", Code, "awk"),
    ("bash", Code, "sh bash zsh ksh bats ash dash ebuild bashrc zshrc bash_profile profile"),
    ("batch", Code, "bat cmd"),
    ("c", Code, "c h"),
    ("clojure", Code, "clj cljs cljc"),
    ("cobol", Code, "cob cbl"),
    ("coffeescript", Code, "coffee"),
    ("cpp", Code, "cc cpp cxx c++ hh hpp hxx h++ ipp inl tpp tcc ino cu cuh"),
    ("crystal", Code, "cr"),
    ("csharp", Code, "cs csx"),
    ("css", Code, "css scss sass less styl"),
    ("cython", Code, "pyx pxd pxi"),
    ("d", Code, "d"),
    ("dart", Code, "dart"),
    ("elixir", Code, "ex exs"),
    ("elm", Code, "elm"),
    ("erlang", Code, "erl hrl"),
    ("fish", Code, "fish"),
    ("fortran", Code, "f f77 f90 f95 f03 for"),
    ("fsharp", Code, "fs fsi fsx"),
    ("gdscript", Code, "gd"),
    ("gleam", Code, "gleam"),
    ("go", Code, "go"),
    ("graphql", Code, "graphql gql"),
    ("groovy", Code, "groovy"),
    ("haskell", Code, "hs lhs hsc"),
    ("haxe", Code, "hx"),
    ("java", Code, "java"),
    ("javascript", Code, "js jsx mjs cjs"),
    ("julia", Code, "jl"),
    ("kotlin", Code, "kt kts"),
    ("lean", Code, "lean"),
    ("lex", Code, "l"),
    ("lisp", Code, "lisp el cl lsp"),
    ("lua", Code, "lua luau"),
    ("nim", Code, "nim"),
    ("objective-c", Code, "m mm"),
    ("ocaml", Code, "ml mli"),
    ("odin", Code, "odin"),
    ("pascal", Code, "pas dpr"),
    ("perl", Code, "pl pm t"),
    ("php", Code, "php phtml"),
    ("powershell", Code, "ps1 psm1 psd1"),
    ("protobuf", Code, "proto"),
    ("purescript", Code, "purs"),
    ("python", Code, "py pyi pyw"),
    ("r", Code, "r"),
    ("ruby", Code, "rb rake gemspec ru podspec"),
    ("rust", Code, "rs"),
    ("scala", Code, "scala sc"),
    ("scheme", Code, "scm ss rkt"),
    ("shader", Code, "glsl hlsl wgsl vert frag metal"),
    ("solidity", Code, "sol"),
    ("sql", Code, "sql"),
    ("svelte", Code, "svelte"),
    ("swift", Code, "swift"),
    ("tcl", Code, "tcl"),
    (
        "template",
        Code,
        "j2 jinja jinja2 erb ejs hbs mustache twig liquid haml pug tmpl tpl cshtml razor jsp heex eex",
    ),
    ("thrift", Code, "thrift"),
    ("typescript", Code, "ts tsx mts cts"),
    ("verilog", Code, "v sv svh"),
    ("vhdl", Code, "vhd vhdl"),
    ("vim", Code, "vim"),
    ("visual-basic", Code, "vb vbs bas"),
    ("vue", Code, "vue"),
    ("yacc", Code, "y yy"),
    ("zig", Code, "zig"),
    ("cmake", Build, "cmake"),
    ("dockerfile", Build, "dockerfile"),
    ("gradle", Build, "gradle"),
    ("hcl", Build, "tf tfvars hcl"),
    ("kconfig", Build, "kconfig"),
    ("make", Build, "mk mak make"),
    ("meson", Build, "meson"),
    ("m4", Build, "m4 ac"),
    ("nix", Build, "nix"),
    ("starlark", Build, "bzl bazel star"),
    ("devicetree", Config, "dts dtsi dtso"),
    (
        "ini",
        Config,
        "ini cfg conf config cnf properties editorconfig gitconfig gitmodules service desktop cabal env",
    ),
    ("json", Config, "json jsonc json5 geojson webmanifest"),
    ("toml", Config, "toml"),
    (
        "xml",
        Config,
        "xml xsd xsl xslt plist csproj vbproj fsproj vcxproj props targets xaml resx svg",
    ),
    ("yaml", Config, "yaml yml"),
    ("asciidoc", Prose, "adoc asciidoc"),
    ("csv", Prose, "csv"),
    ("diff", Prose, "diff patch"),
    ("gettext", Prose, "po pot"),
    ("html", Prose, "html htm xhtml"),
    ("jsonl", Prose, "jsonl ndjson"),
    ("latex", Prose, "tex bib"),
    ("log", Prose, "log"),
    ("markdown", Prose, "md markdown mdx mdown mkd"),
    ("notebook", Prose, "ipynb"),
    ("org", Prose, "org"),
    ("pdf", Prose, "pdf"),
    ("restructuredtext", Prose, "rst rest"),
    ("roff", Prose, "man roff"),
    ("text", Prose, "txt text"),
    ("tsv", Prose, "tsv tab"),
];

static BY_EXTENSION: LazyLock<HashMap<&str, &str>> = LazyLock::new(|| {
    let rows = LANGUAGES.iter();
    rows.flat_map(|&(name, _, all)| all.split(' ').map(move |one| (one, name))).collect()
});

static FAMILIES: LazyLock<HashMap<&str, Family>> =
    LazyLock::new(|| LANGUAGES.iter().map(|&(name, family, _)| (name, family)).collect());

pub fn family(language: &str) -> Family {
    FAMILIES.get(language).copied().unwrap_or(Prose)
}

pub fn has_definitions(language: &str) -> bool {
    matches!(family(language), Code | Build)
}

/// The name that documents carry for a language as a user typed it: `C++`, `py`, `golang`.
/// An unknown name comes back in lower case.
pub fn language_named(typed: &str) -> String {
    let typed = typed.trim().trim_start_matches(['*', '.']).to_lowercase();
    let known = alias(&typed).or_else(|| BY_EXTENSION.get(typed.as_str()).copied());
    known.map_or(typed, str::to_owned)
}

/// Names and nicknames, which include the interpreters that a shebang names.
fn alias(name: &str) -> Option<&'static str> {
    Some(match name {
        "c#" | "c-sharp" | "c_sharp" => "csharp",
        "f#" => "fsharp",
        "cplusplus" | "cuda" => "cpp",
        "golang" => "go",
        "shell" | "shellscript" | "shell script" | "sh" | "zsh" | "ksh" | "dash" | "ash"
        | "bats" => "bash",
        "node" | "nodejs" | "ecmascript" | "javascriptreact" | "bun" => "javascript",
        "deno" | "ts-node" | "tsx" | "typescriptreact" => "typescript",
        "python2" | "python3" | "pypy" | "uv" => "python",
        "objc" | "objectivec" | "objective c" => "objective-c",
        "makefile" => "make",
        "docker" => "dockerfile",
        "terraform" => "hcl",
        "jupyter" | "jupyter notebook" => "notebook",
        "pwsh" => "powershell",
        "gawk" => "awk",
        "rscript" => "r",
        "tclsh" | "expect" => "tcl",
        "luajit" => "lua",
        "runghc" | "runhaskell" => "haskell",
        "elisp" | "emacs lisp" => "lisp",
        "racket" | "guile" => "scheme",
        "plain" | "plaintext" => "text",
        _ => return FAMILIES.get_key_value(name).map(|(name, _)| *name),
    })
}

pub fn detect(path: &str, text: &str) -> &'static str {
    let name = file_name(path).to_ascii_lowercase();
    // `config.h.in` and `settings.yml.example` are in the language of what they become.
    let name = match extension(&name) {
        "in" | "example" | "sample" | "dist" | "template" | "orig" | "bak" => stem(&name),
        digits if digits.parse::<u32>().is_ok() && stem(&name).ends_with(".log") => stem(&name),
        _ => &name,
    };
    let language = by_name(name)
        .or_else(|| BY_EXTENSION.get(extension(name)).copied())
        .or_else(|| by_shebang(text))
        .or_else(|| by_name(name.split(['.', '-']).next()?).filter(|&found| found != "starlark"))
        .unwrap_or("text");
    match extension(name) {
        "h" => header_language(text),
        // Qt keeps its translations in XML under TypeScript's extension.
        "ts" if text.starts_with("<?xml") => "xml",
        _ => language,
    }
}

fn by_name(name: &str) -> Option<&'static str> {
    Some(match name {
        "makefile" | "gnumakefile" | "kbuild" | "justfile" => "make",
        "cmakelists.txt" => "cmake",
        "dockerfile" | "containerfile" => "dockerfile",
        "kconfig" => "kconfig",
        "meson.build" | "meson_options.txt" => "meson",
        "workspace" | "tiltfile" => "starlark",
        "gemfile" | "rakefile" | "podfile" | "vagrantfile" | "brewfile" | "fastfile" => "ruby",
        "jenkinsfile" => "groovy",
        "sconstruct" | "sconscript" => "python",
        "pkgbuild" | "apkbuild" => "bash",
        "pipfile" | "cargo.lock" | "poetry.lock" | "uv.lock" => "toml",
        ".babelrc" | ".eslintrc" | ".prettierrc" | "composer.lock" | "flake.lock" => "json",
        ".clang-format" | ".clang-tidy" => "yaml",
        _ => return None,
    })
}

fn by_shebang(text: &str) -> Option<&'static str> {
    let line = text.strip_prefix("#!")?.lines().next()?;
    let mut words = line.split_whitespace().map(file_name);
    let program =
        words.find(|word| *word != "env" && !word.starts_with('-') && !word.contains('='))?;
    alias(&program.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.').to_ascii_lowercase())
}

/// Three languages share `.h`.
fn header_language(text: &str) -> &'static str {
    static NOT_C: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = r"(?m-u)^[ \t]*(?:@interface |@protocol |#import <\w+/|typedef NS_|template ?<|using namespace |namespace(?: [\w:]+)?\s*\{|class \w[\w ]*(?:[{;]|: ?(?:public|private|protected) |\s+\{)|(?:public|private|protected):\r?$|#include <[a-z_]+>)";
        Regex::new(pattern).expect("a constant pattern")
    });
    let head = &text[..text.floor_char_boundary(32 << 10)];
    let Some(first) = NOT_C.find(head) else { return "c" };
    let is_objc = ["@", "#import", "typedef"]
        .iter()
        .any(|mark| first.as_str().trim_ascii_start().starts_with(mark));
    // Objective-C++ may begin as C++ does.
    if is_objc || head.contains("\n@end") { "objective-c" } else { "cpp" }
}
