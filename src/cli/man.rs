//! Man pages, from the command line's definition.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use clap::CommandFactory;

use super::args::Cli;
use super::grep::Flags;

/// Writes `winze.1`, and a page for each command.
pub fn write(folder: &Path) -> Result<()> {
    // `grep` has a grammar of its own.
    let command = Cli::command().mut_subcommand("grep", |_| Flags::command().name("grep"));
    let written =
        fs::create_dir_all(folder).and_then(|()| clap_mangen::generate_to(command, folder));
    written.with_context(|| format!("cannot write man pages in {}", folder.display()))
}
