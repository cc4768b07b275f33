//! One file of a commit's diff, as text.
//!
//! Each side is masked whole before any line is taken from it. A line in the middle of a key says
//! nothing of what it is.

use std::fmt::Write;
use std::ops::Range;

use winze_document::path::extension;
use winze_document::{Flaws, Skip, language};
use winze_formats as formats;
use winze_secrets as secrets;

use super::analyze::stars;
use super::bytes::{decode, not_text};

/// How many unchanged lines are shown around a change.
const CONTEXT: usize = 3;

/// The lines that were removed, and those that took their place. They count from 0.
pub type Edit = (Range<usize>, Range<usize>);

/// The hunks of a unified diff, given the path and bytes of the file before and after. With `edits`
/// of `None`, every line has changed. A line's sign is its first byte.
pub fn lines_of_change(
    sides: [Option<(&str, &[u8])>; 2],
    edits: Option<&[Edit]>,
) -> Result<(String, Flaws), Skip> {
    let mut flaws = Flaws::default();
    let [before, after] = sides.map(|side| {
        side.map_or(Ok(String::new()), |(path, bytes)| masked(path, bytes, &mut flaws))
    });
    let (before, after) = (before?, after?);
    let [old, new] = [&before, &after].map(|text| Vec::from_iter(text.split_terminator('\n')));
    let whole = [(0..old.len(), 0..new.len())];
    let edits = edits.unwrap_or(if old.is_empty() && new.is_empty() { &[] } else { &whole });
    let mut text = String::new();
    for near in edits.chunk_by(|a, b| b.0.start.saturating_sub(a.0.end) <= 2 * CONTEXT) {
        write_hunk(&mut text, near, &old, &new).ok_or(Skip::Undecodable)?;
    }
    flaws.masked &= text.contains('*');
    Ok((text, flaws))
}

/// At least as masked as [`analyze`](crate::analyze) leaves it, with its lines where git sees them.
fn masked(path: &str, bytes: &[u8], flaws: &mut Flaws) -> Result<String, Skip> {
    let is_pdf = bytes.starts_with(b"%PDF-") || extension(path).eq_ignore_ascii_case("pdf");
    let is_utf16 = matches!(bytes, [0xff, 0xfe, ..] | [0xfe, 0xff, ..]);
    let other = (is_pdf || is_utf16).then_some(Skip::Binary);
    if let Some(why) = secrets::withheld_by_name(path).or(other).or_else(|| not_text(path, bytes)) {
        return Err(why);
    }
    let (text, garbled) = decode(bytes);
    if secrets::is_key_file(path, &text) {
        return Err(Skip::PrivateKey);
    }
    let (language, stars_before) = (language::detect(path, &text), stars(&text));
    let mut text = secrets::mask_secrets(text.into_owned());
    if let Some(view) = formats::divide(path, language, &text).and_then(|division| division.view) {
        secrets::mask_view(view, &mut text);
    }
    *flaws = Flaws {
        masked: flaws.masked || stars(&text) != stars_before,
        garbled: flaws.garbled || garbled,
    };
    Ok(text)
}

/// `None` if the edits do not fit the lines.
fn write_hunk(text: &mut String, edits: &[Edit], old: &[&str], new: &[&str]) -> Option<()> {
    let (first, last) = (edits.first()?, edits.last()?);
    let lead = CONTEXT.min(first.0.start).min(first.1.start);
    let tail =
        CONTEXT.min(old.len().checked_sub(last.0.end)?).min(new.len().checked_sub(last.1.end)?);
    let spans = [first.0.start - lead..last.0.end + tail, first.1.start - lead..last.1.end + tail];
    let [from, to] = spans
        .each_ref()
        .map(|it| format!("{},{}", it.start + usize::from(!it.is_empty()), it.len()));
    let _ = writeln!(text, "@@ -{from} +{to} @@");

    let (mut at, end) = ([spans[0].start, spans[1].start], spans.map(|it| it.end..it.end).into());
    for (removed, added) in edits.iter().chain([&end]) {
        let same = old.get(at[0]..removed.start)?.iter().zip(new.get(at[1]..added.start)?);
        same.for_each(|(old, new)| text.extend([" ", &masked_in_either(old, new), "\n"]));
        old.get(removed.clone())?.iter().for_each(|line| text.extend(["-", line, "\n"]));
        new.get(added.clone())?.iter().for_each(|line| text.extend(["+", line, "\n"]));
        at = [removed.end, added.end];
    }
    Some(())
}

/// An edit nearby can make a line that has not changed a secret, or end its being one.
fn masked_in_either(old: &str, new: &str) -> String {
    let bytes = old.bytes().zip(new.bytes()).map(|(old, new)| if old == new { old } else { b'*' });
    String::from_utf8_lossy(&bytes.collect::<Vec<_>>()).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::analyze;

    fn change(path: &str, before: &str, after: &str, edits: &[Edit]) -> Result<String, Skip> {
        let sides = [before, after].map(|text| Some((path, text.as_bytes())));
        lines_of_change(sides, Some(edits)).map(|(text, _)| text)
    }

    #[test]
    fn edits_that_are_near_share_a_hunk_and_those_that_do_not_fit_give_none() {
        let before: String = (1..=20).map(|number| format!("{number}\n")).collect();
        let after = before.replacen("2\n", "", 1).replacen("4\n", "four\n", 1) + "end";
        assert_eq!(
            change("a.txt", &before, &after, &[(1..2, 1..1), (3..4, 2..3), (20..20, 19..20)])
                .unwrap(),
            "@@ -1,7 +1,6 @@\n 1\n-2\n 3\n-4\n+four\n 5\n 6\n 7\n@@ -18,3 +17,4 @@\n 18\n 19\n 20\n+end\n"
        );
        let new = lines_of_change([None, Some(("a.txt", b"one\n"))], None).unwrap();
        assert_eq!(new.0, "@@ -0,0 +1,1 @@\n+one\n");
        assert!(change("a.txt", "1\n", "2\n", &[(0..5, 0..1)]).is_err());
    }

    #[test]
    fn a_side_is_masked_as_its_file_is_and_an_unchanged_line_as_either_side_has_it() {
        let body = "MIIEowIBAAKCAQEAx4Zq8Xv3LpTn2Kd9Rw7Yb5Hc1Jm6Fs0Ug8Ve4Qa2Wi7Ot3Pl\n".repeat(3);
        let key =
            format!("x\n-----BEGIN RSA PRIVATE KEY-----\n{body}-----END RSA PRIVATE KEY-----\n");
        let page = "<p>postgres://app:Zq8Xv3LpTn2K&#64;db.internal/app</p>\n";
        for (path, text) in
            [("a.py", &*key), ("a.md", &key), ("a.html", page), (".env", "A=1"), ("a.bin", "\0")]
        {
            let expected = analyze(path, text.as_bytes(), None).map(|document| document.text);
            assert_eq!(masked(path, text.as_bytes(), &mut Flaws::default()), expected, "{path}");
        }
        let plain = key.replacen("BEGIN RSA PRIVATE KEY", "sample", 1);
        assert!(!change("a.py", &key, &plain, &[(1..2, 1..2)]).unwrap().contains("Zq8X"));
    }
}
