use std::num::{NonZeroU32, NonZeroUsize};
use std::process::ExitCode;

use anyhow::{Context, Result, anyhow, ensure};
use axum::http::Uri;
use sellout_bench::{Load, Profile, Report, Scenario, Until};
use sellout_contract::{Secret, Span};
use serde::Serialize;

use super::print_line;
use super::throwaway::{ANY_LOCAL_PORT, Throwaway, connect, send_crowd};
use crate::data_dir::secret_in_use;
use crate::server::Signals;
use crate::settings::{BaseUrl, Sources};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// What the crowd does
    #[arg(long, value_enum, default_value = "hot-sale")]
    profile: Profile,
    /// How long it presses
    #[arg(long, default_value = "10s")]
    duration: Span,
    /// Each sends its next request when the last is answered
    #[arg(long, default_value = "256")]
    connections: NonZeroUsize,
    /// Requests a second, arriving on time whether or not earlier ones are answered
    #[arg(long)]
    rate: Option<NonZeroU32>,
    /// How many different buyers there are [default: 100,000; 10,000 repeat buyers; a million in a queue]
    #[arg(long)]
    buyers: Option<NonZeroUsize>,
    /// Print the report as JSON
    #[arg(long)]
    json: bool,
    /// Load a running shop, whose `auth.secret` must be in the settings. The test's items, credits and orders stay in it
    #[arg(long)]
    url: Option<BaseUrl>,
}

pub(crate) async fn run(args: Args, sources: &Sources) -> Result<ExitCode> {
    ensure!(!args.duration.0.is_zero(), "--duration must be more than zero");
    let mut signals = Signals::catch()?;
    let report = match &args.url {
        Some(BaseUrl(url)) => measure(&args, url, &secret_in_use(&sources.settings)?, &mut signals).await?,
        None => {
            let shop = Throwaway::start(sources, ANY_LOCAL_PORT, None).await?;
            let report = measure(&args, &shop.url, &shop.secret, &mut signals).await;
            shop.stop().await;
            report?
        }
    };
    print(&args, &report)?;
    Ok(if report.is_clean() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

async fn measure(args: &Args, url: &Uri, secret: &Secret, signals: &mut Signals) -> Result<Report> {
    let mut scenario = Scenario::of(args.profile, format!("bench-{:06x}", fastrand::u32(..1 << 24)));
    scenario.buyers = args.buyers.map_or(scenario.buyers, NonZeroUsize::get);
    let load = Load { connections: args.connections, rate: args.rate, until: Until::Elapsed(args.duration.0) };
    let report = unless_stopped(send_crowd(url, secret, &scenario, load), signals).await;
    if args.url.is_none() {
        return report;
    }
    let closed = unless_stopped(scenario.close(&connect(url, secret)?), signals).await;
    match (report, closed.with_context(|| format!("any items called {} may still be on sale", scenario.name))) {
        (Err(error), Err(unclosed)) => Err(anyhow!("{error:#}; {unclosed}")),
        (report, closed) => closed.and(report),
    }
}

async fn unless_stopped<T>(work: impl Future<Output = Result<T>>, signals: &mut Signals) -> Result<T> {
    tokio::select! {
        outcome = work => outcome,
        () = signals.stop_requested() => Err(anyhow!("interrupted")),
    }
}

fn print(args: &Args, report: &Report) -> Result<()> {
    #[derive(Serialize)]
    struct Described<'a> {
        profile: Profile,
        connections: NonZeroUsize,
        rate: Option<NonZeroU32>,
        #[serde(flatten)]
        report: &'a Report,
    }

    let Args { profile, connections, rate, .. } = *args;
    if args.json {
        print_line(serde_json::to_string_pretty(&Described { profile, connections, rate, report })?)?;
    } else {
        let pace = rate.map_or_default(|rate| format!(" at {rate} requests a second"));
        print_line(format!("{profile}, {:.1} s over {connections} connections{pace}\n\n{report}", report.seconds))?;
    }
    Ok(())
}
