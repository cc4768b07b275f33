//! Static bearer tokens.

use std::fs::{self, OpenOptions};
use std::io::{Read, Write};
use std::path::Path;

use anyhow::{Context, Result};
use sha2::{Digest, Sha256};

/// 256 random bits, after a prefix that scanners for leaked secrets can match.
pub fn generate() -> Result<String> {
    let mut bytes = [0; 32];
    getrandom::fill(&mut bytes)
        .map_err(|error| anyhow::anyhow!("the system gives no randomness: {error}"))?;
    Ok(format!("winze_{}", hex::encode(bytes)))
}

pub fn hash(token: &str) -> [u8; 32] {
    Sha256::digest(token).into()
}

/// The token kept at `path`, made on first use, so that a client's set-up survives a restart.
pub fn kept_at(path: &Path) -> Result<String> {
    let keep = || {
        fs::create_dir_all(path.parent().unwrap_or(path))?;
        let mut file = OpenOptions::new().read(true).append(true).create(true).open(path)?;
        file.lock()?;
        let mut token = String::new();
        file.read_to_string(&mut token)?;
        if token.trim().is_empty() {
            token = generate()?;
            file.write_all(token.as_bytes())?;
            file.sync_all()?;
        }
        anyhow::Ok(token.trim().to_owned())
    };
    keep().with_context(|| format!("cannot keep the server's token in {}", path.display()))
}
