//! A git URL, whose credentials only git may see.

use std::borrow::Cow;
use std::fmt;
use std::path::Path;
use std::sync::LazyLock;
use std::time::Duration;

use anyhow::{Result, anyhow, ensure};
use percent_encoding::percent_decode_str;
use regex::Regex;
use url::Url;

#[derive(Clone, PartialEq)]
pub struct Remote {
    url: String,
    shown: String,
    secrets: Vec<String>,
    /// `None` follows the remote's default branch.
    pub branch: Option<String>,
    pub poll: Duration,
}

impl Remote {
    pub(super) fn new(
        url: &str,
        branch: Option<String>,
        poll: Duration,
        folder: &Path,
    ) -> Result<Self> {
        let odd = |c: char| c.is_whitespace() || c.is_control() || ":*?[\\^~".contains(c);
        ensure!(
            branch.as_ref().is_none_or(|branch| !branch.is_empty() && !branch.contains(odd)),
            "`branch` is not a branch's name"
        );
        ensure!(!url.is_empty() && !url.starts_with('-'), "`url` is not a git URL");
        if !url.contains("://") {
            // `host:path` and a plain path have no place for a password.
            let url =
                if url.contains(':') { url.into() } else { folder.join(url).display().to_string() };
            return Ok(Self { shown: url.clone(), url, secrets: Vec::new(), branch, poll });
        }
        let mut parsed = Url::parse(url)
            .map_err(|why| anyhow!("`url` is not a URL ({why}); percent-encode its password"))?;
        // A token often stands in the user's place. A short name such as `git` is no token.
        let user = Some(parsed.username()).filter(|user| user.len() >= 8);
        let secrets = [parsed.password(), user, parsed.query()].into_iter().flatten();
        let secrets = secrets
            .filter(|secret| !secret.is_empty())
            .flat_map(|secret| {
                [secret.into(), percent_decode_str(secret).decode_utf8_lossy().into()]
            })
            .collect();
        // These fail only for a URL that cannot hold credentials.
        let _ = (parsed.set_password(None), parsed.set_username(""));
        parsed.set_query(None);
        parsed.set_fragment(None);
        Ok(Self { url: url.into(), shown: parsed.into(), secrets, branch, poll })
    }

    pub fn url_for_git(&self) -> &str {
        &self.url
    }

    pub fn shown(&self) -> &str {
        &self.shown
    }

    /// What git or the remote said, less this URL's credentials.
    pub fn redact(&self, message: &str) -> String {
        let message = without_credentials(message).into_owned();
        self.secrets.iter().fold(message, |message, secret| message.replace(secret, "***"))
    }
}

impl fmt::Debug for Remote {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.shown)
    }
}

/// Removes the user and password from every URL in `text`.
pub fn without_credentials(text: &str) -> Cow<'_, str> {
    static USER: LazyLock<Regex> =
        LazyLock::new(|| Regex::new("://[^/ \n\"]*@").expect("the pattern is valid"));
    if text.contains("://") { USER.replace_all(text, "://") } else { text.into() }
}
