use std::net::TcpListener;
use std::num::{NonZeroU32, NonZeroUsize};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::Result;
use indicatif::HumanCount;
use sellout_bench::{Load, Report, Scenario, Until};
use sellout_contract::Role;
use sellout_gateway::Tokens;

use super::print_line;
use super::throwaway::{ANY_LOCAL_PORT, Throwaway, connect, send_crowd};
use crate::server::Signals;
use crate::settings::Settings;

const CONNECTIONS: NonZeroUsize = NonZeroUsize::new(256).unwrap();
const VISITOR: &str = "you";
const SECOND_SALE: &str = "encore";

#[derive(clap::Args)]
pub(crate) struct Args {
    /// How many units are on sale
    #[arg(long, default_value = "1000")]
    units: NonZeroU32,
    /// How many buyers want one
    #[arg(long, default_value = "50000")]
    buyers: NonZeroU32,
}

pub(crate) async fn run(args: Args, settings: Settings) -> Result<ExitCode> {
    let mut signals = Signals::catch()?;
    // A real shop may be listening there already.
    let listen = if TcpListener::bind(settings.listen).is_ok() { settings.listen } else { ANY_LOCAL_PORT };
    let shop = Throwaway::start(settings, listen).await?;
    let outcome = tokio::select! {
        failure = perform(&args, &shop) => failure,
        () = signals.stop_requested() => Ok(ExitCode::SUCCESS),
    };
    shop.stop().await;
    outcome
}

/// Returns only if something went wrong.
async fn perform(args: &Args, shop: &Throwaway) -> Result<ExitCode> {
    let (units, buyers) = (args.units.get(), args.buyers.get());
    print_line(format_args!(
        "Opening a sale of {} units to {} buyers.\n",
        HumanCount(units.into()),
        HumanCount(buyers.into())
    ))?;
    let scenario = Scenario::drop_of(units.into(), buyers as usize, "drop".to_owned());
    let load = Load { connections: CONNECTIONS, rate: None, until: Until::Requests(buyers.into()) };
    let report = send_crowd(&shop.url, &shop.secret, &scenario, load).await?;
    print(&report)?;
    if !report.is_clean() {
        return Ok(ExitCode::FAILURE);
    }
    invite(shop).await?;
    std::future::pending().await
}

fn print(report: &Report) -> Result<()> {
    print_line(format_args!(
        "  Winners   {}, of whom {} have paid",
        HumanCount(report.accepted.total),
        HumanCount(report.settled.total)
    ))?;
    let reasons = if report.refusals.is_empty() { String::new() } else { format!(" ({})", report.refusals_in_words()) };
    print_line(format_args!("  Refusals  {}{reasons}", HumanCount(report.refused.total)))?;
    if report.failed > 0 {
        print_line(format_args!("  Failed    {} requests got no answer", HumanCount(report.failed)))?;
    }
    print_line(format_args!(
        "  Rate      {} answers a second, for {:.2} s",
        HumanCount(report.answered.per_second),
        report.seconds
    ))?;
    if let Some(latency) = &report.latency_ms {
        print_line(format_args!("  Latency   {latency}"))?;
    }
    print_line(format_args!("  Audit     {}\n", report.audit))?;
    Ok(())
}

async fn invite(shop: &Throwaway) -> Result<()> {
    let admin = connect(&shop.url, &shop.secret)?;
    admin.credit(&[VISITOR.to_owned()], 10_000).await?;
    admin.open_sale(SECOND_SALE, 1999, 10, 2).await?;
    let visitor = VISITOR.parse().map_err(anyhow::Error::msg)?;
    let token = Tokens::new(&shop.secret).issue(&visitor, &[Role::Admin], Duration::from_secs(24 * 3600))?.token;
    let url = shop.url.to_string();
    let url = url.trim_end_matches('/');
    let cart = format!(r#"{{"lines": [{{"sku": "{SECOND_SALE}", "quantity": 1}}]}}"#);
    print_line(format_args!(
        "The shop is still up, with a second sale for you. Send this twice, and you get one order:\n"
    ))?;
    print_line(format_args!(
        "  curl {url}/api/sales/{SECOND_SALE}/orders -d '{cart}' -H 'Idempotency-Key: first' -H 'Authorization: Bearer {token}'\n"
    ))?;
    print_line(format_args!(
        "That token is also an admin's, for the API at {url}/docs. Ctrl-C stops the shop and deletes it."
    ))?;
    Ok(())
}
