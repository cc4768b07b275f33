//! From the text of a configuration file to a [`Config`].

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde::Deserialize;
use toml::Spanned;
use url::{Host, Url};
use winze_engine::{DEFAULT_HISTORY, access};

use super::remote::is_branch_name;
use super::store::StoreTable;
use super::{
    Config, DEFAULT_TENANT, Limits, Models, OAuth, Remote, Repo, Rule, Server, Source, Store,
    Upstream, User,
};
use crate::paths::{resolve, through_link};

const DEEPEST_RERANK: usize = 50;
const DEFAULT_POLL_SECONDS: u32 = 60;

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
struct File {
    audit_log: Option<PathBuf>,
    repo: Vec<Spanned<RepoTable>>,
    upstream: Vec<Spanned<Upstream>>,
    user: Vec<Spanned<UserTable>>,
    oauth: Option<OAuth>,
    store: Option<StoreTable>,
    models: Models,
    server: Server,
    limits: Limits,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct RepoTable {
    name: String,
    path: Option<PathBuf>,
    url: Option<String>,
    branch: Option<String>,
    branches: Option<Vec<String>>,
    poll_seconds: Option<u32>,
    webhook_secret: Option<String>,
    tenant: Option<String>,
    #[serde(default)]
    readers: Vec<String>,
    #[serde(default)]
    rule: Vec<Spanned<Rule>>,
    history: Option<usize>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct UserTable {
    name: String,
    tenant: Option<String>,
    #[serde(default)]
    groups: Vec<String>,
    token_sha256: Option<String>,
}

/// Relative paths start at `folder`. An error names its line and never quotes it, since the line
/// may hold a credential.
pub fn parse(text: &str, folder: &Path) -> Result<Config> {
    ensure!(!text.trim().is_empty(), "the file is empty; add a [[repo]] table");
    let line =
        |at: usize| format!("line {}", text.bytes().take(at).filter(|&b| b == b'\n').count() + 1);
    let file: File = toml::from_str(text).map_err(|error| match error.span() {
        Some(span) => anyhow!("{}: {}", line(span.start), error.message()),
        None => anyhow!("{}", error.message()),
    })?;

    let mut names = HashSet::new();
    let mut repos = Vec::new();
    for table in file.repo {
        let at = table.span().start;
        let starts: Vec<_> = table.get_ref().rule.iter().map(|rule| rule.span().start).collect();
        let repo = repo(table.into_inner(), folder).with_context(|| line(at))?;
        for (rule, at) in repo.rules.iter().zip(starts) {
            check_rule(rule, &repo.source).with_context(|| line(at))?;
        }
        let fresh = names.insert(repo.name.clone());
        ensure!(fresh, "{}: another repository is named {:?} too", line(at), repo.name);
        repos.push(repo);
    }

    let mut upstreams: Vec<Upstream> = Vec::new();
    for table in file.upstream {
        let (at, upstream) = (table.span().start, table.into_inner());
        upstream.check().with_context(|| line(at))?;
        let fresh = upstreams.iter().all(|other| other.name != upstream.name);
        ensure!(fresh, "{}: another upstream is named {:?} too", line(at), upstream.name);
        upstreams.push(upstream);
    }

    let (mut names, mut tokens) = (HashSet::new(), HashSet::new());
    let mut users = Vec::new();
    for table in file.user {
        let at = table.span().start;
        let user = user(table.into_inner()).with_context(|| line(at))?;
        let fresh = names.insert(user.name.clone());
        ensure!(fresh, "{}: another user is named {:?} too", line(at), user.name);
        let fresh = user.token_sha256.is_none_or(|hash| tokens.insert(hash));
        ensure!(fresh, "{}: another user has this token; make one with `winze token`", line(at));
        users.push(user);
    }

    file.oauth.as_ref().map(check_oauth).transpose().context("[oauth]")?;
    Ok(Config {
        audit_log: file.audit_log.map(|path| resolve(&folder.join(path))).transpose()?,
        repos,
        upstreams,
        users,
        oauth: file.oauth,
        store: file.store.map(Store::try_from).transpose().context("[store]")?,
        models: models(file.models, folder).context("[models]")?,
        server: server(file.server, folder).context("[server]")?,
        limits: file.limits,
    })
}

fn repo(table: RepoTable, folder: &Path) -> Result<Repo> {
    let name = table.name;
    ensure!(
        !name.is_empty()
            && name.len() <= 100
            && !name.contains(|c: char| c == '/' || c.is_control()),
        "a repository's name has 1 to 100 bytes, and no `/`"
    );
    ensure!(table.webhook_secret.as_deref() != Some(""), "`webhook_secret` is empty");
    ensure!(
        table.branch.is_none() || table.branches.is_none(),
        "give `branch` or `branches`, not both; the first of `branches` is the default"
    );
    table.branches.as_deref().map(check_branches).transpose()?;
    let branches = table.branches.unwrap_or_default();
    let link = table.path.as_ref().and_then(|path| through_link(&folder.join(path)));
    let source = match (table.path, table.url) {
        (Some(path), None) => {
            ensure!(
                table.branch.is_none() && table.poll_seconds.is_none(),
                "`branch` and `poll_seconds` need `url`; a `path` is searched as it lies on disk"
            );
            Source::Folder(resolve(&folder.join(path))?)
        }
        (None, Some(url)) => {
            let seconds = table.poll_seconds.unwrap_or(DEFAULT_POLL_SECONDS);
            ensure!(seconds > 0, "`poll_seconds` is at least 1");
            let branch = table.branch.or_else(|| branches.first().cloned());
            let mut remote =
                Remote::new(&url, branch, Duration::from_secs(seconds.into()), folder)?;
            remote.branches.clone_from(&branches);
            Source::Remote(remote)
        }
        _ => bail!("repository {name:?} needs exactly one of `path` and `url`"),
    };
    Ok(Repo {
        name,
        source,
        link,
        tenant: Some(tenant(table.tenant)?),
        readers: table.readers,
        rules: table.rule.into_iter().map(Spanned::into_inner).collect(),
        history: table.history.unwrap_or(DEFAULT_HISTORY),
        branches,
        webhook_secret: table.webhook_secret,
    })
}

fn check_branches(branches: &[String]) -> Result<()> {
    ensure!(
        branches.first().is_some_and(|first| !first.contains('*')),
        "`branches` starts with the name of the default branch, which cannot be a pattern"
    );
    for pattern in branches {
        let name = pattern.replace('*', "x");
        let is_odd =
            |part: &str| part.is_empty() || part.starts_with('.') || part.ends_with(".lock");
        ensure!(
            is_branch_name(&name)
                && !(name == "HEAD" || name.starts_with('-') || name.ends_with('.'))
                && !(name.contains("..") || name.contains("@{") || name.split('/').any(is_odd)),
            "{pattern:?} in `branches` is not the name of a branch or tag, or a pattern with `*`"
        );
    }
    Ok(())
}

fn check_rule(Rule { path, .. }: &Rule, source: &Source) -> Result<()> {
    access::Rule::check_path(path)?;
    if let Source::Folder(root) = source {
        // A tree at `/app` may well have a folder `app`.
        let is_repeated = || root.strip_prefix("/").is_ok_and(|again| root.join(again).exists());
        ensure!(
            !Path::new(path).starts_with(root) || is_repeated(),
            "a rule's path starts at the repository's root; leave out {root:?}"
        );
    }
    Ok(())
}

fn user(table: UserTable) -> Result<User> {
    ensure!(!table.name.is_empty(), "a user needs a name");
    let decode = |digits: String| {
        let mut hash = [0; 32];
        hex::decode_to_slice(digits, &mut hash)
            .map(|()| hash)
            .map_err(|_| anyhow!("`token_sha256` is 64 hex digits, as `winze token` prints them"))
    };
    Ok(User {
        name: table.name,
        tenant: tenant(table.tenant)?,
        groups: table.groups,
        token_sha256: table.token_sha256.map(decode).transpose()?,
    })
}

fn tenant(name: Option<String>) -> Result<String> {
    ensure!(name.as_deref() != Some(""), "`tenant` is empty; name one or leave the key out");
    Ok(name.unwrap_or_else(|| DEFAULT_TENANT.into()))
}

fn check_oauth(oauth: &OAuth) -> Result<()> {
    let keys = oauth.jwks_uri.iter().map(|uri| ("jwks_uri", uri));
    for (key, value) in
        [("issuer", &oauth.issuer), ("resource", &oauth.resource)].into_iter().chain(keys)
    {
        ensure!(is_private_channel(value), "`{key}` must be an https URL, or http on loopback");
    }
    ensure!(oauth.audience.as_deref() != Some(""), "`audience` is empty");
    for scope in &oauth.scopes {
        // RFC 6749's `scope-token`, which is also what can stand between quotes in a header.
        let is_allowed = |c: char| c.is_ascii_graphic() && !matches!(c, '"' | '\\');
        ensure!(
            !scope.is_empty() && scope.chars().all(is_allowed),
            "{scope:?} is not one scope: printable ASCII with no space, quote or backslash"
        );
    }
    Ok(())
}

/// Whether nobody on the network can read or alter what is exchanged with `url`.
pub fn is_private_channel(url: &str) -> bool {
    Url::parse(url).is_ok_and(|url| match (url.scheme(), url.host()) {
        ("https", Some(_)) | ("http", Some(Host::Domain("localhost"))) => true,
        ("http", Some(Host::Ipv4(address))) => address.is_loopback(),
        ("http", Some(Host::Ipv6(address))) => address.is_loopback(),
        _ => false,
    })
}

fn models(mut models: Models, folder: &Path) -> Result<Models> {
    ensure!(
        (1..=DEEPEST_RERANK).contains(&models.rerank_depth),
        "`rerank_depth` is from 1 to {DEEPEST_RERANK}"
    );
    for model in [&mut models.embedder, &mut models.reranker] {
        ensure!(
            !model.is_empty(),
            "a model is a Hugging Face name or a folder, and cannot be empty"
        );
        let path = folder.join(&*model);
        if model.starts_with('.') || path.is_dir() {
            *model = resolve(&path)?.to_string_lossy().into();
        }
    }
    Ok(models)
}

fn server(mut server: Server, folder: &Path) -> Result<Server> {
    ensure!(
        server.tls_certificate.is_some() == server.tls_key.is_some(),
        "`tls_certificate` and `tls_key` go together"
    );
    for path in server.tls_certificate.iter_mut().chain(&mut server.tls_key) {
        *path = folder.join(&*path);
    }
    for host in &mut server.hosts {
        let parsed = Host::parse(host).ok().filter(|_| !host.contains('*'));
        *host = parsed
            .with_context(|| format!("{host:?} is not one host name without a port"))?
            .to_string();
    }
    for origin in &mut server.origins {
        let parsed = Url::parse(origin).ok().map(|url| url.origin()).filter(url::Origin::is_tuple);
        *origin = parsed
            .with_context(|| {
                format!("{origin:?} is not an origin such as \"https://app.example.com\"")
            })?
            .ascii_serialization();
    }
    Ok(server)
}
