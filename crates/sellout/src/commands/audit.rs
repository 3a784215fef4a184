use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result};
use sellout_contract::{AuditReport, Role};
use sellout_gateway::Tokens;
use sellout_runtime::Peer;
use tokio::time::timeout;

use super::{local_url, print_line};
use crate::data_dir::secret_in_use;
use crate::settings::{BaseUrl, Settings};

const TOKEN_TTL: Duration = Duration::from_secs(600);
const FIRST_ANSWER_WITHIN: Duration = Duration::from_secs(10);

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Print the report as JSON
    #[arg(long)]
    json: bool,
    /// First send again whatever a broker has lost
    #[arg(long)]
    repair: bool,
    /// The shop to check [default: the one at `listen`]
    #[arg(long)]
    url: Option<BaseUrl>,
    /// An admin's token [default: one signed with the shop's secret]
    #[arg(long, env = "SELLOUT_TOKEN", hide_env_values = true)]
    token: Option<String>,
}

pub(crate) async fn run(args: Args, settings: &Settings) -> Result<ExitCode> {
    let token = args.token.map_or_else(|| own_token(settings), Ok)?;
    let url = args.url.map_or_else(|| local_url(settings.listen), |url| url.0);
    let shop = Peer::http(&url)?.bearing(token.trim()).context("the token is not valid")?;
    // An audit may rightly take minutes, so a frozen server has to be noticed by something quicker.
    let alive = timeout(FIRST_ANSWER_WITHIN, shop.get::<serde_json::Value>("/api/shop")).await;
    alive.with_context(|| format!("{url} does not answer"))??;

    let report =
        if args.repair { shop.post("/api/admin/audit/repair", &()).await } else { shop.get("/api/admin/audit").await };
    let report: AuditReport = report.context("the books could not be checked")?;
    print_line(if args.json { serde_json::to_string_pretty(&report)? } else { report.to_string() })?;
    Ok(if report.ok { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn own_token(settings: &Settings) -> Result<String> {
    let auditor = "audit".parse().map_err(anyhow::Error::msg)?;
    Ok(Tokens::new(&secret_in_use(settings)?).issue(&auditor, &[Role::Admin], TOKEN_TTL)?.token)
}
