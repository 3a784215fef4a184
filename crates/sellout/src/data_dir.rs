//! The folder with a shop's SQLite files and its generated secret.

use std::fs::{self, DirBuilder, File, TryLockError};
use std::io::{ErrorKind, Write};
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use sellout_contract::{Secret, Service};
use strum::VariantArray;
use tempfile::NamedTempFile;

use crate::server::schema_of;
use crate::settings::Settings;

const SECRET_FILE: &str = "auth.secret";
const DATABASES_FILE: &str = "databases.txt";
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
            Ok(()) => check_whole(path).map(|()| Self { path: path.to_owned(), _lock: lock }),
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
        self.write(SECRET_FILE, secret.as_bytes())?;
        Ok(secret)
    }

    /// Lists the databases that the folder now has, so that a later start notices if one has gone.
    pub(crate) fn note_databases(&self) -> Result<()> {
        let names = fs::read_dir(&self.path)?.map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned()));
        let mut names = names.collect::<Result<Vec<_>>>()?;
        names.retain(|name| name.ends_with(".db"));
        names.sort_unstable();
        // A server has to be able to start on a full disk, so that it can be read from.
        if noted_databases(&self.path)? == names {
            Ok(())
        } else {
            self.write(DATABASES_FILE, names.join("\n").as_bytes())
        }
    }

    /// Only its owner can read a temporary file, and renaming it means that a crash never leaves half of one.
    fn write(&self, name: &str, content: &[u8]) -> Result<()> {
        let mut file = NamedTempFile::new_in(&self.path)?;
        file.write_all(content)?;
        file.as_file().sync_all()?;
        file.persist(self.path.join(name))?;
        Ok(File::open(&self.path)?.sync_all()?)
    }
}

/// A new, empty file in place of a lost one would forget idempotency keys or balances, and say nothing.
fn check_whole(folder: &Path) -> Result<()> {
    let is_lost = |name: &String| !folder.join(name).metadata().is_ok_and(|file| file.len() > 0);
    match noted_databases(folder)?.into_iter().find(is_lost) {
        Some(name) => {
            bail!("{name} is missing from {}: restore the folder, or start with an empty one", folder.display())
        }
        None => Ok(()),
    }
}

fn noted_databases(folder: &Path) -> Result<Vec<String>> {
    Ok(read_if_there(&folder.join(DATABASES_FILE))?.unwrap_or_default().lines().map(str::to_owned).collect())
}

/// Builds the copy beside `to` and renames it, so that a folder with that name is always a whole backup.
pub(crate) fn back_up(from: &Path, to: &Path) -> Result<()> {
    let noted = noted_databases(from)?;
    ensure!(!noted.is_empty(), "there is no shop in {}: check `data_dir`", from.display());
    check_whole(from)?;
    ensure!(
        to.symlink_metadata().is_err(),
        "{} already exists: name a new folder, such as one inside it",
        to.display()
    );
    let unusable = || format!("the backup could not be written to {}", to.display());
    let to = std::path::absolute(to)?;
    let parent = to.parent().with_context(unusable)?;
    fs::create_dir_all(parent).with_context(unusable)?;
    let private = fs::Permissions::from_mode(0o700);
    let partial =
        tempfile::Builder::new().prefix(".partial-").permissions(private).tempdir_in(parent).with_context(unusable)?;

    let copy = DataDir::claim(partial.path())?;
    let services = Service::VARIANTS.iter().filter(|service| noted.contains(&format!("{service}.db")));
    let schemas: Vec<_> = services.copied().map(schema_of).collect();
    sellout_db::back_up(from, &copy.path, &schemas).context("no backup was made")?;
    read_secret(from)?.iter().try_for_each(|secret| copy.write(SECRET_FILE, secret.as_bytes()))?;
    copy.note_databases()?;
    fs::rename(&partial, &to).with_context(unusable)?;
    Ok(File::open(parent)?.sync_all()?)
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
    read_if_there(&path)?.map(|text| text.trim().parse().with_context(|| format!("in {}", path.display()))).transpose()
}

fn read_if_there(path: &Path) -> Result<Option<String>> {
    match fs::read_to_string(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        other => other.map(Some).with_context(|| format!("{} cannot be read", path.display())),
    }
}
