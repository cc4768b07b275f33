//! Who is asking. It comes from the transport, and never from an argument.

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Caller {
    /// Whoever runs the command. They hold the index files, so no rule could bind them.
    Owner,
    /// A `[[user]]`. The tenant and groups are looked up at each call, so a change applies at once.
    User(String),
    /// The subject of a verified access token.
    Subject { name: String, tenant: String, groups: Vec<String> },
    /// Not identified. They may read nothing, and exist for the audit log.
    Unknown,
}

impl Caller {
    pub fn is_owner(&self) -> bool {
        *self == Self::Owner
    }
}
