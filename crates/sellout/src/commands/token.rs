use std::process::ExitCode;

use anyhow::Result;
use sellout_contract::{BuyerId, Role, Span};
use sellout_gateway::Tokens;

use crate::data_dir::secret_in_use;
use crate::settings::Settings;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Whom the token names
    #[arg(long, value_name = "ID")]
    buyer: BuyerId,
    /// Give it the ADMIN role
    #[arg(long)]
    admin: bool,
    /// Give it the PAYMENTS role, for a payment system
    #[arg(long, conflicts_with = "admin")]
    payments: bool,
    /// How long it lasts
    #[arg(long, default_value = "1h")]
    ttl: Span,
}

pub(crate) fn run(args: Args, settings: &Settings) -> Result<ExitCode> {
    let role = if args.admin {
        Role::Admin
    } else if args.payments {
        Role::Payments
    } else {
        Role::User
    };
    let tokens = Tokens::new(&secret_in_use(settings)?);
    super::print_line(tokens.issue(&args.buyer, &[role], args.ttl.0)?.token)?;
    Ok(ExitCode::SUCCESS)
}
