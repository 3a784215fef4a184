use std::process::ExitCode;
use std::time::Duration;

use anyhow::Result;
use axum::http::Method;
use sellout_contract::Refusal;
use sellout_runtime::Peer;
use sellout_runtime::web::whole_body;
use tokio::time::timeout;

use super::{local_url, print_line};
use crate::settings::Settings;

/// Less than a container runtime waits for a health check.
const ANSWER_WITHIN: Duration = Duration::from_secs(3);

pub(crate) async fn run(settings: &Settings) -> Result<ExitCode> {
    let url = local_url(settings.internal_listen);
    let answer = timeout(ANSWER_WITHIN, Peer::http(&url)?.send(Peer::request(Method::GET, "/readyz", "")?)).await;
    let Some(answer) = answer.ok().filter(|answer| answer.extensions().get::<Refusal>().is_none()) else {
        print_line(format_args!("{url} does not answer"))?;
        return Ok(ExitCode::FAILURE);
    };
    let is_ready = answer.status().is_success();
    print_line(String::from_utf8_lossy(&whole_body(answer.into_body()).await?))?;
    Ok(if is_ready { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
