//! The parts of a repository-relative path.

pub fn file_name(path: &str) -> &str {
    path.rsplit_once('/').map_or(path, |(_, name)| name)
}

/// The folder that holds it, which is empty for the root.
pub fn folder(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(folder, _)| folder)
}

/// Where `relative` leads from `folder`, unless that is above the root.
pub fn join(folder: &str, relative: &str) -> Option<String> {
    let mut steps = Vec::new();
    for step in folder.split('/').chain(relative.split('/')) {
        match step {
            "" | "." => {}
            ".." => _ = steps.pop()?,
            _ => steps.push(step),
        }
    }
    Some(steps.join("/"))
}

/// What follows the name's last dot, so `.env` has the extension `env`.
pub fn extension(path: &str) -> &str {
    file_name(path).rsplit_once('.').map_or("", |(_, extension)| extension)
}

/// The name up to its last dot.
pub fn stem(path: &str) -> &str {
    let name = file_name(path);
    name.rsplit_once('.').map_or(name, |(stem, _)| stem)
}

/// The folders above the file, outermost first.
pub fn folders(path: &str) -> impl Iterator<Item = &str> {
    path.rsplit_once('/').into_iter().flat_map(|(folders, _)| folders.split('/'))
}

/// Whether frameworks keep an application's own code under this name. What lies directly inside is
/// named after the business, whatever else its name may mean.
pub fn holds_product_code(folder: &str) -> bool {
    const LAYERS: &[&str] = &[
        "controllers",
        "models",
        "views",
        "pages",
        "routes",
        "screens",
        "templates",
        "entities",
        "policies",
        "mailers",
    ];
    LAYERS.iter().any(|layer| folder.eq_ignore_ascii_case(layer))
}
