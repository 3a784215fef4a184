use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result};
use axum::http::Method;
use sellout_runtime::Peer;
use sellout_runtime::web::whole_body;
use tokio::time::timeout;

use super::{local_url, print_line};
use crate::settings::Settings;

const ANSWER_WITHIN: Duration = Duration::from_secs(5);

pub(crate) async fn run(settings: &Settings) -> Result<ExitCode> {
    let url = local_url(settings.internal_listen);
    let answer = timeout(ANSWER_WITHIN, Peer::http(&url)?.send(Peer::request(Method::GET, "/readyz", "")?)).await;
    let (head, body) = answer.with_context(|| format!("{url} does not answer"))?.into_parts();
    print_line(String::from_utf8_lossy(&whole_body(body).await?))?;
    Ok(if head.status.is_success() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
