//! Telling files that people maintain here from those that a program wrote or that were copied in.

mod marker;
mod vendored;

use winze_document::language::{Family, family};
use winze_document::path::{extension, file_name};
use winze_document::units::is_numeric;

/// In a larger table of constants, the names would take as much room again as the text.
const MAX_NAMED_TABLE_BYTES: usize = 128 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Authorship {
    Written,
    /// Generated or vendored, but with definitions worth naming.
    Generated,
    /// Tables, lock files and minified code, whose structure tells a reader nothing.
    Data,
}

pub(crate) fn authorship(path: &str, language: &str, text: &str) -> Authorship {
    let name = &file_name(path).to_ascii_lowercase();
    let is_code = family(language) == Family::Code;
    let is_table = is_code && is_table(text);
    if is_data_by_name(name, text)
        || is_minified(language, text)
        || is_table && text.len() > MAX_NAMED_TABLE_BYTES
    {
        Authorship::Data
    } else if is_table
        || vendored::is_vendored(path, language, text)
        || is_generated_by_name(name)
        || marker::has_marker(language, text)
    {
        Authorship::Generated
    } else {
        Authorship::Written
    }
}

fn is_data_by_name(name: &str, text: &str) -> bool {
    const ENDINGS: &[&str] = &[
        "-lock.json",
        "-lock.yaml",
        ".lock.json",
        ".lock.hcl",
        "-shrinkwrap.json",
        ".min.js",
        ".min.mjs",
        "-min.js",
        ".min.css",
    ];
    matches!(name, "go.sum" | "go.work.sum" | "package.resolved")
        || matches!(extension(name), "lock" | "lockfile" | "svg")
        || extension(name) == "map"
            && text.trim_start().starts_with('{')
            && text.contains("\"mappings\"")
        || ENDINGS.iter().any(|end| name.ends_with(end))
}

fn is_generated_by_name(name: &str) -> bool {
    const ENDINGS: &[&str] = &[
        "_pb2.py",
        "_pb2.pyi",
        "_pb2_grpc.py",
        ".pb.go",
        ".pb.cc",
        ".pb.h",
        ".pb.gw.go",
        ".pb.swift",
        ".pb.dart",
        "_pb.js",
        "_pb.d.ts",
        ".g.dart",
        ".freezed.dart",
        ".g.cs",
        ".designer.cs",
        ".snap",
        ".pbxproj",
    ];
    name.contains(".generated.")
        || name.starts_with("zz_generated")
        || ENDINGS.iter().any(|end| name.ends_with(end))
}

/// Most of the file lies in very long lines, and those are code rather than one embedded string.
fn is_minified(language: &str, text: &str) -> bool {
    if !matches!(language, "javascript" | "css") {
        return false;
    }
    let is_packed = |line: &&str| {
        line.len() > 500 && line.bytes().filter(|b| b";{(,".contains(b)).count() > line.len() / 50
    };
    text.lines().filter(is_packed).map(str::len).sum::<usize>() > text.len() / 2
}

/// Long, and nearly all rows of numbers or numeric constants that nobody has explained.
fn is_table(text: &str) -> bool {
    const LEAST_ROWS: usize = 1000;
    let (mut rows, mut others) = (0, 0);
    if text.len() < LEAST_ROWS * 16 {
        return false;
    }
    for line in text.lines().map(str::trim_ascii) {
        if line.len() < 3 || matches!(line.as_bytes()[0], b'/' | b'*') {
            continue;
        }
        let is_row = match line.strip_prefix("#define") {
            Some(_) => line.rsplit([' ', '\t']).next().is_some_and(is_number),
            None => {
                line.rsplit_once('=').is_some_and(|(name, value)| {
                    value.ends_with(',')
                        && !name.starts_with('.')
                        && is_number(value.trim_ascii_start())
                }) || is_numeric(line)
            }
        };
        *(if is_row { &mut rows } else { &mut others }) += 1;
        // Ordinary code shows itself early, and is not read to its end.
        if others > 400 + rows {
            return false;
        }
    }
    rows >= LEAST_ROWS && rows >= others * 6
}

fn is_number(word: &str) -> bool {
    word.trim_start_matches(['(', '-']).starts_with(|c: char| c.is_ascii_digit())
}
