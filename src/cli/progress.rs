//! Progress bars. They are drawn only on a terminal, and only for work that takes a while.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use winze_base::lock;
use winze_engine::model::Download;
use winze_engine::{Progress, Stage};

use crate::log;
use crate::visible::Shown;

const BYTES: &str = "{msg} {wide_bar:.cyan/dim} {bytes}/{total_bytes}, {eta} left";
const COUNT: &str = "{msg} {wide_bar:.cyan/dim} {human_pos}/{human_len}, {eta} left";

/// One bar at a time, replaced when its label changes.
#[derive(Default)]
struct Bar(Mutex<Option<ProgressBar>>);

impl Bar {
    fn show(&self, label: String, template: &str, done: u64, total: u64) {
        let mut bar = lock(&self.0);
        bar.take_if(|bar| bar.message() != label);
        let bar = bar.get_or_insert_with(|| {
            let style = ProgressStyle::with_template(template).expect("the template is valid");
            let bar =
                ProgressBar::hidden().with_style(style).with_message(label).with_position(done);
            log::BARS.add(bar.with_finish(ProgressFinish::AndClear))
        });
        bar.set_length(total);
        bar.set_position(done);
    }

    fn clear(&self) {
        lock(&self.0).take();
    }
}

/// The progress of one repository's indexing.
pub struct Indexing {
    name: Shown,
    start: Instant,
    bar: Bar,
}

impl Indexing {
    pub fn new(name: &str) -> Self {
        Self { name: Shown::name(name), start: Instant::now(), bar: Bar::default() }
    }

    pub fn show(&self, progress: Progress) {
        let (stage, template) = match progress.stage {
            Stage::Text => ("indexing text", BYTES),
            Stage::Upload => ("uploading", BYTES),
            Stage::Download => ("downloading", BYTES),
            Stage::FileCards => ("embedding files", COUNT),
            Stage::DeepCards => ("reading definitions", COUNT),
            Stage::Diffs => ("indexing diffs", COUNT),
            _ => ("embedding definitions", COUNT),
        };
        if self.start.elapsed() > Duration::from_millis(200) {
            self.bar.show(
                format!("{}: {stage}", self.name),
                template,
                progress.done,
                progress.total,
            );
        }
    }
}

/// The fetching of the runtime and the models. Off a terminal, each gets one line.
#[derive(Default)]
pub struct Downloads {
    announced: Mutex<String>,
    bar: Bar,
}

impl Downloads {
    pub fn show(&self, download: &Download<'_>) {
        let mut announced = lock(&self.announced);
        if *announced != download.name {
            download.name.clone_into(&mut announced);
            tracing::info!("fetching {} (only once)", download.name);
        }
        match download.total {
            Some(total) if !download.finished => {
                self.bar.show(Shown::name(download.name).to_string(), BYTES, download.done, total);
            }
            _ => self.bar.clear(),
        }
    }
}
