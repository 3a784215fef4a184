use std::io::Read;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use axum::http::Method;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use sellout_contract::limits::MAX_FILE_BYTES;
use sellout_contract::{FileChange, ImportOutcome, ImportReport};
use sellout_runtime::Peer;

use super::remote::Remote;
use super::{print_line, spinner};
use crate::settings::Settings;

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(subcommand)]
    kind: Kind,
    /// Show what would change, and change nothing
    #[arg(long, global = true)]
    dry_run: bool,
    /// For a CSV file that does not show its own, such as gb18030
    #[arg(long, global = true)]
    encoding: Option<String>,
    #[command(flatten)]
    remote: Remote,
}

#[derive(clap::Subcommand)]
enum Kind {
    /// A file with sku, name, price and stock, which is the whole supply, sold units included
    Items { file: PathBuf },
    /// A file with buyer and amount
    Credits {
        file: PathBuf,
        /// Give them even if the same rows have been imported before
        #[arg(long)]
        again: bool,
    },
}

pub(crate) async fn run(Args { kind, dry_run, encoding, remote }: Args, settings: &Settings) -> Result<ExitCode> {
    let (kind, file, again) = match kind {
        Kind::Items { file } => ("items", file, false),
        Kind::Credits { file, again } => ("credits", file, again),
    };
    let mut bytes = Vec::new();
    let read = std::fs::File::open(&file).and_then(|file| file.take(MAX_FILE_BYTES as u64 + 1).read_to_end(&mut bytes));
    read.with_context(|| format!("{} cannot be read", file.display()))?;
    ensure!(bytes.len() <= MAX_FILE_BYTES, "a file may have at most {} MiB: split it", MAX_FILE_BYTES >> 20);

    let encoding = encoding
        .map(|label| format!("&encoding={}", utf8_percent_encode(&label, NON_ALPHANUMERIC)))
        .unwrap_or_default();
    let mut request = Peer::request(
        Method::POST,
        &format!("/api/admin/imports/{kind}?dry_run={dry_run}&again={again}{encoding}"),
        bytes,
    )?;
    request.headers_mut().insert("idempotency-key", fastrand::u64(..).into());
    let (shop, progress) = (remote.connect(settings).await?, spinner(format!("Importing {}", file.display())));
    let report: ImportReport = shop.ask(request).await?;
    drop(progress);
    print(&report)?;
    Ok(if report.outcome == ImportOutcome::Refused { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

fn print(report: &ImportReport) -> Result<()> {
    let (lines, count): (Vec<_>, _) = match report.outcome {
        ImportOutcome::Refused => (report.problems.iter().map(ToString::to_string).collect(), report.problem_count),
        ImportOutcome::Previewed => (
            report
                .changes
                .iter()
                .map(|FileChange { line, name, detail }| format!("line {line}: {name}: {detail}"))
                .collect(),
            report.changed,
        ),
        _ => (Vec::new(), 0),
    };
    let more = (count > lines.len()).then(|| format!("and {} more", count - lines.len()));
    let read_as = (!report.read_as.is_empty()).then(|| format!("Read as {}.", report.read_as));
    let hint =
        (report.outcome == ImportOutcome::AlreadyImported).then(|| "Use --again to give them once more.".to_owned());
    let all = read_as.iter().chain(&report.notes).chain(&lines).chain(&more).chain([&report.summary]).chain(&hint);
    Ok(all.into_iter().try_for_each(print_line)?)
}
