use std::time::Duration;

use sellout_bus::Letter;
use sellout_contract::Time;
use sellout_db::{Result, Row, Rows, Tx, row};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

row! {
    pub(crate) struct Delivery in "deliveries" {
        event_id: String, endpoint: String;
        due_at: Time,
        /// Those that have failed.
        attempts: i64,
        body: String,
    }
}

row! {
    struct Schedule in "deliveries" {
        event_id: String, endpoint: String;
        due_at: Time,
        attempts: i64,
    }
}

/// A dead letter's body. It names the endpoint, so that a replay goes to no other.
#[derive(Serialize, Deserialize)]
pub(crate) struct Parked<'a> {
    webhook: String,
    #[serde(borrow)]
    event: &'a RawValue,
}

#[derive(Deserialize)]
struct Heading {
    id: String,
    #[serde(rename = "type")]
    kind: String,
}

/// What is to become of a delivery that has been tried.
#[derive(Clone)]
pub(crate) enum Fate {
    Taken,
    RetryAt(Time),
    GivenUp(String),
}

impl Delivery {
    pub(crate) fn new(endpoint: &str, event_id: String, body: String) -> Self {
        Self { event_id, endpoint: endpoint.to_owned(), due_at: Time::EARLIEST, attempts: 0, body }
    }

    fn letter(&self, cause: &str) -> Letter {
        let kind = serde_json::from_str(&self.body).map_or_default(|heading: Heading| heading.kind);
        let parked = serde_json::from_str(&self.body)
            .and_then(|event| serde_json::to_string(&Parked { webhook: self.endpoint.clone(), event }));
        Letter::new(&kind, parked.as_deref().unwrap_or(&self.body), cause)
    }
}

impl Parked<'_> {
    pub(crate) fn read(body: &str) -> Option<Delivery> {
        let Parked { webhook, event } = serde_json::from_str(body).ok()?;
        Some(Delivery::new(&webhook, serde_json::from_str::<Heading>(event.get()).ok()?.id, event.get().to_owned()))
    }
}

pub(crate) fn due(tx: &mut Tx<'_>, endpoint: &String, limit: usize) -> Result<Vec<(String, String)>> {
    const DUE: &str =
        "SELECT event_id, endpoint FROM {deliveries} WHERE endpoint = ? AND due_at <= ? ORDER BY due_at LIMIT ?";
    tx.query(DUE, &[endpoint, &Time::now(), &(limit as i64)])
}

/// Stores the fates, and leases up to `wanted` more. Another instance may have had the same idea about any of them.
pub(crate) fn settle_and_lease(
    tx: &mut Tx<'_>,
    endpoint: &String,
    tried: &[(Delivery, Fate)],
    wanted: usize,
    lease: Duration,
) -> Result<Vec<Delivery>> {
    let (mut due, now) = (due(tx, endpoint, wanted)?, Time::now());
    due.retain(|key| tried.iter().all(|(delivery, _)| delivery.event_id != key.0));
    let stored: Rows<Delivery> =
        tx.lock(due.iter().cloned().chain(tried.iter().map(|(delivery, _)| delivery.key())))?;
    let schedule = |delivery: &Delivery, due_at, failed| {
        let (event_id, endpoint) = delivery.key();
        Schedule { event_id, endpoint, due_at, attempts: delivery.attempts + failed }
    };

    let leased: Vec<_> =
        due.iter().filter_map(|key| stored.get(key)).filter(|delivery| delivery.due_at <= now).cloned().collect();
    let (mut moved, mut gone): (Vec<_>, Vec<_>) =
        (leased.iter().map(|delivery| schedule(delivery, now.after(lease), 0)).collect(), Vec::new());
    for (delivery, fate) in tried.iter().filter(|(delivery, _)| stored.get(&delivery.key()).is_some()) {
        match fate {
            Fate::RetryAt(time) => moved.push(schedule(delivery, *time, 1)),
            Fate::Taken => gone.push(delivery.key()),
            Fate::GivenUp(cause) => {
                sellout_runtime::park(tx, &[delivery.letter(cause)])?;
                gone.push(delivery.key());
            }
        }
    }
    tx.update(&moved)?;
    tx.delete::<Delivery>(&gone)?;
    Ok(leased)
}
