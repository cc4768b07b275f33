//! Everything that goes to stderr.

use std::fmt::Debug;
use std::io::Write;
use std::sync::LazyLock;

use anstyle::{AnsiColor, Style};
use indicatif::MultiProgress;
use tracing::field::Field;
use tracing::{Event, Level, Subscriber};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};

use crate::config::without_credentials;
use crate::visible::Shown;

/// The progress bars, which are drawn only on a terminal.
pub static BARS: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);

/// Sends winze's own `tracing` events to stderr. Those of other crates may hold a request's text.
pub fn start() {
    let ours = Targets::new().with_target("winze", Level::INFO);
    drop(tracing::subscriber::set_global_default(
        tracing_subscriber::registry().with(ours).with(Stderr),
    ));
}

struct Stderr;

impl<S: Subscriber> Layer<S> for Stderr {
    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        let (label, style) = match *event.metadata().level() {
            Level::ERROR => ("error", AnsiColor::Red.on_default().bold()),
            Level::WARN => ("warning", AnsiColor::Yellow.on_default().bold()),
            _ => ("winze", Style::new().dimmed()),
        };
        event.record(&mut |_: &Field, message: &dyn Debug| write(label, style, message));
    }
}

fn write(label: &str, style: Style, message: &dyn Debug) {
    let message = Shown::message(&without_credentials(&format!("{message:?}")));
    // Indented, a line break inside a message cannot pass for a message of its own.
    let line = format!("{style}{label}:{style:#} {}\n", message.replace('\n', "\n  "));
    // A closed stderr is no reason to stop answering.
    let _ = BARS.suspend(|| anstream::stderr().write_all(line.as_bytes()));
}
