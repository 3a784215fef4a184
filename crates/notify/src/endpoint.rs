//! One endpoint of the shop's, and one attempt to hand it an event.

use std::fmt;
use std::str::FromStr;
use std::time::{Duration, SystemTime};

use aws_lc_rs::hmac;
use axum::body::to_bytes;
use axum::http::header::{CONTENT_TYPE, RETRY_AFTER, USER_AGENT};
use axum::http::{HeaderMap, Request, Uri};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use sellout_contract::{EventType, Refusal, Time};
use sellout_runtime::Peer;
use tokio::time::timeout;

use crate::store::Delivery;

pub(crate) const ANSWER_WITHIN: Duration = Duration::from_secs(10);
const MIN_SECRET_BYTES: usize = 16;
const MAX_ANSWER_BYTES: usize = 64 << 10;

pub struct Endpoint {
    pub name: String,
    pub url: Uri,
    pub secret: SigningSecret,
    pub events: Vec<EventType>,
    /// The pause before each retry. After the last an event is parked.
    pub retries: Vec<Duration>,
}

/// Written as `whsec_` and base64.
#[derive(Clone)]
pub struct SigningSecret(hmac::Key);

pub(crate) struct Failure {
    pub(crate) cause: String,
    /// How long the endpoint has asked to be left alone.
    pub(crate) retry_after: Duration,
}

impl Endpoint {
    /// Only 2xx is success, and a redirect is not followed.
    pub(crate) async fn send(&self, server: &Peer, delivery: &Delivery) -> Result<(), Failure> {
        let failure = |cause| Failure { cause, retry_after: Duration::ZERO };
        let (Delivery { event_id, body, .. }, timestamp) = (delivery, Time::now().millis() / 1000);
        let signature = hmac::sign(&self.secret.0, format!("{event_id}.{timestamp}.{body}").as_bytes());
        let request = Request::post(&self.url)
            .header(CONTENT_TYPE, "application/json")
            .header(USER_AGENT, concat!("sellout/", env!("CARGO_PKG_VERSION")))
            .header("webhook-id", event_id)
            .header("webhook-timestamp", timestamp)
            .header("webhook-signature", format!("v1,{}", STANDARD.encode(signature)))
            .body(body.clone().into())
            .map_err(|error| failure(error.to_string()))?;
        let answer = timeout(ANSWER_WITHIN, server.send(request)).await;
        let (head, body) = answer.map_err(|_| failure(format!("no answer within {ANSWER_WITHIN:?}")))?.into_parts();
        // Read, so that the connection can be used again.
        timeout(Duration::from_secs(1), to_bytes(body, MAX_ANSWER_BYTES)).await.ok();
        match head.extensions.get::<Refusal>() {
            Some(unreached) => Err(failure(unreached.to_string())),
            None if head.status.is_success() => Ok(()),
            None => Err(Failure {
                cause: head.status.to_string(),
                retry_after: retry_after(&head.headers).unwrap_or_default(),
            }),
        }
    }
}

fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let text = headers.get(RETRY_AFTER)?.to_str().ok()?;
    let until = || httpdate::parse_http_date(text).ok()?.duration_since(SystemTime::now()).ok();
    text.parse().ok().map(Duration::from_secs).or_else(until)
}

impl FromStr for SigningSecret {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let key = text
            .strip_prefix("whsec_")
            .and_then(|encoded| STANDARD.decode(encoded).ok())
            .filter(|key| key.len() >= MIN_SECRET_BYTES);
        let hint = || {
            format!(
                "must be whsec_ and {MIN_SECRET_BYTES} bytes or more in base64, such as `openssl rand -base64 32` prints"
            )
        };
        Ok(Self(hmac::Key::new(hmac::HMAC_SHA256, &key.ok_or_else(hint)?)))
    }
}

impl fmt::Debug for SigningSecret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("(hidden)")
    }
}
