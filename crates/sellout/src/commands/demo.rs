use std::net::TcpListener;
use std::num::{NonZeroU32, NonZeroUsize};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::Result;
use indicatif::HumanCount;
use sellout_bench::{Load, Report, Scenario, Until};
use sellout_contract::Role;
use sellout_gateway::Tokens;

use super::crowds::Crowds;
use super::print_line;
use super::throwaway::{ANY_LOCAL_PORT, Throwaway, connect, send_crowd};
use crate::server::Signals;
use crate::settings::Sources;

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

pub(crate) async fn run(args: Args, sources: &Sources) -> Result<ExitCode> {
    let mut signals = Signals::catch()?;
    // A real shop may be listening there already.
    let wanted = sources.settings.listen;
    let (listen, (crowds, route)) =
        (if TcpListener::bind(wanted).is_ok() { wanted } else { ANY_LOCAL_PORT }, Crowds::new());
    let shop = Throwaway::start(sources, listen, Some(route)).await?;
    let outcome = tokio::select! {
        failure = perform(&args, &shop, crowds) => failure,
        () = signals.stop_requested() => Ok(ExitCode::SUCCESS),
    };
    shop.stop().await;
    outcome
}

/// Returns only if something went wrong.
async fn perform(args: &Args, shop: &Throwaway, crowds: Crowds) -> Result<ExitCode> {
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
    crowds.serve(shop).await.map(|()| ExitCode::FAILURE)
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
    let token =
        |role| Tokens::new(&shop.secret).issue(&visitor, &[role], Duration::from_hours(24)).map(|issued| issued.token);
    let (url, as_admin, as_buyer) = (&shop.url, token(Role::Admin)?, token(Role::User)?);
    print_line("The shop is still up. These links sign you in:\n")?;
    print_line(format_args!("  Send another crowd, and watch it:\n  {url}console#token={as_admin}\n"))?;
    print_line(format_args!("  Buy something yourself:\n  {url}#token={as_buyer}\n"))?;
    Ok(print_line(format_args!("The API is described at {url}docs. Ctrl-C stops the shop and deletes it."))?)
}
