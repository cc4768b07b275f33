//! What a whole listing says besides its files, and which narrows what other times may show.

use winze_base::{Error, Result};
use winze_source::{IgnoreFiles, Ignored, Listing};
use winze_store::access::labels;
use winze_store::segment::FileId;
use winze_store::{LiveSegment, Manifest};

use super::forgotten::Forgotten;
use super::lineage::Lineage;

/// [`Manifest::ignore_files`] and [`Manifest::aliases`], as they should be.
pub(super) struct Screens {
    ignore_files: serde_json::Value,
    aliases: Vec<(String, String)>,
}

impl Screens {
    /// It also takes the files out of `listing` that are forgotten under another name.
    pub fn take_from(listing: &mut Listing, forgotten: &Forgotten) -> Self {
        let mut aliases = Vec::new();
        if !listing.moves.is_empty() {
            let lineage =
                Lineage::new(&[], listing.moves.drain(..).map(|step| (1, step)).collect());
            listing.entries.retain(|entry| {
                let names = lineage.later_names(0, &entry.path);
                let is_kept = names.iter().all(|name| forgotten.matching(name).is_none());
                aliases.extend(names.into_iter().map(|name| (entry.path.clone(), name)));
                is_kept
            });
        }
        let files = Some(&listing.ignore_files).filter(|files| !files.is_empty());
        Self { ignore_files: serde_json::to_value(files).expect("plain data"), aliases }
    }

    pub fn are_in(&self, manifest: &Manifest) -> bool {
        self.ignore_files == manifest.ignore_files && self.aliases == manifest.aliases
    }

    pub fn put_in(&self, manifest: &mut Manifest) {
        manifest.ignore_files.clone_from(&self.ignore_files);
        manifest.aliases.clone_from(&self.aliases);
    }
}

/// The names whose lines no diff may hold: those that are forgotten or ignored now.
pub(super) struct KeptOut<'a> {
    pub forgotten: &'a Forgotten,
    ignored: Ignored,
}

impl<'a> KeptOut<'a> {
    pub fn new(forgotten: &'a Forgotten, manifest: &Manifest) -> Result<Self> {
        Ok(Self { forgotten, ignored: ignore_files(manifest)?.compile()? })
    }

    pub fn has(&self, name: &str) -> bool {
        self.forgotten.matching(name).is_some() || self.ignored.covers(name)
    }

    /// Whether a stored commit's diff, if it has one, leaves out just these.
    pub fn is_obeyed_by(&self, live: &LiveSegment, id: FileId) -> Result<bool> {
        Ok(live.labels(id)?.all(|label| match labels::as_section(label) {
            Some((_, name)) => !self.has(name),
            None => labels::as_kept_out(label).is_none_or(|name| self.has(name)),
        }))
    }
}

pub(super) fn ignore_files(manifest: &Manifest) -> Result<IgnoreFiles> {
    let files = serde_json::from_value::<Option<_>>(manifest.ignore_files.clone());
    Ok(files.map_err(|why| Error::corrupt(why.to_string()))?.unwrap_or_default())
}
