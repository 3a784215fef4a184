//! Rate limits. Each gateway decides by itself, and through Redis tells the others what it has admitted.
//!
//! That costs a few commands a second however large the crowd is. A burst that reaches several gateways at once gets
//! through at each, and is paid back by a longer wait.

use std::sync::Arc;
use std::time::Duration;

use sellout_contract::{BuyerId, Code, Refusal};
use sellout_redis::{Redis, cmd};
use sellout_runtime::{Controls, Live, Rule};
use tokio::time::sleep;

use crate::address::ClientAddress;

const EXCHANGE_EVERY: Duration = Duration::from_millis(50);
/// Enough for a second of 50 gateways.
const NOTES_KEPT: usize = 1000;
const NOTES_EXPIRE_SECONDS: u64 = 10;

/// Requests a second, with a burst of as many. 0 is off.
pub struct RateLimits {
    pub per_buyer: Live<u32>,
    pub per_address: Live<u32>,
    pub orders: Live<u32>,
}

#[derive(Clone)]
pub(crate) struct Limits {
    per_buyer: Arc<Rule>,
    per_address: Arc<Rule>,
    orders: Arc<Rule>,
}

/// An entry of a Redis stream: its id, and its fields' names and values in turn.
type Note = (String, Vec<Vec<u8>>);

impl Limits {
    pub(crate) fn new(rates: &RateLimits, seed: u64, controls: &Controls) -> Self {
        let rule = |name, rate: &Live<u32>| controls.add_rule(Rule::new(name, rate.clone(), seed));
        Self {
            per_buyer: rule("rate_limits.per_buyer", &rates.per_buyer),
            per_address: rule("rate_limits.per_address", &rates.per_address),
            orders: rule("rate_limits.orders", &rates.orders),
        }
    }

    pub(crate) fn admit_buyer(&self, buyer: &BuyerId) -> Result<(), Refusal> {
        self.per_buyer.admit(buyer.as_str().as_bytes()).map_err(|wait| too_many("from this buyer", wait))
    }

    pub(crate) fn admit_address(&self, address: ClientAddress) -> Result<(), Refusal> {
        self.per_address.admit(&address.as_key()).map_err(|wait| too_many("from this address", wait))
    }

    pub(crate) fn admit_order(&self) -> Result<(), Refusal> {
        self.orders.admit(&[]).map_err(|wait| too_many("for orders", wait))
    }

    /// While Redis is away, each gateway goes on with its own counts.
    pub(crate) async fn share_through(self, redis: Option<Redis>) {
        let Some(redis) = redis else { return };
        let (stream, me, mut last_read) = (redis.key(0, "admitted"), fastrand::u64(..).to_le_bytes(), None);
        loop {
            self.tell(&redis, &stream, &me).await;
            last_read = self.listen(&redis, &stream, &me, last_read).await;
            sleep(EXCHANGE_EVERY).await;
        }
    }

    async fn tell(&self, redis: &Redis, stream: &str, me: &[u8]) {
        let admitted =
            self.rules().map(|rule| rule.take_unshared().into_iter().flat_map(u64::to_le_bytes).collect::<Vec<_>>());
        if admitted.iter().all(Vec::is_empty) {
            return;
        }
        let mut add = cmd("XADD");
        add.arg(stream).arg("MAXLEN").arg("~").arg(NOTES_KEPT).arg("*").arg("from").arg(me);
        self.rules().iter().zip(admitted).for_each(|(rule, buckets)| _ = add.arg(rule.name).arg(buckets));
        if redis.run::<()>(&add).await.is_some() {
            redis.run::<()>(cmd("EXPIRE").arg(stream).arg(NOTES_EXPIRE_SECONDS)).await;
        }
    }

    /// Returns the id of the last note that it has seen. After a failure it starts afresh, because old notes would mislead.
    async fn listen(&self, redis: &Redis, stream: &str, me: &[u8], last_read: Option<String>) -> Option<String> {
        let Some(last_read) = last_read else {
            let newest: Vec<Note> =
                redis.run(cmd("XREVRANGE").arg(stream).arg("+").arg("-").arg("COUNT").arg(1)).await?;
            return Some(newest.into_iter().next().map_or_else(|| "0-0".to_owned(), |(id, _)| id));
        };
        let notes: Vec<Note> = redis.run(cmd("XRANGE").arg(stream).arg(format!("({last_read}")).arg("+")).await?;
        for (_, fields) in notes.iter().filter(|(_, fields)| fields.get(1).is_some_and(|from| from != me)) {
            for [name, buckets] in fields.as_chunks().0 {
                let rule = self.rules().into_iter().find(|rule| rule.name.as_bytes() == name);
                rule.inspect(|rule| rule.absorb(buckets.as_chunks().0.iter().copied().map(u64::from_le_bytes)));
            }
        }
        Some(notes.into_iter().next_back().map_or(last_read, |(id, _)| id))
    }

    fn rules(&self) -> [&Rule; 3] {
        [&self.per_buyer, &self.per_address, &self.orders]
    }
}

pub(crate) fn too_many(whose: &str, wait: Duration) -> Refusal {
    Refusal { retry_after: Some(wait.as_secs() + 1), ..Code::RateLimited.because(format!("too many requests {whose}")) }
}
