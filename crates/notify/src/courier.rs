//! Takes one endpoint's events to it, several at a time, for as long as the service runs.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use sellout_bus::persist;
use sellout_contract::Time;
use sellout_db::{Db, Result};
use sellout_runtime::{Chores, Peer};
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

use crate::endpoint::{ANSWER_WITHIN, Endpoint, Failure};
use crate::store::{self, Delivery, Fate};

const AT_ONCE: usize = 64;
const LOOK_EVERY: Duration = Duration::from_millis(200);
/// After a crash, what was being sent is due again once this has passed.
const LEASE: Duration = ANSWER_WITHIN.saturating_add(Duration::from_secs(2));
/// An endpoint that refuses everything at once would otherwise be tried as fast as the machine can.
const PAUSE_WHILE_FAILING: Duration = Duration::from_secs(1);
const LONGEST_RETRY_AFTER: Duration = Duration::from_hours(24);

pub(crate) struct Courier {
    endpoint: Arc<Endpoint>,
    server: Peer,
    db: Db,
    chores: Chores,
    failures_in_a_row: usize,
}

impl Courier {
    pub(crate) fn new(endpoint: Arc<Endpoint>, db: Db, chores: Chores) -> io::Result<Self> {
        Ok(Self { server: Peer::host_of(&endpoint.url)?, endpoint, db, chores, failures_in_a_row: 0 })
    }

    pub(crate) async fn run(mut self) {
        let (mut sending, mut tried) = (JoinSet::new(), Vec::new());
        loop {
            let (fates, room) = (Arc::new(std::mem::take(&mut tried)), AT_ONCE - sending.len());
            for delivery in persist("storing webhooks", || self.exchange(fates.clone(), room)).await {
                let (endpoint, server) = (self.endpoint.clone(), self.server.clone());
                sending.spawn(async move { (endpoint.send(&server, &delivery).await, delivery) });
            }
            if sending.is_empty() || self.failures_in_a_row >= AT_ONCE {
                sleep(if sending.is_empty() { LOOK_EVERY } else { PAUSE_WHILE_FAILING }).await;
            }
            let first = timeout(LOOK_EVERY, sending.join_next()).await.ok().flatten();
            for (outcome, delivery) in first.into_iter().chain(std::iter::from_fn(|| sending.try_join_next())).flatten()
            {
                let fate = self.fate(&delivery, outcome);
                tried.push((delivery, fate));
            }
        }
    }

    /// Writes only if there is something to store or to send.
    async fn exchange(&self, tried: Arc<Vec<(Delivery, Fate)>>, room: usize) -> Result<Vec<Delivery>> {
        let [reading, writing] = [(); 2].map(|()| self.endpoint.clone());
        if tried.is_empty() && self.db.read(move |tx| store::due(tx, &reading.name, room.min(1))).await?.is_empty() {
            return Ok(Vec::new());
        }
        self.chores.run(move |tx| store::settle_and_lease(tx, &writing.name, &tried, room, LEASE)).await
    }

    fn fate(&mut self, delivery: &Delivery, outcome: Result<(), Failure>) -> Fate {
        let Err(Failure { cause, retry_after }) = outcome else {
            self.failures_in_a_row = 0;
            return Fate::Taken;
        };
        self.failures_in_a_row += 1;
        let (webhook, attempts) = (&self.endpoint.name, delivery.attempts + 1);
        tracing::warn!(webhook, event_id = delivery.event_id, attempts, cause, "a webhook was not taken");
        match self.endpoint.retries.get(delivery.attempts as usize) {
            Some(pause) => Fate::RetryAt(
                Time::now()
                    .after(pause.mul_f64(1.0 + fastrand::f64() / 10.0).max(retry_after.min(LONGEST_RETRY_AFTER))),
            ),
            None => Fate::GivenUp(format!("the webhook {webhook:?} has not taken it in {attempts} attempts: {cause}")),
        }
    }
}
