//! Which commit a file's text may be credited to.
//!
//! Git's own idea of what is modified needs a pass over the tree, and runs the filters that the
//! repository configures. So the one file that is read is compared with the commit's, when it is read.

use std::sync::{Arc, Mutex};

use foldhash::HashMap;
use winze_analysis::{analyze, decode};
use winze_base::{Result, lock};
use winze_source::Source;
use winze_store::segment::{ContentId, FileId, Segment};

/// How many comparisons are remembered.
const REMEMBERED: usize = 4096;

pub(crate) struct Credit {
    pub(super) source: Arc<dyn Source>,
    /// By commit, path and content.
    compared: Mutex<HashMap<(String, String, ContentId), bool>>,
}

impl Credit {
    pub fn new(source: Arc<dyn Source>) -> Self {
        Self { source, compared: Mutex::default() }
    }

    /// Whether the commit `head` has the text that is stored for this file.
    pub(super) fn holds(&self, head: &str, segment: &Segment, id: FileId) -> Result<bool> {
        let file = segment.file(id)?;
        let (path, content) = (segment.path(file)?, file.version().content);
        let key = (head.to_owned(), path.to_owned(), content);
        if let Some(&holds) = lock(&self.compared).get(&key) {
            return Ok(holds);
        }
        // The index answers while its source is away, but cannot vouch for a commit.
        let Some(Ok(committed)) = self.source.history().map(|history| history.read_at(head, path))
        else {
            return Ok(false);
        };
        let holds = match committed {
            None => false,
            Some(bytes) if ContentId::of(&bytes) == content => true,
            Some(bytes) => {
                // A checkout may change line ends, which are not shown.
                let stored = segment.text(file)?;
                let is_stored = |text: &str| text.lines().eq(stored.lines());
                // Only analysis gives the text of a PDF, or of a file with secrets.
                match file.flaws().masked || segment.language(file)? == "pdf" {
                    true => analyze(path, &bytes, None).is_ok_and(|it| is_stored(&it.text)),
                    false => is_stored(&decode(&bytes).0),
                }
            }
        };
        let mut compared = lock(&self.compared);
        if compared.len() == REMEMBERED {
            compared.clear();
        }
        compared.insert(key, holds);
        Ok(holds)
    }
}
