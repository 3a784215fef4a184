use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::{Context, Result};
use axum::http::Method;
use futures_util::TryStreamExt;
use indicatif::HumanBytes;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use sellout_contract::SaleId;
use sellout_runtime::Peer;

use super::remote::Remote;
use super::spinner;
use crate::settings::Settings;

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(subcommand)]
    kind: Kind,
    #[command(flatten)]
    remote: Remote,
}

#[derive(clap::Subcommand)]
enum Kind {
    /// Write orders as CSV to standard output
    Orders {
        /// Only this sale's
        #[arg(long, value_name = "ID")]
        sale: Option<SaleId>,
    },
}

pub(crate) async fn run(Args { kind: Kind::Orders { sale }, remote }: Args, settings: &Settings) -> Result<ExitCode> {
    let query = sale.map_or_default(|sale| format!("?sale={}", utf8_percent_encode(sale.as_str(), NON_ALPHANUMERIC)));
    let request = Peer::request(Method::GET, &format!("/api/admin/exports/orders{query}"), "")?;
    let mut csv = remote.connect(settings).await?.open(request).await?.into_data_stream();
    let (progress, mut written) = (spinner("Exporting".to_owned()), 0);
    while let Some(part) = csv.try_next().await.context("the export broke off, and is not whole")? {
        match progress.suspend(|| io::stdout().write_all(&part)) {
            // The reader, such as `head`, has all that it wants.
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => break,
            outcome => outcome?,
        }
        written += part.len() as u64;
        progress.set_message(format!("Exported {}", HumanBytes(written)));
    }
    Ok(ExitCode::SUCCESS)
}
