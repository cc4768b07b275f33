//! A git URL, whose credentials only git may see.

use std::borrow::Cow;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::Duration;

use anyhow::{Result, anyhow, ensure};
use percent_encoding::percent_decode_str;
use regex::Regex;
use url::Url;

use crate::paths::resolve;

#[derive(Clone, PartialEq)]
pub struct Remote {
    url: String,
    shown: String,
    secrets: Vec<String>,
    /// `None` follows the remote's default branch.
    pub branch: Option<String>,
    /// The repository's `branches`, which are fetched too.
    pub branches: Vec<String>,
    pub poll: Duration,
}

pub(super) fn is_branch_name(name: &str) -> bool {
    let odd = |c: char| c.is_whitespace() || c.is_control() || ":*?[\\^~".contains(c);
    !name.is_empty() && !name.contains(odd)
}

impl Remote {
    pub(super) fn new(
        url: &str,
        branch: Option<String>,
        poll: Duration,
        folder: &Path,
    ) -> Result<Self> {
        ensure!(branch.as_deref().is_none_or(is_branch_name), "`branch` is not a branch's name");
        let branches = Vec::new();
        ensure!(!url.is_empty() && !url.starts_with('-'), "`url` is not a git URL");
        if !url.contains("://") {
            // `host:path` and a plain path have no place for a password.
            let url =
                if url.contains(':') { url.into() } else { folder.join(url).display().to_string() };
            return Ok(Self {
                shown: url.clone(),
                url,
                secrets: Vec::new(),
                branch,
                branches,
                poll,
            });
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
        Ok(Self { url: url.into(), shown: parsed.into(), secrets, branch, branches, poll })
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

/// Where a git URL leads, however it is spelled. It holds no credential.
#[derive(Debug, PartialEq)]
pub enum Address {
    Local(PathBuf),
    /// `host` ends with the port, unless that is the usual one of a protocol.
    Hosted {
        host: String,
        path: String,
    },
}

impl Address {
    /// A relative path starts at `folder`.
    pub fn of(url: &str, folder: &Path) -> Option<Self> {
        let decoded = |url: &Url| percent_decode_str(url.path()).decode_utf8_lossy().into_owned();
        if url.contains("://") {
            let url = Url::parse(url).ok()?;
            if url.scheme() == "file" {
                return Some(Self::local(decoded(&url).as_ref()));
            }
            return Some(Self::hosted(url.host_str()?, url.port(), &decoded(&url)));
        }
        // To git, a colon before the first slash ends a host's name.
        let after_brackets = url.find("]:").unwrap_or(0);
        let colon = url[after_brackets..].find(':').map(|at| at + after_brackets);
        Some(match colon.filter(|&at| !url[..at].contains('/')) {
            Some(at) => Self::hosted(url[..at].rsplit('@').next()?, None, &url[at + 1..]),
            None => Self::local(&folder.join(url)),
        })
    }

    pub fn local(path: &Path) -> Self {
        let path = resolve(path).unwrap_or_else(|_| path.into());
        Self::Local(without_git(&path.to_string_lossy()).into())
    }

    fn hosted(host: &str, port: Option<u16>, path: &str) -> Self {
        let port = port.filter(|port| ![22, 80, 443, 9418].contains(port));
        let port = port.map(|port| format!(":{port}")).unwrap_or_default();
        let steps: Vec<_> = path.split('/').filter(|&step| !matches!(step, "" | ".")).collect();
        Self::Hosted {
            host: host.trim_end_matches('.').to_lowercase() + &port,
            path: without_git(&steps.join("/")).into(),
        }
    }

    /// The common ways to write it, as [`Remote::shown`] gives them.
    pub fn spellings(&self) -> Vec<String> {
        let stems = match self {
            Self::Local(path) => {
                let url = Url::from_file_path(path).map(String::from);
                [path.display().to_string()].into_iter().chain(url).collect::<Vec<_>>()
            }
            Self::Hosted { host, path } => ["https", "http", "ssh", "git"]
                .map(|scheme| format!("{scheme}://{host}/{path}"))
                .into_iter()
                .chain(["git@", ""].map(|user| format!("{user}{host}:{path}")))
                .collect(),
        };
        let ends = ["", "/", ".git", ".git/", "/.git"];
        stems.iter().flat_map(|stem| ends.map(|end| format!("{stem}{end}"))).collect()
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Local(path) => path.display().fmt(f),
            Self::Hosted { host, path } => write!(f, "{host}/{path}"),
        }
    }
}

fn without_git(path: &str) -> &str {
    let path = path.strip_suffix("/.git").unwrap_or(path);
    path.strip_suffix(".git").unwrap_or(path)
}

/// Removes the user and password from every URL in `text`.
pub fn without_credentials(text: &str) -> Cow<'_, str> {
    static USER: LazyLock<Regex> =
        LazyLock::new(|| Regex::new("://[^/ \n\"]*@").expect("the pattern is valid"));
    if text.contains("://") { USER.replace_all(text, "://") } else { text.into() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_of_one_url_share_an_address_and_other_urls_do_not() {
        let address = |url: &str| Address::of(url, Path::new("/no/such")).unwrap().to_string();
        for (url, expected) in [
            ("https://git.example/team/app", "git.example/team/app"),
            ("https://me:pw@GIT.Example:443/team/app.git/?token=1", "git.example/team/app"),
            ("ssh://git@Git.Example.:22/team//%61pp.git", "git.example/team/app"),
            ("git://git.example:9418/team/app/.git", "git.example/team/app"),
            ("git@GIT.example:team/app.git", "git.example/team/app"),
            ("git.example:/team/app/", "git.example/team/app"),
            ("https://git.example:8443/team/app", "git.example:8443/team/app"),
            ("https://git.example/team/app.github", "git.example/team/app.github"),
            ("git@[::1]:app.git", "[::1]/app"),
            ("ssh://[::1]/app", "[::1]/app"),
            ("file:///no/such/my%20app.git/", "/no/such/my app"),
            ("file://localhost/no/such/app/.git", "/no/such/app"),
            ("../such/a:b.git", "/no/such/a:b"),
        ] {
            assert_eq!(address(url), expected, "{url}");
            let spellings = Address::of(url, Path::new("/no/such")).unwrap().spellings();
            assert_eq!(address(&spellings[2]), expected, "{url}");
        }
    }
}
