use lopdf::{Dictionary, Document, Object, ObjectId, Stream, dictionary};
use winze_document::Skip;

use super::{Budget, MAX_STREAM_BYTES, extract, is_pdf, pdf_pages};
use crate::tests::{fixture, outline, pieces};

mod fonts;

const HELLO: &str = "BT /F 10 Tf (hello) Tj ET ";
const PAGES: ObjectId = (1, 0);
const PAGE: ObjectId = (2, 0);
const FONT: ObjectId = (3, 0);
/// The object number of form 0.
const FORMS: u32 = 100;

/// A document whose one page draws `content`, and whose forms are named `/X0`, `/X1` and so on.
fn document(content: &str, forms: &[String]) -> Document {
    let mut document = Document::with_version("1.5");
    document.max_id = 1000;
    let stream = |content: &str| {
        let mut stream = Stream::new(dictionary! { "Subtype" => "Form" }, content.into());
        stream.compress().unwrap();
        Object::Stream(stream)
    };
    let mut names = Dictionary::new();
    for (index, form) in (0..).zip(forms) {
        document.objects.insert((FORMS + index, 0), stream(form));
        names.set(format!("X{index}"), (FORMS + index, 0));
    }
    let font = dictionary! { "Type" => "Font", "Subtype" => "Type1", "BaseFont" => "Times-Roman" };
    document.objects.insert(FONT, font.into());
    let resources = dictionary! { "Font" => dictionary! { "F" => FONT }, "XObject" => names };
    let content = document.add_object(stream(content));
    let page = dictionary! { "Type" => "Page", "Parent" => PAGES, "Contents" => content };
    document.objects.insert(PAGE, page.into());
    let kids = vec![PAGE.into()];
    let pages = dictionary! { "Type" => "Pages", "Kids" => kids, "Resources" => resources };
    document.objects.insert(PAGES, pages.into());
    let catalog = document.add_object(dictionary! { "Type" => "Catalog", "Pages" => PAGES });
    document.trailer.set("Root", catalog);
    document
}

fn saved(mut document: Document) -> Vec<u8> {
    let mut bytes = Vec::new();
    document.save_to(&mut bytes).unwrap();
    bytes
}

#[test]
fn pages_keep_their_numbers_past_a_blank_one() {
    let text = pdf_pages(&fixture("report.pdf")).unwrap();
    assert_eq!(text.matches("\n\x0c").count(), 2);
    let pages = pieces("pdf", &text);
    assert_eq!(outline(&pages), ["1-3 page 1", "5-9 page 3"]);
    assert!(pages[0].text.contains("The payment gateway in Zürich refused connections"));
    assert!(pages[1].text.contains("Platform Rotate the expired certificate"));
}

#[test]
fn embedded_fonts_are_decoded() {
    let text = pdf_pages(&fixture("django-test-classes.pdf")).unwrap();
    assert!(text.contains("standard library") && text.contains("TransactionTestCase"), "{text}");
}

#[test]
fn unreadable_files_give_their_reason() {
    assert_eq!(pdf_pages(&fixture("report-scanned.pdf")), Err(Skip::ScannedPdf));
    assert_eq!(pdf_pages(&fixture("report-password.pdf")), Err(Skip::EncryptedPdf));
    assert_eq!(pdf_pages(&fixture("report.pdf")[..400]), Err(Skip::BrokenPdf));
    assert_eq!(pdf_pages(b"%PDF-1.7\nnothing"), Err(Skip::BrokenPdf));
}

#[test]
fn a_file_that_opens_without_a_password_is_read() {
    assert_eq!(pdf_pages(&fixture("report-no-printing.pdf")), pdf_pages(&fixture("report.pdf")));
}

#[test]
fn the_header_decides_what_is_a_pdf() {
    assert!(is_pdf("download", b"%PDF-1.4"));
    assert!(is_pdf("A.PDF", b"\r\n%PDF-1.4"));
    assert!(!is_pdf("magic.c", b"#define MAGIC \"%PDF-\""));
    assert!(!is_pdf("large.pdf", b"version https://git-lfs.github.com/spec/v1"));
}

#[test]
fn words_are_told_from_where_glyphs_land() {
    let content = r"BT /F 10 Tf 12 TL [(W) 80 (ords) -300 (\256t a con-)] TJ (tainer well) ' ET";
    for turn in ["", "0 1 -1 0 0 0 cm "] {
        let text = pdf_pages(&saved(document(&format!("{turn}{content}"), &[])));
        assert_eq!(text.unwrap(), "Words fit a container\nwell\n");
    }
}

#[test]
fn object_streams_are_unpacked_within_the_budget() {
    let packed = |mut document: Document| {
        let mut bytes = Vec::new();
        document.save_modern(&mut bytes).unwrap();
        assert!(memchr::memmem::find(&bytes, b"/ObjStm").is_some());
        extract(&bytes, Budget::new(1 << 20))
    };
    let mut document = document(HELLO, &[]);
    assert_eq!(packed(document.clone()).unwrap(), "hello\n");
    document.add_object(vec![Object::Integer(0); 50_000]);
    assert_eq!(packed(document), Err(Skip::BrokenPdf));
}

#[test]
fn a_form_or_page_tree_that_contains_itself_is_read_once() {
    let mut document = document("/X0 Do", &[format!("{HELLO} /X0 Do")]);
    let pages = document.get_dictionary_mut(PAGES).unwrap();
    pages.set("Parent", PAGES);
    pages.get_mut(b"Kids").and_then(Object::as_array_mut).unwrap().push(PAGES.into());
    assert_eq!(pdf_pages(&saved(document)).unwrap(), "hello\n");
}

#[test]
fn forms_that_multiply_each_other_exhaust_the_budget() {
    let forms: Vec<_> = (1..15).map(|next| format!("/X{next} Do ").repeat(10)).collect();
    let bytes = saved(document(&format!("{HELLO} /X0 Do"), &forms));
    assert_eq!(extract(&bytes, Budget::new(1 << 20)).unwrap(), "hello\u{fffd}\n");
}

#[test]
fn a_decompression_bomb_is_refused() {
    let bytes = saved(document("/X0 Do", &[HELLO.to_owned() + &" ".repeat(MAX_STREAM_BYTES)]));
    assert!(bytes.len() < 200_000);
    assert_eq!(pdf_pages(&bytes), Err(Skip::BrokenPdf));
}

#[test]
fn text_that_could_not_be_read_leaves_a_mark() {
    let bomb = [" ".repeat(MAX_STREAM_BYTES + 1)];
    let deep: Vec<_> = (1..20).map(|next| format!("/X{next} Do")).collect();
    for (rest, forms) in
        [("/X0 Do", &bomb[..]), ("/X0 Do", &deep), (") (lost) Tj", &[]), ("/G 9 Tf (a) Tj", &[])]
    {
        let text = pdf_pages(&saved(document(&format!("{HELLO} {rest}"), forms)));
        assert_eq!(text.unwrap(), "hello\u{fffd}\n", "{rest}");
    }
    let mut short = document(HELLO, &[]);
    short.get_dictionary_mut(PAGES).unwrap().set("Count", 2);
    assert_eq!(pdf_pages(&saved(short)).unwrap(), "hello\u{fffd}\n");
}

#[test]
fn a_scanned_page_leaves_a_mark_and_an_illustration_does_not() {
    let mut document = document(&format!("{HELLO} /X0 Do"), &[String::new()]);
    let image = Stream::new(dictionary! { "Subtype" => "Image" }, vec![0]);
    document.objects.insert((FORMS, 0), image.into());
    let content = document.add_object(Stream::new(Dictionary::new(), b"/X0 Do".into()));
    let scan = dictionary! { "Type" => "Page", "Parent" => PAGES, "Contents" => content };
    let scan = document.add_object(scan);
    document.get_dictionary_mut(PAGES).unwrap().set("Kids", vec![PAGE.into(), scan.into()]);
    assert_eq!(pdf_pages(&saved(document)).unwrap(), "hello\n\x0c\u{fffd}\n");
}

#[test]
fn form_values_and_comments_are_read_once_each() {
    let looks = ["Oslo", "Norway"].map(|text| format!("BT /F 9 Tf ({text}) Tj ET"));
    let mut document = document(HELLO, &looks);
    let text = lopdf::text_string;
    let look = |form| dictionary! { "N" => (FORMS + form, 0) };
    let field = document.add_object(dictionary! { "V" => text("東京\r本社") });
    let annotations = [
        ("Widget", dictionary! { "V" => text("Oslo"), "AP" => look(0) }),
        ("Widget", dictionary! { "V" => text("NO"), "AP" => look(1) }),
        ("Widget", dictionary! { "Parent" => field }),
        ("Widget", dictionary! { "V" => vec![text("red"), text("green")] }),
        ("Widget", dictionary! { "V" => text("hunter2"), "Ff" => 1 << 13 }),
        ("Widget", dictionary! { "V" => "Off" }),
        ("Text", dictionary! { "Contents" => Object::string_literal(*b"Check\rthis") }),
    ];
    let annotations = annotations.map(|(subtype, mut entries)| {
        entries.set("Type", "Annot");
        entries.set("Subtype", subtype);
        Object::from(document.add_object(entries))
    });
    document.get_dictionary_mut(PAGE).unwrap().set("Annots", annotations.to_vec());
    let mut packed = Vec::new();
    document.clone().save_modern(&mut packed).unwrap();
    for bytes in [saved(document), packed] {
        let expected = "hello\nOslo\nNorway\nNO\n東京\n本社\nred\ngreen\nCheck\nthis\n";
        assert_eq!(pdf_pages(&bytes).unwrap(), expected);
    }
}

#[test]
fn actual_text_replaces_the_glyphs_that_it_covers() {
    let content = "BT /F 10 Tf (o) Tj /Span <</ActualText (ffi)>> BDC (XY) Tj EMC (ce) Tj ET";
    assert_eq!(pdf_pages(&saved(document(content, &[]))).unwrap(), "office\n");
}

#[test]
fn damaged_files_do_not_panic() {
    let mut random = fastrand::Rng::with_seed(7);
    let mut read = 0;
    for name in ["report.pdf", "report-no-printing.pdf", "django-test-classes.pdf"] {
        let original = fixture(name);
        for _ in 0..150 {
            let mut bytes = original.clone();
            for _ in 0..random.usize(1..8) {
                bytes[random.usize(..original.len())] = b"0 9[(</-R\xff"[random.usize(..10)];
            }
            // Not through `pdf_pages`, whose thread would hide a panic.
            if let Ok(text) = extract(&bytes, Budget::new(64 << 20)) {
                read += usize::from(!pieces("pdf", &text).is_empty());
            }
        }
    }
    assert!(read > 100, "only {read} were read");
}
