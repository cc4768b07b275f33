//! Everything that goes to stderr.

use std::fmt::Display;
use std::io::Write;
use std::sync::LazyLock;

use anstyle::{AnsiColor, Style};
use indicatif::MultiProgress;

use crate::config::without_credentials;
use crate::visible::Shown;

/// The progress bars, which are drawn only on a terminal.
pub static BARS: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);

pub fn note(message: impl Display) {
    write("winze", Style::new().dimmed(), &message);
}

pub fn warning(message: impl Display) {
    write("warning", AnsiColor::Yellow.on_default().bold(), &message);
}

pub fn error(message: impl Display) {
    write("error", AnsiColor::Red.on_default().bold(), &message);
}

fn write(label: &str, style: Style, message: &dyn Display) {
    let message = Shown::message(&without_credentials(&format!("{message:#}")));
    // Indented, a line break inside a message cannot pass for a message of its own.
    let line = format!("{style}{label}:{style:#} {}\n", message.replace('\n', "\n  "));
    // A closed stderr is no reason to stop answering.
    let _ = BARS.suspend(|| anstream::stderr().write_all(line.as_bytes()));
}
