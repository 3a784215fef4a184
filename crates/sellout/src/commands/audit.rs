use std::process::ExitCode;

use anyhow::{Context, Result};
use sellout_contract::AuditReport;

use super::print_line;
use super::remote::Remote;
use crate::settings::Settings;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Print the report as JSON
    #[arg(long)]
    json: bool,
    /// First send again whatever a broker has lost
    #[arg(long)]
    repair: bool,
    #[command(flatten)]
    remote: Remote,
}

pub(crate) async fn run(args: Args, settings: &Settings) -> Result<ExitCode> {
    let shop = args.remote.connect(settings).await?;
    let report =
        if args.repair { shop.post("/api/admin/audit/repair", &()).await } else { shop.get("/api/admin/audit").await };
    let report: AuditReport = report.context("the books could not be checked")?;
    print_line(if args.json { serde_json::to_string_pretty(&report)? } else { report.to_string() })?;
    Ok(if report.ok { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
