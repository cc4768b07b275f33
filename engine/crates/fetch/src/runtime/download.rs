//! Takes the runtime from Microsoft's wheel into the cache.
//!
//! The user's own pip or uv fetches the wheel, because it already knows a company's mirror, proxy and
//! certificates. Nothing is installed, and no code of the wheel runs before its hash is checked.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use winze_base::{Error, Result};

use super::{LIBRARY_FOLDER, OVERRIDE};
use crate::cache::{Cache, Staging, sha256_of};
use crate::pins::{WHEEL_PYTHON, Wheel};

/// The exit status of a launcher, such as pyenv's, that lacks the program.
const NO_SUCH_COMMAND: i32 = 127;

/// A program that can fetch a wheel, with the words that start it.
#[derive(Clone, Copy)]
pub(crate) enum Installer<'a> {
    /// It leaves the wheel.
    Pip(&'a [&'a str]),
    /// It leaves the wheel's files.
    Uv(&'a [&'a str]),
}

/// The first of these that is there is used.
pub(super) const INSTALLERS: [Installer<'_>; 4] = [
    Installer::Pip(&["python3", "-m", "pip"]),
    Installer::Pip(&["pip3"]),
    Installer::Pip(&["pip"]),
    Installer::Uv(&["uv"]),
];

/// The path of the wheel's library, which is fetched if it is missing or damaged.
pub(crate) fn library(
    cache: &Cache,
    wheel: &Wheel,
    installers: &[Installer<'_>],
) -> Result<PathBuf> {
    let folder = cache.path("runtime");
    let library = folder.join(wheel.library);
    if cache.holds(&library, wheel.library_sha256) {
        return Ok(library);
    }
    let staging = Staging::enter(cache, &folder)?;
    if cache.holds(&library, wheel.library_sha256) {
        return Ok(library);
    }
    let (scratch, inside) = (staging.scratch(), format!("{LIBRARY_FOLDER}/{}", wheel.library));
    let installer = download(cache, wheel, installers, scratch)?;
    let draft = match installer {
        Installer::Pip(_) => {
            let archive =
                paths_in(scratch).find(|it| it.extension().is_some_and(|end| end == "whl"));
            let archive = archive.ok_or_else(|| installer.failed(wheel, "it left no wheel"))?;
            installer.check(wheel, &archive, wheel.sha256)?;
            let draft = scratch.join(wheel.library);
            let extract = || {
                let mut archive = zip::ZipArchive::new(File::open(&archive)?)?;
                io::copy(&mut archive.by_name(&inside)?, &mut File::create(&draft)?)
            };
            extract().map_err(Error::io(&library))?;
            draft
        }
        Installer::Uv(_) => scratch.join(inside),
    };
    installer.check(wheel, &draft, wheel.library_sha256)?;
    staging.publish(draft, &library)?;
    Ok(library)
}

/// Returns the installer that did it.
fn download<'a>(
    cache: &Cache,
    wheel: &Wheel,
    installers: &[Installer<'a>],
    scratch: &Path,
) -> Result<Installer<'a>> {
    let mut progress = cache.progress("ONNX Runtime", None);
    let log = scratch.join("log");
    for &installer in installers {
        let stderr = File::create(&log).map_err(Error::io(&log))?;
        let Ok(mut child) = installer.command(wheel, scratch).stderr(stderr).spawn() else {
            continue;
        };
        while child.try_wait().map_err(Error::io(scratch))?.is_none() {
            std::thread::sleep(Duration::from_millis(50));
            if progress.set(bytes_under(scratch)).is_err() {
                drop(child.kill());
            }
        }
        let status = child.wait().map_err(Error::io(scratch))?;
        if status.success() {
            return Ok(installer);
        }
        let said = fs::read(&log).map_err(Error::io(&log))?;
        let said = String::from_utf8_lossy(&said);
        if status.code() != Some(NO_SUCH_COMMAND) && !said.contains("No module named pip") {
            return Err(installer.failed(wheel, &installer.reason(&said)));
        }
    }
    Err(Error::Model(format!(
        "ONNX Runtime is fetched with pip or uv, and neither was found; install uv, or Python 3 \
         with pip, or {OVERRIDE}"
    )))
}

impl Installer<'_> {
    fn command(self, wheel: &Wheel, scratch: &Path) -> Command {
        let (Self::Pip(words) | Self::Uv(words)) = self;
        let mut command = Command::new(words[0]);
        command.args(&words[1..]);
        match self {
            Self::Pip(_) => command
                .args(["download", "--no-input", "--disable-pip-version-check", "--retries", "1"])
                .args(["--dest", ".", "--implementation", "cp", "--platform", wheel.platform])
                .env("PIP_REQUIRE_VIRTUALENV", "false"),
            Self::Uv(_) => command
                .args(["pip", "install", "--no-cache", "--link-mode", "copy", "--target", "."])
                .args(["--python-platform", wheel.uv_platform])
                // Without this, uv seeks a wheel for macOS 13, and those for Arm need 14.
                .env("MACOSX_DEPLOYMENT_TARGET", "14.0"),
        };
        command
            .args(["--quiet", "--no-deps", "--only-binary", ":all:"])
            .args(["--python-version", WHEEL_PYTHON, &format!("onnxruntime=={}", wheel.version)])
            // `python -m` imports from the current folder and uv takes settings from it, and ours is
            // a tree that anyone may have written. This one is empty.
            .current_dir(scratch)
            .env("PWD", scratch)
            // So that the download can be watched as it grows.
            .env("TMPDIR", scratch)
            .stdin(Stdio::null())
            .stdout(Stdio::null());
        command
    }

    /// The gist of what it `said` as it failed.
    fn reason(self, said: &str) -> String {
        let gist = match self {
            Self::Pip(_) => {
                said.lines().rfind(|it| it.starts_with("ERROR")).or(said.lines().last())
            }
            // Its one message runs over several lines.
            Self::Uv(_) => Some(said).filter(|said| !said.is_empty()),
        };
        gist.unwrap_or("it gave no reason").split_whitespace().collect::<Vec<_>>().join(" ")
    }

    fn check(self, wheel: &Wheel, file: &Path, sha256: &str) -> Result<()> {
        match sha256_of(file)? {
            found if found == sha256 => Ok(()),
            found => {
                Err(self.failed(wheel, &format!("what it got has SHA-256 {found}, not {sha256}")))
            }
        }
    }

    fn failed(self, wheel: &Wheel, why: &str) -> Error {
        let name = match self {
            Self::Pip(_) => "pip",
            Self::Uv(_) => "uv",
        };
        Error::Model(format!(
            "{name} could not download onnxruntime {} ({why}); check the network and which index \
             {name} uses, or {OVERRIDE}",
            wheel.version
        ))
    }
}

fn paths_in(folder: &Path) -> impl Iterator<Item = PathBuf> {
    folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path())
}

fn bytes_under(path: &Path) -> u64 {
    match path.symlink_metadata() {
        Ok(found) if found.is_dir() => paths_in(path).map(|path| bytes_under(&path)).sum(),
        found => found.map_or(0, |file| file.len()),
    }
}
