//! The runtime that was installed together with winze's own wheel.
//!
//! ```text
//! PREFIX/bin/winze
//! PREFIX/lib/PYTHON/site-packages/onnxruntime    or lib64, or dist-packages
//! PREFIX/onnxruntime                             after `pip install --target PREFIX`
//! ```

use std::path::{Path, PathBuf};

use super::LIBRARY_FOLDER;

pub(crate) fn library(program: &Path) -> Option<PathBuf> {
    // pipx and uv put a link on the PATH.
    let program = program.canonicalize().ok()?;
    let prefix = program.parent().filter(|folder| folder.ends_with("bin"))?.parent()?;
    let pythons = ["lib", "lib64"].into_iter().flat_map(|lib| named(&prefix.join(lib), "python"));
    let packages = pythons.flat_map(|it| [it.join("site-packages"), it.join("dist-packages")]);
    // Cargo may install into a prefix that also has some other program's runtime.
    let has_winze = |folder: &PathBuf| {
        named(folder, "winze-").any(|it| it.extension().is_some_and(|end| end == "dist-info"))
    };
    let mut ours = packages.chain([prefix.to_owned()]).filter(has_winze);
    ours.find_map(|folder| named(&folder.join(LIBRARY_FOLDER), "libonnxruntime.").next())
}

/// What `folder` has whose name begins with `start`.
fn named(folder: &Path, start: &'static str) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = folder.read_dir().into_iter().flatten().flatten();
    entries
        .filter(move |it| it.file_name().to_string_lossy().starts_with(start))
        .map(|it| it.path())
}
