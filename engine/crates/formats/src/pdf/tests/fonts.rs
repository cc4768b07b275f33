use encoding_rs::{BIG5, EUC_KR, GBK, SHIFT_JIS};
use lopdf::{Dictionary, Object, Stream, dictionary};

use super::{Budget, FONT, Skip, document, extract, pdf_pages, saved};

fn hex(codes: &[u8]) -> String {
    format!("<{}>", codes.iter().map(|code| format!("{code:02x}")).collect::<String>())
}

/// A page that shows `content` in `font`, whose object 4 is a stream of `data`.
fn file(font: Dictionary, data: &[u8], content: &str) -> Vec<u8> {
    let mut document = document(&format!("BT /F 10 Tf {content} ET"), &[]);
    document.objects.insert(FONT, font.into());
    let mut stream = Stream::new(Dictionary::new(), data.into());
    stream.compress().unwrap();
    document.objects.insert((4, 0), stream.into());
    saved(document)
}

fn read(font: Dictionary, data: &[u8], codes: &[u8]) -> Result<String, Skip> {
    pdf_pages(&file(font, data, &format!("{} Tj", hex(codes))))
}

fn composite(encoding: &str, ordering: &str) -> Dictionary {
    let text = Object::string_literal;
    let collection = dictionary! { "Registry" => text("Adobe"), "Ordering" => text(ordering) };
    let descendant = dictionary! { "Subtype" => "CIDFontType0", "CIDSystemInfo" => collection };
    let descendants = vec![descendant.into()];
    dictionary! { "Subtype" => "Type0", "Encoding" => encoding, "DescendantFonts" => descendants }
}

fn named(subtype: &str, first: u8, names: &[&str]) -> Dictionary {
    let names = names.iter().map(|&name| name.into());
    let differences: Vec<Object> = [first.into()].into_iter().chain(names).collect();
    dictionary! { "Subtype" => subtype, "Encoding" => dictionary! { "Differences" => differences } }
}

#[test]
fn predefined_character_maps_are_known() {
    for (map, ordering, encoding, text) in [
        ("90ms-RKSJ-H", "Japan1", SHIFT_JIS, "請求書A4を送る"),
        ("GBK-EUC-H", "GB1", GBK, "发票号码"),
        ("ETen-B5-H", "CNS1", BIG5, "發票號碼"),
        ("KSCms-UHC-H", "Korea1", EUC_KR, "청구서"),
    ] {
        let read = read(composite(map, ordering), b"", &encoding.encode(text).0);
        assert_eq!(read.unwrap().trim_end(), text);
    }
    let read = read(composite("Identity-H", "Japan1"), b"", &[3, 0x4b, 3, 0x4d]);
    assert_eq!(read.unwrap(), "あい\n");
}

#[test]
fn columns_are_lines_and_spread_ideographs_are_one_word() {
    let codes = |text| hex(&SHIFT_JIS.encode(text).0);
    let columns = format!(
        "{} Tj 0 -20 Td {} Tj -15 20 Td {} Tj",
        codes("春眠"),
        codes("不覚"),
        codes("処処")
    );
    let columns = file(composite("90ms-RKSJ-V", "Japan1"), b"", &columns);
    assert_eq!(pdf_pages(&columns).unwrap(), "春眠不覚\n処処\n");
    let spread = format!("3 Tc {} Tj", codes("請求書"));
    let spread = file(composite("90ms-RKSJ-H", "Japan1"), b"", &spread);
    assert_eq!(pdf_pages(&spread).unwrap(), "請求書\n");
}

#[test]
fn glyphs_without_characters_leave_a_mark() {
    let mut font = composite("Identity-H", "Identity");
    assert_eq!(read(font.clone(), b"", b"\0A\0B"), Err(Skip::ScannedPdf));
    font.set("ToUnicode", (4, 0));
    let map = b"1 begincodespacerange <0000> <ffff> endcodespacerange
        2 beginbfchar <0001> <fb01> <0002> <2f47> endbfchar";
    assert_eq!(read(font, map, b"\0\x01\0\x08\0\x09\0\x02").unwrap(), "fi\u{fffd}日\n");
}

#[test]
fn built_in_encodings_are_known() {
    let symbol = dictionary! { "Subtype" => "Type1", "BaseFont" => "Symbol" };
    assert_eq!(read(symbol, b"", b"lmW").unwrap().chars().next(), Some('λ'));

    // A compact font in which the codes 1 and 2 are the standard glyphs `oslash` and `l`.
    let program = [
        &b"\x01\0\x04\x01"[..],
        b"\0\x01\x01\x01\x02A",
        b"\0\x01\x01\x01\x07\xa8\x0f\xad\x10\xb1\x11",
        b"\0\0\0\0\0\0\0\0",
        b"\0\0\x93\0\x4d",
        b"\0\x02\x01\x02",
        b"\0\x03\x01\x01\x02\x03\x04\x0e\x0e\x0e",
    ];
    let descriptor = dictionary! { "Flags" => 4, "FontFile3" => (4, 0) };
    let font = dictionary! { "Subtype" => "Type1", "FontDescriptor" => descriptor };
    assert_eq!(read(font, &program.concat(), &[1, 2]).unwrap(), "øl\n");
}

#[test]
fn bitmap_fonts_of_tex_are_read_by_their_codes() {
    let font = named("Type3", 110, &["a110", "a111"]);
    assert_eq!(read(font, b"", b"noon").unwrap(), "noon\n");
}

#[test]
fn right_to_left_text_is_put_in_reading_order() {
    let font = named("Type1", 1, &["uni05D0", "uni05D1", "uni05D2"]);
    assert_eq!(read(font, b"", b"a \x03 \x02\x01 b").unwrap(), "a \u{5d0}\u{5d1} \u{5d2} b\n");
}

#[test]
fn a_font_cannot_take_more_than_the_budget() {
    let far = dictionary! {
        "Subtype" => "Type1", "FirstChar" => 1_i64 << 40, "LastChar" => 1_i64 << 41, "Widths" => vec![]
    };
    assert_eq!(read(far, b"", b"far").unwrap(), "far\n");

    let mapped = dictionary! { "Subtype" => "Type1", "ToUnicode" => (4, 0) };
    let bomb = file(mapped, &[b' '; 1 << 20], "(a) Tj");
    assert_eq!(extract(&bomb, Budget::new(4 << 20)), Err(Skip::BrokenPdf));

    let mut cycle = composite("Identity-H", "Japan1");
    cycle.set("DescendantFonts", vec![Object::from(FONT); 1000]);
    assert_eq!(extract(&file(cycle, b"", "(ab) Tj"), Budget::new(4 << 20)), Err(Skip::BrokenPdf));
}
