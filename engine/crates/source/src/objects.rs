//! Reads many blobs through a few running gits. Nothing is converted, filtered or fetched.

use std::io::{self, BufRead, BufReader, ErrorKind, Read, Write};
use std::process::{Child, ChildStdout, Stdio};
use std::sync::Mutex;

use winze_base::lock;
use winze_document::MAX_FILE_BYTES;

use crate::git::Git;

/// Each thread that reads at the same time gets a git of its own. Dropping this ends them.
pub(crate) struct Objects {
    git: Git,
    idle: Mutex<Vec<Reader>>,
}

struct Reader {
    child: Child,
    output: BufReader<ChildStdout>,
}

impl Objects {
    pub fn new(git: Git) -> Self {
        Self { git, idle: Mutex::default() }
    }

    /// The blob with this full id. It fails if git lacks it, or it is over [`MAX_FILE_BYTES`].
    pub fn read(&self, id: &str) -> io::Result<Vec<u8>> {
        let idle = lock(&self.idle).pop();
        let mut reader = idle.map_or_else(|| Reader::start(&self.git), Ok)?;
        // After any other failure, nobody knows where in its output that git is.
        let blob = reader.read(id)?;
        lock(&self.idle).push(reader);
        blob.ok_or_else(|| io::Error::other(format!("git does not have the object {id}")))
    }

    /// Ends the gits that are not reading.
    pub fn rest(&self) {
        lock(&self.idle).clear();
    }
}

impl Reader {
    fn start(git: &Git) -> io::Result<Self> {
        let mut command = git.command(&["cat-file", "--batch"]);
        let mut child =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
        let output = BufReader::new(child.stdout.take().expect("it was asked for"));
        Ok(Self { child, output })
    }

    fn read(&mut self, id: &str) -> io::Result<Option<Vec<u8>>> {
        let input = self.child.stdin.as_mut().expect("it was asked for");
        input.write_all(format!("{id}\n").as_bytes())?;
        let mut header = String::new();
        self.output.read_line(&mut header)?;
        let size = match header.split_ascii_whitespace().collect::<Vec<_>>()[..] {
            [_, "missing"] => return Ok(None),
            [_, "blob", size] => size.parse::<u64>().map_err(io::Error::other)?,
            _ => return Err(io::Error::other(format!("git cannot read the object {id}"))),
        };
        if size > MAX_FILE_BYTES {
            return Err(ErrorKind::FileTooLarge.into());
        }
        // A line end follows it.
        let mut bytes = vec![0; size as usize + 1];
        self.output.read_exact(&mut bytes)?;
        bytes.pop();
        Ok(Some(bytes))
    }
}

impl Drop for Reader {
    fn drop(&mut self) {
        let _ = (self.child.kill(), self.child.wait());
    }
}
