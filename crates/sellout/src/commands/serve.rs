use std::process::ExitCode;

use anyhow::Result;
use clap::ValueEnum;

use crate::server::{Role, Server, Signals};
use crate::settings::Sources;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The roles to run [default: all]
    #[arg(long = "role", value_name = "A,B", value_enum, value_delimiter = ',')]
    roles: Vec<Role>,
}

impl Args {
    pub(crate) fn is_gateway_alone(&self) -> bool {
        self.roles == [Role::Gateway]
    }
}

pub(crate) async fn run(args: Args, sources: Sources) -> Result<ExitCode> {
    let mut signals = Signals::catch()?;
    let roles = if args.roles.is_empty() { Role::value_variants() } else { &args.roles };
    let server = Server::start(roles, sources, None).await?;
    signals.stop_requested().await;
    tracing::info!("stopping once accepted work is finished");
    server.stop().await;
    Ok(ExitCode::SUCCESS)
}
