//! From a user's text to a regex that cannot leave its line.

use regex_syntax::ast::{self, Ast, ClassSetItem};
use regex_syntax::hir::translate::TranslatorBuilder;
use regex_syntax::hir::{
    Class, ClassBytes, ClassBytesRange, ClassUnicode, ClassUnicodeRange, Hir, HirKind, Look,
};
use winze_base::{Error, Result};

/// Expanding and case-folding a Unicode class is slow, and comes before the limit on compiled size.
const MAX_CLASSES: usize = 500;
const MAX_NESTING: u32 = 100;

pub(crate) fn parse(text: &str, ignore_case: bool) -> Result<Hir> {
    let mut parser = ast::parse::ParserBuilder::new().nest_limit(MAX_NESTING).build();
    let ast = parser.parse(text).map_err(|error| malformed(text, error.kind(), error.span()))?;
    ast::visit(&ast, ClassCount(0))?;
    let hir = TranslatorBuilder::new()
        .case_insensitive(ignore_case)
        .build()
        .translate(text, &ast)
        .map_err(|error| malformed(text, error.kind(), error.span()))?;
    confine(&hir)?.ok_or_else(|| {
        Error::Invalid(
            "the regex can match nothing within a line: it needs a line end or has an empty class; \
             use $ for the end of a line"
                .into(),
        )
    })
}

/// The regex for text that stands for itself.
pub(crate) fn verbatim(text: &str, ignore_case: bool) -> Hir {
    if !ignore_case {
        return Hir::literal(text.as_bytes());
    }
    Hir::concat(text.chars().map(|c| Hir::class(Class::Unicode(cases_of(c)))).collect())
}

/// The characters that equal `c` when case is ignored, itself included.
pub(crate) fn cases_of(c: char) -> ClassUnicode {
    let mut class = ClassUnicode::new([ClassUnicodeRange::new(c, c)]);
    class.case_fold_simple();
    class
}

fn malformed(text: &str, why: impl std::fmt::Display, span: &ast::Span) -> Error {
    let place = text.char_indices().take_while(|&(at, _)| at < span.start.offset).count() + 1;
    let mend = match text.get(span.start.offset..span.end.offset) {
        Some("(?!" | "(?<!") => "to leave out lines, give `without` a regex for them",
        Some("(?=" | "(?<=") => "a plain group finds the same lines",
        _ => "put a backslash before punctuation that stands for itself, or use mode exact",
    };
    Error::Invalid(format!("the regex is invalid at character {place}: {why}; {mend}"))
}

/// Takes line ends out of classes, makes every anchor a line's, and drops groups, which nothing
/// reads. `None` matches nothing.
fn confine(hir: &Hir) -> Result<Option<Hir>> {
    let all = |subs: &[Hir]| subs.iter().map(confine).collect::<Result<Vec<_>>>();
    Ok(match hir.kind() {
        HirKind::Literal(literal) if literal.0.contains(&b'\n') => {
            return Err(Error::Invalid(
                "the regex holds a newline, but a regex matches within one line; use $ for the end \
                 of a line, or mode exact for text that spans lines"
                    .into(),
            ));
        }
        // Not an error by itself, so that `\r?$` works.
        HirKind::Literal(literal) if literal.0.contains(&b'\r') => None,
        HirKind::Class(class) => {
            let mut class = class.clone();
            match &mut class {
                Class::Unicode(class) => class.difference(&ClassUnicode::new(
                    ['\n', '\r'].map(|end| ClassUnicodeRange::new(end, end)),
                )),
                Class::Bytes(class) => class.difference(&ClassBytes::new(
                    [b'\n', b'\r'].map(|end| ClassBytesRange::new(end, end)),
                )),
            }
            (!class.is_empty()).then(|| Hir::class(class))
        }
        HirKind::Look(Look::Start | Look::StartLF) => Some(Hir::look(Look::StartCRLF)),
        HirKind::Look(Look::End | Look::EndLF) => Some(Hir::look(Look::EndCRLF)),
        HirKind::Empty | HirKind::Literal(_) | HirKind::Look(_) => Some(hir.clone()),
        HirKind::Capture(group) => confine(&group.sub)?,
        HirKind::Repetition(repetition) => match confine(&repetition.sub)? {
            Some(sub) => Some(Hir::repetition(repetition.with(sub))),
            None => (repetition.min == 0).then(Hir::empty),
        },
        HirKind::Concat(subs) => all(subs)?.into_iter().collect::<Option<_>>().map(Hir::concat),
        HirKind::Alternation(subs) => {
            let possible: Vec<Hir> = all(subs)?.into_iter().flatten().collect();
            (!possible.is_empty()).then(|| Hir::alternation(possible))
        }
    })
}

struct ClassCount(usize);

impl ClassCount {
    fn add(&mut self, is_class: bool) -> Result<()> {
        self.0 += usize::from(is_class);
        if self.0 > MAX_CLASSES {
            return Err(Error::Invalid(format!(
                "the regex has more than {MAX_CLASSES} character classes, which is the limit; \
                 split it into several searches"
            )));
        }
        Ok(())
    }
}

impl ast::Visitor for ClassCount {
    type Output = ();
    type Err = Error;

    fn finish(self) -> Result<()> {
        Ok(())
    }

    fn visit_pre(&mut self, ast: &Ast) -> Result<()> {
        self.add(matches!(ast, Ast::ClassUnicode(_) | Ast::ClassPerl(_) | Ast::ClassBracketed(_)))
    }

    fn visit_class_set_item_pre(&mut self, item: &ClassSetItem) -> Result<()> {
        use ClassSetItem::{Bracketed, Perl, Unicode};
        self.add(matches!(item, Unicode(_) | Perl(_) | Bracketed(_)))
    }

    fn visit_class_set_binary_op_pre(&mut self, _: &ast::ClassSetBinaryOp) -> Result<()> {
        self.add(true)
    }
}
