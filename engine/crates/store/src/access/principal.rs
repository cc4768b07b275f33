//! Who is asking.

/// A caller, as the program has identified them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Principal {
    /// They can read nothing of any other tenant.
    pub tenant: String,
    /// Rules and documents name these as their readers.
    pub groups: Vec<String>,
}

impl Principal {
    /// A member of `groups` in `tenant`.
    pub fn new<G: Into<String>>(tenant: &str, groups: impl IntoIterator<Item = G>) -> Self {
        Self { tenant: tenant.into(), groups: groups.into_iter().map(Into::into).collect() }
    }
}
