//! What the fuzz targets of the on-disk readers share.

use winze_analysis::analyze;
use winze_storage::{Container, ContainerWriter, Layout};
use winze_store::segment::{ContentId, Metadata, Prepared, SegmentWriter, Version};

/// Alters the sections of a good file as `edits` says, and gives it right checksums again, so that
/// the damage reaches the readers. Each five bytes are a section, a position and a value.
pub fn altered(good: &[u8], layout: Layout, edits: &[u8]) -> Vec<u8> {
    let good = Container::from_bytes(good, layout).unwrap();
    let section = |number| good.section(number).unwrap().all().unwrap().to_vec();
    let mut sections: Vec<_> = (0..layout.sections.len()).map(section).collect();
    for &[choice, low, middle, high, value] in edits.as_chunks().0 {
        let section = &mut sections[usize::from(choice & 31) % layout.sections.len()];
        let at = u32::from_le_bytes([low, middle, high, 0]) as usize % (section.len() + 1);
        match choice >> 5 {
            7 => section.truncate(at),
            6 => section.iter_mut().skip(at).take(4).for_each(|byte| *byte = value),
            _ => section.iter_mut().skip(at).take(1).for_each(|byte| *byte = value),
        }
    }
    let mut file = ContainerWriter::new(layout);
    sections.iter().for_each(|section| file.section(section));
    file.finish()
}

/// The paths in [`sample_segment`].
pub const PATHS: [&str; 5] = ["a/feed.jsonl", "a/key.bin", "b/net.py", "b/page.html", "c.md"];

/// A segment with code, a readable view, a skipped file, and enough records for long postings lists.
pub fn sample_segment() -> Vec<u8> {
    let records = (0..270).map(|number| {
        let text = "retry ".repeat(1 + number % 3) + if number % 5 == 0 { "later" } else { "" };
        format!("{{\"id\": \"T-{number}\", \"text\": \"{text}\"}}\n")
    });
    let texts: [&str; 5] = [
        &records.collect::<String>(),
        "\0",
        "LIMIT = 3\n\nclass Net:\n    def retry_call(self):\n        # Très bien.\n        return LIMIT\n",
        "<h1>Retry</h1>\n<p>Call again.</p>\n<h2>Limit</h2>\n<p>Three times.</p>\n",
        "# Net\nRetry a call.\n",
    ];
    let mut writer = SegmentWriter::default();
    for (path, text) in PATHS.into_iter().zip(texts) {
        let version = Version { content: ContentId::of(text.as_bytes()), generated: None };
        writer.add(Prepared::new(
            Metadata::new(path.into(), version),
            analyze(path, text.as_bytes(), None),
        ));
    }
    writer.finish()
}
