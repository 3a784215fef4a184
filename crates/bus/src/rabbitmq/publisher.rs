use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use async_trait::async_trait;
use futures_util::future::try_join_all;
use lapin::options::BasicPublishOptions;
use lapin::types::ShortString;
use lapin::{BasicProperties, Confirmation};
use sellout_contract::EventType;
use tokio::sync::Mutex;
use tokio::time::{Instant, timeout};

use super::broker::{ANSWER_WITHIN, Broker, EXCHANGE, Line};
use crate::{Parcel, Sink, Undelivered, cloud_events};

const PERSISTENT: u8 = 2;
const LOOK_FOR_ALARM_EVERY: Duration = Duration::from_millis(500);

pub(super) struct Publisher {
    broker: Arc<Broker>,
    /// Held for a whole delivery, so any message that comes back is that delivery's, whichever confirm carries it.
    line: Mutex<Option<Line>>,
    trouble: parking_lot::Mutex<Option<String>>,
    has_met_full_queue: AtomicBool,
}

impl Publisher {
    pub(super) fn new(broker: Arc<Broker>) -> Self {
        Self {
            broker,
            line: Mutex::default(),
            trouble: parking_lot::Mutex::default(),
            has_met_full_queue: AtomicBool::new(false),
        }
    }

    pub(super) fn trouble(&self) -> Option<String> {
        self.trouble.lock().clone()
    }

    /// After any failure the connection is dropped, and the next one declares the topology again.
    async fn publish_on(&self, kept: &mut Option<Line>, parcels: &[Arc<Parcel>]) -> Result<(), Undelivered> {
        let line = match kept.take().filter(Line::is_open) {
            Some(line) => line,
            None => {
                let line = self.broker.connect("publisher").await?;
                self.broker.in_time(line.channel.confirm_select(Default::default())).await?;
                line
            }
        };
        let by_type: Vec<_> =
            parcels.iter().map(|parcel| (&**parcel, EXCHANGE, <&str>::from(parcel.kind).into())).collect();
        let refused = self.publish_all(&line, by_type).await?;
        // Any queue that is full refuses for all. An outsider's must not stop the orders, so ours are asked by name.
        let by_queue = refused
            .iter()
            .flat_map(|&parcel| self.broker.queues_hearing(parcel.kind).map(move |queue| (parcel, "", queue)));
        if !self.publish_all(&line, by_queue.collect()).await?.is_empty() {
            return Err(self.broker.failure("a service's queue refuses messages"));
        }
        if !refused.is_empty() && !self.has_met_full_queue.swap(true, Ordering::Relaxed) {
            tracing::warn!("a queue that is not Sellout's refuses events, and misses them");
        }
        *kept = Some(line);
        Ok(())
    }

    /// Sends each parcel to an exchange with a routing key. Returns those that some queue refused.
    async fn publish_all<'a>(
        &self,
        line: &Line,
        messages: Vec<(&'a Parcel, &'static str, ShortString)>,
    ) -> Result<Vec<&'a Parcel>, Undelivered> {
        let parcels: Vec<_> = messages.iter().map(|(parcel, ..)| *parcel).collect();
        let sending: Vec<_> =
            messages.into_iter().map(|(parcel, exchange, key)| self.publish(line, parcel, exchange, key)).collect();
        let confirms = self.despite_alarms(line, try_join_all(sending)).await?;
        if confirms.iter().any(|confirm| matches!(confirm, Confirmation::Ack(Some(_)) | Confirmation::Nack(Some(_)))) {
            return Err(self.broker.failure("no queue is bound for an event"));
        }
        Ok(parcels
            .into_iter()
            .zip(confirms)
            .filter(|(_, confirm)| !confirm.is_ack())
            .map(|(parcel, _)| parcel)
            .collect())
    }

    /// Waits as long as an alarm lasts. Sending again on a new connection would only pile up duplicates.
    async fn despite_alarms<T>(
        &self,
        line: &Line,
        work: impl Future<Output = lapin::Result<T>>,
    ) -> Result<T, Undelivered> {
        let (mut work, mut deadline) = (pin!(work), Instant::now() + ANSWER_WITHIN);
        while Instant::now() < deadline {
            if let Ok(outcome) = timeout(LOOK_FOR_ALARM_EVERY, &mut work).await {
                return outcome.map_err(|error| self.broker.failure(error));
            }
            if line.is_open() && line.connection.status().blocked() {
                let alarm = self.broker.failure("a memory or disk alarm blocks publishing");
                if self.trouble.lock().replace(alarm.to_string()).is_none() {
                    tracing::warn!("{alarm}");
                }
                deadline = Instant::now() + ANSWER_WITHIN;
            }
        }
        Err(self.broker.failure(format!("no confirm within {ANSWER_WITHIN:?}")))
    }

    async fn publish(
        &self,
        line: &Line,
        parcel: &Parcel,
        exchange: &str,
        key: ShortString,
    ) -> lapin::Result<Confirmation> {
        let properties = BasicProperties::default()
            .with_delivery_mode(PERSISTENT)
            .with_content_type(cloud_events::CONTENT_TYPE.into());
        // Without `mandatory`, a message that matches no queue is confirmed and lost. Some types are only for outsiders.
        let options = BasicPublishOptions {
            mandatory: self.broker.queues_hearing(parcel.kind).next().is_some(),
            immediate: false,
        };
        line.channel
            .basic_publish(exchange.into(), key, options, &cloud_events::encode(parcel), properties)
            .await?
            .await
    }
}

#[async_trait]
impl Sink for Publisher {
    fn name(&self) -> &str {
        "the broker"
    }

    fn wants(&self, _: EventType) -> bool {
        true
    }

    fn patience(&self) -> Duration {
        Duration::ZERO
    }

    async fn deliver(&self, parcels: &[Arc<Parcel>]) -> Result<(), Undelivered> {
        let outcome = self.publish_on(&mut *self.line.lock().await, parcels).await;
        *self.trouble.lock() = outcome.as_ref().err().map(Undelivered::to_string);
        outcome
    }
}
