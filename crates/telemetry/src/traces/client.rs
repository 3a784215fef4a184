use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use async_trait::async_trait;
use axum::body::to_bytes;
use axum::http::{Request, Response, Uri};
use bytes::Bytes;
use opentelemetry_http::{HttpClient, HttpError};
use sellout_runtime::Peer;
use tokio::runtime::Handle;
use tokio::time::timeout;

const ANSWER_WITHIN: Duration = Duration::from_secs(5);
const MAX_ANSWER_BYTES: usize = 64 << 10;

/// Carries an exporter's requests from its thread to the collector, and logs an outage when it starts and ends.
#[derive(Clone)]
pub(super) struct CollectorClient {
    pub(super) url: Uri,
    setting: &'static str,
    server: Peer,
    runtime: Handle,
    is_failing: Arc<AtomicBool>,
}

impl CollectorClient {
    pub(super) fn new(setting: &'static str, url: Uri) -> anyhow::Result<Self> {
        let server = Peer::host_of(&url)?;
        Ok(Self { url, setting, server, runtime: Handle::current(), is_failing: Arc::default() })
    }
}

#[async_trait]
impl HttpClient for CollectorClient {
    async fn send_bytes(&self, request: Request<Bytes>) -> Result<Response<Bytes>, HttpError> {
        let server = self.server.clone();
        let exchange = async move {
            let (head, body) = server.send(request.map(Into::into)).await.into_parts();
            Ok::<_, HttpError>(Response::from_parts(head, to_bytes(body, MAX_ANSWER_BYTES).await?))
        };
        let answer = self.runtime.spawn(async { timeout(ANSWER_WITHIN, exchange).await? }).await?;
        let trouble = match &answer {
            Ok(answer) if answer.status().is_success() => None,
            Ok(answer) => Some(answer.status().to_string()),
            Err(error) => Some(error.to_string()),
        };
        match (self.is_failing.swap(trouble.is_some(), Ordering::Relaxed), trouble) {
            (false, Some(cause)) => {
                tracing::warn!(cause, "spans are being dropped: `{}` does not take them", self.setting)
            }
            (true, None) => tracing::info!("`{}` takes spans again", self.setting),
            _ => {}
        }
        answer
    }
}

impl fmt::Debug for CollectorClient {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.setting)
    }
}
