//! The folder with a shop's SQLite files and its generated secret.

use std::fs::{self, DirBuilder, File, TryLockError};
use std::io::{ErrorKind, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use sellout_contract::Secret;
use tempfile::NamedTempFile;

use crate::settings::Settings;

const SECRET_FILE: &str = "auth.secret";
/// Not a database file: closing any descriptor on one of those would drop SQLite's own locks.
const LOCK_FILE: &str = "serve.lock";

/// A data folder that no other `serve` is using. The system lets go of it however this process ends.
pub(crate) struct DataDir {
    path: PathBuf,
    _lock: File,
}

impl DataDir {
    pub(crate) fn claim(path: &Path) -> Result<Self> {
        let unusable = || format!("the data folder {} cannot be used", path.display());
        DirBuilder::new().recursive(true).mode(0o700).create(path).with_context(unusable)?;
        let lock = File::options().create(true).append(true).open(path.join(LOCK_FILE)).with_context(unusable)?;
        match lock.try_lock() {
            Ok(()) => Ok(Self { path: path.to_owned(), _lock: lock }),
            Err(TryLockError::WouldBlock) => {
                bail!("the data folder {} is in use by another `sellout serve`", path.display())
            }
            Err(TryLockError::Error(error)) => Err(error).with_context(unusable),
        }
    }

    /// The secret that was generated for this folder, or a new one.
    pub(crate) fn secret(&self) -> Result<Secret> {
        if let Some(secret) = read_secret(&self.path)? {
            return Ok(secret);
        }
        let secret = generate_secret()?;
        // Only its owner can read a temporary file, and renaming it means that a crash never leaves half a secret.
        let mut file = NamedTempFile::new_in(&self.path)?;
        file.write_all(secret.as_bytes())?;
        file.as_file().sync_all()?;
        file.persist(self.path.join(SECRET_FILE))?;
        File::open(&self.path)?.sync_all()?;
        Ok(secret)
    }
}

pub(crate) fn generate_secret() -> Result<Secret> {
    let mut bytes = [0; 32];
    getrandom::fill(&mut bytes)?;
    Ok(Secret::from_random(bytes))
}

/// The secret that `serve` uses with these settings. Other commands never make one, since no server would know it.
pub(crate) fn secret_in_use(settings: &Settings) -> Result<Secret> {
    if let Some(secret) = &settings.auth.secret {
        return Ok(secret.clone());
    }
    read_secret(&settings.data_dir)?.with_context(|| {
        format!(
            "there is no secret in {}: start `sellout serve` here first, or set auth.secret",
            settings.data_dir.display()
        )
    })
}

fn read_secret(folder: &Path) -> Result<Option<Secret>> {
    let path = folder.join(SECRET_FILE);
    let text = match fs::read_to_string(&path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        other => other.map_err(anyhow::Error::from),
    };
    text.and_then(|text| Ok(text.trim().parse()?))
        .map(Some)
        .with_context(|| format!("{} cannot be used", path.display()))
}
