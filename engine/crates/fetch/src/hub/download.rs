//! Downloads one file, going on from where an earlier attempt or process was cut off.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use reqwest::StatusCode;
use reqwest::blocking::Response;
use reqwest::header::{CONTENT_RANGE, CONTENT_TYPE, ETAG, HeaderName, IF_RANGE, RANGE};
use winze_base::{Error, Result};
use xxhash_rust::xxh3::xxh3_64;

use super::{Hub, read_trimmed, retry};
use crate::cache::{Cache, Progress, sha256_of};
use crate::http::explain;

/// How soon a wait notices that it was cancelled.
const TICK: Duration = Duration::from_millis(50);

pub(crate) struct Wanted<'a> {
    pub model: &'a str,
    pub revision: &'a str,
    pub file: &'a str,
    pub sha256: Option<&'a str>,
}

impl Wanted<'_> {
    pub fn failed(&self, why: impl std::fmt::Display) -> Error {
        Error::Model(format!(
            "cannot download {}: {why}; check the network, set HF_ENDPOINT to a mirror, or name a \
             folder under [models]",
            self.file
        ))
    }
}

/// How an attempt ended, if more may be tried.
enum Outcome {
    Whole,
    Absent,
    /// The cause, and the wait that is called for, if any.
    Again(String, Option<Duration>),
}

struct Transfer<'a> {
    hub: &'a Hub,
    cache: &'a Cache,
    wanted: &'a Wanted<'a>,
    label: &'a str,
    path: String,
    /// The bytes so far.
    part: PathBuf,
    /// Holds the `ETag` that they came with.
    tag: PathBuf,
    /// From the first byte on.
    progress: Option<Progress<'a>>,
    was_answered: bool,
}

impl Hub {
    /// Leaves the file in `folder`, whose lock the caller holds, and returns its path. `None` if the
    /// model has no such file.
    pub(crate) fn download(
        &self,
        wanted: &Wanted<'_>,
        cache: &Cache,
        folder: &Path,
    ) -> Result<Option<PathBuf>> {
        let Wanted { model, revision, file, .. } = wanted;
        let path = format!("{model}/resolve/{revision}/{file}");
        let part = folder.join(format!(".part-{:016x}", xxh3_64(path.as_bytes())));
        let (tag, label) = (part.with_extension("etag"), &format!("{model}/{file}"));
        let (progress, was_answered) = (None, false);
        Transfer { hub: self, cache, wanted, label, path, part, tag, progress, was_answered }.run()
    }
}

impl Transfer<'_> {
    fn run(mut self) -> Result<Option<PathBuf>> {
        let (mut waits, mut furthest) = (retry::waits(self.hub.first_wait), self.length());
        loop {
            let (why, asked) = match self.attempt()? {
                Outcome::Whole => {
                    let _ = fs::remove_file(&self.tag);
                    return Ok(Some(self.part));
                }
                Outcome::Absent => return Ok(None),
                Outcome::Again(why, asked) => (why, asked),
            };
            // A download that gets further each time is never given up.
            if self.length() > furthest {
                (waits, furthest) = (retry::waits(self.hub.first_wait), self.length());
            }
            let usual = waits.next().ok_or_else(|| self.wanted.failed(&why))?;
            let wait = asked.unwrap_or(usual);
            if wait > retry::LONGEST_WAIT {
                return Err(self
                    .wanted
                    .failed(format_args!("{why}, and asks for a wait of {wait:?}")));
            }
            if !wait.is_zero() {
                tracing::info!("{}: {why}; trying again in {wait:?}", self.label);
            }
            let end = Instant::now() + wait;
            while let Some(left) = end.checked_duration_since(Instant::now()) {
                self.cache.downloads.check()?;
                std::thread::sleep(left.min(TICK));
            }
        }
    }

    fn attempt(&mut self) -> Result<Outcome> {
        // Only a pin or a tag can show that the rest belongs to the same file as the start.
        let tag = read_trimmed(&self.tag).filter(|_| self.wanted.sha256.is_none());
        let start = if tag.is_some() || self.wanted.sha256.is_some() { self.length() } else { 0 };
        let mut request = self.hub.get(&self.path)?;
        if start > 0 {
            request = request.header(RANGE, format!("bytes={start}-"));
            request = tag.iter().fold(request, |request, tag| request.header(IF_RANGE, tag));
        }
        let response = match request.send() {
            Ok(response) => response,
            Err(why) => return self.unanswered(why),
        };
        self.was_answered = true;
        let status = response.status();
        let answered = format!("the server answered {status}");
        let is_refusal = matches!(status, StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN);
        // Those who sign in have a rate limit of their own.
        if (is_refusal || status == StatusCode::TOO_MANY_REQUESTS) && self.hub.sign_in() {
            return Ok(Outcome::Again(answered, Some(Duration::ZERO)));
        }
        match status {
            StatusCode::OK => {
                let total = response.content_length();
                self.receive(response, 0, total)
            }
            StatusCode::PARTIAL_CONTENT => {
                let is_same = tag.is_none() || tag.as_deref() == header(&response, ETAG);
                match content_range(&response).filter(|&(first, _)| first == start && is_same) {
                    Some((_, total)) => self.receive(response, start, Some(total)),
                    None => self.start_over("the server sent another part than was asked for"),
                }
            }
            StatusCode::RANGE_NOT_SATISFIABLE => self.start_over(&answered),
            StatusCode::NOT_FOUND => Ok(Outcome::Absent),
            // The hub does not tell a private model from one that does not exist.
            _ if is_refusal => Err(Error::Model(format!(
                "Hugging Face refused {} with status {}; check the name, or set a valid HF_TOKEN \
                 for a private model (a folder starts with / or ./)",
                self.wanted.file,
                status.as_u16()
            ))),
            _ if retry::may_pass(status) => {
                Ok(Outcome::Again(answered, retry::asked_wait(response.headers())))
            }
            _ => Err(self.wanted.failed(answered)),
        }
    }

    fn unanswered(&self, error: reqwest::Error) -> Result<Outcome> {
        // A machine with no network should hear of it at once.
        let is_unreachable = (error.is_connect() || error.is_timeout()) && !self.was_answered;
        let may_pass = error.is_request() && !is_unreachable;
        // A redirect's URL is signed, so only its host is shown.
        let host =
            error.url().and_then(|url| url.host_str()).unwrap_or(&self.hub.endpoint).to_owned();
        let why = format!("{host}: {}", explain(&error.without_url()));
        if may_pass { Ok(Outcome::Again(why, None)) } else { Err(self.wanted.failed(why)) }
    }

    /// Writes the body of `response` from `start` on.
    fn receive(
        &mut self,
        mut response: Response,
        start: u64,
        total: Option<u64>,
    ) -> Result<Outcome> {
        // A network's sign-in page would otherwise stay in the cache for good.
        if header(&response, CONTENT_TYPE).is_some_and(|kind| kind.starts_with("text/html")) {
            return Err(self.wanted.failed("the server answered with a web page"));
        }
        let open = || {
            let part = File::options().create(true).append(true).open(&self.part)?;
            part.set_len(start)?;
            let strong = header(&response, ETAG).filter(|tag| !tag.starts_with("W/"));
            fs::write(&self.tag, strong.unwrap_or_default()).map(|()| part)
        };
        let mut part = open().map_err(Error::io(&self.part))?;
        let progress = self.progress.get_or_insert_with(|| self.cache.progress(self.label, total));
        let (mut buffer, mut done) = (vec![0; 256 << 10], start);
        loop {
            let count = match response.read(&mut buffer) {
                Ok(0) => break,
                Ok(count) => count,
                Err(why) => return Ok(Outcome::Again(explain(&why), None)),
            };
            part.write_all(&buffer[..count]).map_err(Error::io(&self.part))?;
            done += count as u64;
            progress.set(done).map_err(|why| self.wanted.failed(why))?;
        }
        if total.is_some_and(|total| done != total) {
            return Ok(Outcome::Again("the server sent only a part".into(), None));
        }
        let Some(sha256) = self.wanted.sha256 else { return Ok(Outcome::Whole) };
        let found = sha256_of(&self.part)?;
        if found == sha256 {
            return Ok(Outcome::Whole);
        }
        let why = format!("it has SHA-256 {found}, not {sha256}");
        let again = self.start_over(&why)?;
        // What was kept from before may have been the damaged part.
        if start > 0 { Ok(again) } else { Err(self.wanted.failed(why)) }
    }

    fn start_over(&self, why: &str) -> Result<Outcome> {
        File::create(&self.part).map_err(Error::io(&self.part))?;
        Ok(Outcome::Again(why.into(), Some(Duration::ZERO)))
    }

    fn length(&self) -> u64 {
        self.part.metadata().map_or(0, |part| part.len())
    }
}

fn header(response: &Response, name: HeaderName) -> Option<&str> {
    response.headers().get(name)?.to_str().ok()
}

/// The first byte and the file's length, from `Content-Range: bytes 90-99/100`.
fn content_range(response: &Response) -> Option<(u64, u64)> {
    let (range, total) =
        header(response, CONTENT_RANGE)?.strip_prefix("bytes ")?.split_once('/')?;
    Some((range.split_once('-')?.0.parse().ok()?, total.parse().ok()?))
}
