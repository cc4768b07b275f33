//! What a regex has to do with line ends, which the trigram index knows nothing of.

use regex_syntax::hir::{Class, Dot, Hir, HirKind, Look, Repetition};

/// Whether a regex has a part that could match a line end. Unless it `found_nothing`, only a part that
/// matches anything at all counts, since `\s` and `[^x]` are mostly meant within a line.
pub(super) fn is_meant_to_cross(regex: &str, found_nothing: bool) -> bool {
    fn any(hir: &Hir, test: &dyn Fn(&Hir) -> bool) -> bool {
        test(hir) || hir.kind().subs().iter().any(|sub| any(sub, test))
    }
    let anything = Hir::dot(Dot::AnyChar);
    let has_text_after_end = |hir: &Hir| {
        let subs = if let HirKind::Concat(subs) = hir.kind() { &subs[..] } else { &[] };
        let mut after = subs
            .iter()
            .skip_while(|it| !matches!(it.kind(), HirKind::Look(Look::End | Look::EndLF)));
        after.any(|it| it.properties().minimum_len() > Some(0))
    };
    regex_syntax::parse(regex).is_ok_and(|hir| match found_nothing {
        true => holds(&hir, b"\n") || any(&hir, &has_text_after_end),
        false => any(&hir, &|it| *it == anything),
    })
}

/// Whether any part of `hir` matches one of `bytes`.
fn holds(hir: &Hir, bytes: &[u8]) -> bool {
    bytes.iter().any(|byte| match hir.kind() {
        HirKind::Literal(literal) => literal.0.contains(byte),
        HirKind::Class(Class::Unicode(class)) => {
            class.iter().any(|it| (it.start()..=it.end()).contains(&char::from(*byte)))
        }
        HirKind::Class(Class::Bytes(class)) => {
            class.iter().any(|it| (it.start()..=it.end()).contains(byte))
        }
        other => other.subs().iter().any(|sub| holds(sub, &[*byte])),
    })
}

/// A regex without line ends, whose trigrams are on one line of every match of `hir`. Matches run over
/// LF only if `spans_lines`, but over CR in any case.
pub(super) fn within_a_line(hir: &Hir, spans_lines: bool) -> Hir {
    let longest = |pieces: &mut dyn Iterator<Item = Hir>| {
        pieces.max_by_key(|piece| piece.properties().minimum_len()).unwrap_or_else(Hir::empty)
    };
    let unknown = || {
        let sub = Box::new(Hir::dot(Dot::AnyCharExceptCRLF));
        Hir::repetition(Repetition { min: 0, max: None, greedy: true, sub })
    };
    let loosen = |hir: &Hir| within_a_line(hir, spans_lines);
    match hir.kind() {
        _ if !holds(hir, b"\r\n") => hir.clone(),
        HirKind::Capture(group) => loosen(&group.sub),
        HirKind::Alternation(subs) => Hir::alternation(subs.iter().map(loosen).collect()),
        HirKind::Concat(subs) => {
            let same_line = |a: &Hir, b: &Hir| !spans_lines || !holds(a, b"\n") && !holds(b, b"\n");
            longest(
                &mut subs
                    .chunk_by(same_line)
                    .map(|run| Hir::concat(run.iter().map(loosen).collect())),
            )
        }
        HirKind::Literal(literal) => {
            let pieces = literal.0.split(|byte| b"\r\n".contains(byte));
            Hir::concat(vec![unknown(), longest(&mut pieces.map(Hir::literal)), unknown()])
        }
        _ => unknown(),
    }
}
