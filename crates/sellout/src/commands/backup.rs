use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use sellout_runtime::Peers;

use super::print_line;
use crate::data_dir;
use crate::settings::Settings;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The folder to create, which is then a `data_dir`
    dir: PathBuf,
}

pub(crate) fn run(Args { dir }: Args, settings: &Settings) -> Result<ExitCode> {
    ensure!(
        Peers::SERVICES.iter().all(|service| settings.database.location_of(*service).is_none()),
        "this shop is on a database server, which has backup tools of its own: see docs/backups.md"
    );
    data_dir::back_up(&settings.data_dir, &dir)?;
    print_line(format_args!("Copied {} to {}", settings.data_dir.display(), dir.display()))?;
    Ok(ExitCode::SUCCESS)
}
