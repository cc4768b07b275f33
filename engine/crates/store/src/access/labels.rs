//! How a document's tags and readers are stored. Each sort has its own first letter, so no tag can
//! pass for a group.

pub fn tag(name: &str) -> String {
    format!("t{name}")
}

pub fn reader(group: &str) -> String {
    format!("r{group}")
}
