use winze_tokens::words;

use crate::analyze_prose;
use crate::card::{Form, has_card, unit_card};

#[test]
fn every_word_of_a_long_text_is_on_some_card() {
    let mut rng = fastrand::Rng::with_seed(1);
    for id in ["notes", "guide.md", "page.txt"].iter().cycle().take(60) {
        let mut text = String::from("# Title\n\n");
        for number in 0..rng.usize(30..900) {
            let word: String =
                format!("{number:03}").bytes().map(|digit| char::from(digit + 49)).collect();
            text += &(word + [" ", " ", " ", " ", ", ", ". ", "\n", ".\n\n"][rng.usize(..8)]);
        }
        let document = analyze_prose(id, text.clone(), &[]).unwrap();
        document.check().unwrap();
        let cards = document.units.iter().filter(|unit| has_card(&document, unit)).map(|unit| {
            let own = &document.readable()[unit.bytes.start as usize..unit.bytes.end as usize];
            unit_card(Form::Brief, document.kind, unit, own)
        });
        let cards = cards.collect::<Vec<_>>().join(" ").to_lowercase();
        let lost: Vec<_> =
            words(&text).filter(|word| !cards.contains(&word.to_lowercase())).collect();
        assert!(lost.is_empty(), "{id}: {lost:?}");
    }
}

#[test]
fn text_without_spaces_is_cut_too() {
    let document = analyze_prose("note", "在庫を確認します".repeat(200), &[]).unwrap();
    document.check().unwrap();
    assert!(document.units.iter().all(|unit| unit.bytes.len() <= 256));
}
