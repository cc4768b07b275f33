//! Every term of any text can be found in an index of that text.
#![no_main]

use winze_lexical::{Field, LexicalIndex, LexicalWriter};
use winze_storage::Region;
use winze_tokens::{parts, terms_of, words};

libfuzzer_sys::fuzz_target!(|text: &str| {
    for word in words(text) {
        assert_eq!(parts(word).collect::<String>(), word.replace('_', ""));
    }
    let mut writer = LexicalWriter::default();
    writer.add_text([Field::File], text, 1);
    writer.end_document(Field::File);
    let sections = writer.finish();
    let index = LexicalIndex::open(|number| Ok(Region::plain(&sections[number]))).unwrap();
    index.check().unwrap();
    for term in terms_of(text) {
        assert_eq!(index.entry(&term).unwrap().postings(Field::File).len(), 1, "{term:?}");
    }
});
