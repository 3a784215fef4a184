use std::process::ExitCode;

use anyhow::Result;

use crate::server::{Server, Signals};
use crate::settings::Settings;

#[derive(clap::Args)]
pub(crate) struct Args {}

pub(crate) async fn run(_: Args, settings: Settings) -> Result<ExitCode> {
    let mut signals = Signals::catch()?;
    let server = Server::start(&settings).await?;
    signals.stop_requested().await;
    tracing::info!("stopping once accepted work is finished");
    server.stop().await;
    Ok(ExitCode::SUCCESS)
}
