//! Which commit a file's text may be credited to.
//!
//! Git's own idea of what is modified needs a pass over the tree, and runs the filters that the
//! repository configures. So the one file that is read is compared with the commit's, when it is read.

use std::path::Path;
use std::sync::PoisonError;

use super::{Manifest, Sight};
use crate::Result;
use crate::segment::{FileId, Segment};
use crate::source::Tree;
use crate::text::{analyze, decode};

/// The commit that is checked out, if it holds the text that is stored for this file.
pub(super) fn revision(
    manifest: &Manifest,
    segment: &Segment,
    sight: &Sight,
    id: FileId,
) -> Result<Option<String>> {
    let file = segment.file(id)?;
    let own = Some(segment.revision(file)?).filter(|id| !id.is_empty());
    if segment.is_history() {
        return Ok(own.map(str::to_owned));
    }
    // The manifest has none until the first pass is over.
    let Some(head) = manifest.revision.as_deref().or(own) else { return Ok(None) };
    let compared = || sight.compared.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some((_, holds)) = compared().get(&id).filter(|(known, _)| known == head) {
        return Ok(holds.then(|| head.to_owned()));
    }
    let path = segment.path(file)?;
    let committed = Tree::open(Path::new(&manifest.root)).and_then(|tree| tree.read_at(head, path));
    // The index answers while its source is away, but cannot vouch for a commit.
    let Ok(committed) = committed else { return Ok(None) };
    let stored = segment.text(file)?;
    // A checkout may change line ends, which are not shown.
    let is_stored = |text: &str| text.lines().eq(stored.lines());
    let holds = committed.is_some_and(|bytes| {
        // Only analysis gives the text of a PDF, or of a file with secrets.
        let needs_analysis =
            file.flaws().masked || segment.language(file).is_ok_and(|l| l == "pdf");
        match needs_analysis {
            true => analyze(path, &bytes, None).is_ok_and(|document| is_stored(&document.text)),
            false => is_stored(&decode(&bytes).0),
        }
    });
    compared().insert(id, (head.to_owned(), holds));
    Ok(holds.then(|| head.to_owned()))
}
