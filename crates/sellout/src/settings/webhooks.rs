use std::str::FromStr;
use std::time::Duration;

use sellout_contract::{EventType, Span};
use sellout_notify::{Endpoint, HEARS, SigningSecret};
use serde::Deserialize;

use super::values::{List, Parsed, WebUrl};

/// A little over three days in all.
const RETRY_AFTER_SECONDS: [u64; 10] = [3, 30, 300, 1800, 7200, 18_000, 36_000, 50_400, 72_000, 86_400];

/// One source may give the URL and another the secret, so they are only needed once all have been laid together.
#[derive(Clone, Debug, Deserialize)]
pub(crate) struct Webhook {
    url: Option<Parsed<WebUrl>>,
    secret: Option<Parsed<SigningSecret>>,
    events: Option<List<Offered>>,
    retries: Option<List<Span>>,
}

#[derive(Clone, Debug)]
struct Offered(EventType);

impl Webhook {
    pub(crate) fn endpoint(&self, name: &str) -> anyhow::Result<Endpoint> {
        let missing = |key| anyhow::anyhow!("`webhooks.{name}.{key}` is needed");
        let is_usual =
            |kind: &EventType| ["order.", "payment."].iter().any(|prefix| kind.to_string().starts_with(prefix));
        let listed = self.events.iter().flat_map(|events| &events.0).map(|kind| kind.0).collect::<Vec<_>>();
        Ok(Endpoint {
            name: name.to_owned(),
            url: self.url.clone().ok_or_else(|| missing("url"))?.0.0,
            secret: self.secret.clone().ok_or_else(|| missing("secret"))?.0,
            events: if listed.is_empty() { HEARS.iter().copied().filter(is_usual).collect() } else { listed },
            retries: match &self.retries {
                Some(pauses) => pauses.0.iter().map(|pause| pause.0).collect(),
                None => RETRY_AFTER_SECONDS.map(Duration::from_secs).into(),
            },
        })
    }
}

impl FromStr for Offered {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let all = || HEARS.iter().map(<&str>::from).collect::<Vec<_>>().join(", ");
        text.parse()
            .ok()
            .filter(|kind| HEARS.contains(kind))
            .map(Self)
            .ok_or_else(|| format!("{text:?} is none of {}", all()))
    }
}
