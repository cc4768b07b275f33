//! The command line.

mod args;
mod ask;
mod eval;
mod every;
mod grep;
mod here;
mod maintain;
mod man;
mod print;
mod progress;
mod share;
mod shell;
mod update;

use std::io::{self, Write};
use std::mem::ManuallyDrop;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use clap::{CommandFactory, Parser};
use winze_source::find_root;

use self::args::{Cli, Command, Place};
use self::shell::{Exit, Shell};
use crate::auth::token;
use crate::folders::Folders;
use crate::paths::{is_too_wide, through_link};
use crate::service::{Caller, Role, Service, Setup, Upkeep};
use crate::{http, mcp};

/// Runs the command that the process was given, and returns its exit status.
pub fn run() -> i32 {
    let done = match grep::Flags::from_command_line() {
        Some((place, flags)) => {
            grep::run(&flags, place, |place| open(place, Upkeep::Foreground).map(ManuallyDrop::new))
        }
        None => {
            let Cli { place, command } = Cli::parse();
            dispatch(&place, command)
        }
    };
    let exit = done.unwrap_or_else(|error| {
        // Whoever closed the pipe has all that they wanted.
        if error
            .downcast_ref::<io::Error>()
            .is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
        {
            return Exit::Success;
        }
        tracing::error!("{error:#}");
        Exit::Failure
    });
    exit as i32
}

fn dispatch(place: &Place, command: Command) -> Result<Exit> {
    if let (Some(name), Some(_)) = (owner_only(&command), &place.user) {
        bail!("`winze {name}` is for the index's owner; run it without --as");
    }
    if let (Some(name), Some(_)) = (owner_only(&command), &place.server) {
        bail!("`winze {name}` works on this machine's indexes; run it without --server");
    }
    // It is never dropped, since that would wait for a download that the command has given up on.
    let shell = || open(place, Upkeep::Foreground).map(ManuallyDrop::new);
    match command {
        Command::Search(search) => return ask::search(&*shell()?, search),
        Command::Grep => unreachable!("its command line has a grammar of its own"),
        Command::Read(read) => ask::read(&*shell()?, read)?,
        Command::Status { path: None, json, .. } => ask::status(&*shell()?, json)?,
        Command::Status { path: Some(path), repo, json } => {
            maintain::explain(&*shell()?, repo, &path, json)?
        }
        Command::Index(depth) => return update::index(&*shell()?, depth),
        Command::Push(share) => return share::push(&*shell()?, share),
        Command::Pull(share) => return share::pull(&*shell()?, share),
        Command::Eval(eval) => eval::run(&*shell()?, &eval)?,
        Command::Verify => return maintain::verify(&*shell()?),
        Command::Forget(forget) => maintain::forget(&*shell()?, forget)?,
        Command::Prune { dry_run } => {
            let configured = place.config.as_ref().map(|_| shell()).transpose()?;
            maintain::prune(
                &Folders::locate(place.index.as_deref())?,
                configured.as_deref(),
                dry_run,
            )?;
        }
        Command::Mcp => {
            let Shell { service, caller } = match open(place, Upkeep::Background) {
                // A client hides the stderr of a server that exits, but shows what its tools say.
                Err(why) if why.is::<TooWide>() => {
                    tracing::warn!("{why:#}");
                    let service =
                        Service::refusing(setup(place, Upkeep::Background)?, why.to_string())?;
                    Shell { service, caller: Caller::Owner }
                }
                opened => opened?,
            };
            service.last_catalog().granted(&caller, None)?;
            mcp::serve_stdio(undropped(service), caller)?;
        }
        Command::Serve { listen, replica } => {
            let role = if replica { Role::Replica } else { Role::Writer };
            crate::unix::process::bound_heap();
            let setup = Setup { is_local: false, role, ..setup(place, Upkeep::Background)? };
            http::serve(undropped(open_with(place, setup)?.service), &listen)?
        }
        Command::Token => {
            let token = token::generate()?;
            writeln!(
                io::stdout(),
                "{token}\ntoken_sha256 = \"{}\"",
                hex::encode(token::hash(&token))
            )?;
            tracing::info!(
                "give the first line to its holder, and put the second in their [[user]] table"
            );
        }
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "winze", &mut script);
            io::stdout().write_all(&script)?;
        }
        Command::Man { folder } => man::write(&folder)?,
    }
    Ok(Exit::Success)
}

/// Dropping a service waits for its threads, which a process that is ending need not do.
fn undropped(service: Service) -> Arc<Service> {
    let service = Arc::new(service);
    std::mem::forget(service.clone());
    service
}

/// The name of a command that sees or changes more than any configured user may.
fn owner_only(command: &Command) -> Option<&'static str> {
    match command {
        Command::Index { .. } => Some("index"),
        Command::Status { path: Some(_), .. } => Some("status PATH"),
        Command::Serve { .. } => Some("serve"),
        Command::Push(_) => Some("push"),
        Command::Pull(_) => Some("pull"),
        Command::Token => Some("token"),
        Command::Verify => Some("verify"),
        Command::Forget(_) => Some("forget"),
        Command::Prune { .. } => Some("prune"),
        Command::Search(_)
        | Command::Grep
        | Command::Read(_)
        | Command::Status { path: None, .. }
        | Command::Mcp
        | Command::Eval(_)
        | Command::Completions { .. }
        | Command::Man { .. } => None,
    }
}

fn setup(place: &Place, upkeep: Upkeep) -> Result<Setup> {
    let downloads = progress::Downloads::default();
    let folders = Folders::locate(place.index.as_deref())?;
    let start = place.dir.as_deref().unwrap_or(Path::new(".")).canonicalize();
    Ok(Setup {
        ledger: crate::forgotten::Ledger::new(folders.clone()),
        folders,
        upkeep,
        is_local: place.user.is_none(),
        role: Role::Bystander,
        start: start.ok().filter(|_| place.config.is_none()),
        on_download: Arc::new(move |download| downloads.show(&download)),
    })
}

fn open(place: &Place, upkeep: Upkeep) -> Result<Shell> {
    open_with(place, setup(place, upkeep)?)
}

fn open_with(place: &Place, setup: Setup) -> Result<Shell> {
    let service = if let Some(url) = &place.server {
        ensure!(place.user.is_none(), "with --server, the token says who asks; leave out --as");
        Service::for_server(Setup { start: None, ..setup }, url)?
    } else if let Some(config) = &place.config {
        if place.dir.is_some() {
            tracing::warn!("-C is not used with a configuration; choose a repository with --repo");
        }
        Service::configured(setup, config)?
    } else {
        ensure!(
            place.user.is_none(),
            "--as names a [[user]] of a configuration; give one with --config"
        );
        let root = root(place.dir.as_deref())?;
        let link = place.dir.as_deref().and_then(through_link).and_then(|link| {
            let is_root = |path: &&Path| path.canonicalize().is_ok_and(|path| path == root);
            through_link(link.ancestors().find(is_root)?)
        });
        Service::for_tree(setup, root, link)?
    };
    Ok(Shell { service, caller: place.user.clone().map_or(Caller::Owner, Caller::User) })
}

fn root(dir: Option<&Path>) -> Result<PathBuf> {
    if let Some(dir) = dir {
        ensure!(dir.is_dir(), "{} is not a folder; give -C a repository's folder", dir.display());
        return Ok(find_root(dir)?);
    }
    let root = find_root(&std::env::current_dir().context("the current folder is gone; use -C")?)?;
    if is_too_wide(&root) {
        return Err(TooWide(root).into());
    }
    Ok(root)
}

/// The root is `/` or the home folder.
#[derive(Debug)]
struct TooWide(PathBuf);

impl std::fmt::Display for TooWide {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let what = if self.0.parent().is_none() {
            "the root of the file system"
        } else {
            "the home folder"
        };
        write!(
            f,
            "winze was started in {}, {what}, so it indexes nothing; start it in a repository, or name one \
             with -C DIR",
            self.0.display()
        )
    }
}

impl std::error::Error for TooWide {}
