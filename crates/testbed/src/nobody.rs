//! Database servers refuse to run as root, which then runs them as `nobody`.

use std::os::unix::fs::chown;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use tempfile::TempDir;

const NOBODY: u32 = 65_534;

pub(crate) fn unprivileged(program: PathBuf) -> Command {
    let mut command = Command::new(program);
    if rustix::process::geteuid().is_root() {
        command.uid(NOBODY).gid(NOBODY).current_dir("/").env("HOME", "/nonexistent");
    }
    command
}

pub(crate) fn unprivileged_folder() -> Result<TempDir> {
    let folder = TempDir::with_prefix("sellout-server-")?;
    give_away(folder.path())?;
    Ok(folder)
}

pub(crate) fn give_away(path: &Path) -> Result<()> {
    let owner = rustix::process::geteuid().is_root().then_some(NOBODY);
    Ok(chown(path, owner, owner)?)
}
