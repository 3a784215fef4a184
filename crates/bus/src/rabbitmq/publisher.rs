use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use futures_util::future::try_join_all;
use lapin::options::BasicPublishOptions;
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
}

impl Publisher {
    pub(super) fn new(broker: Arc<Broker>) -> Self {
        Self { broker, line: Mutex::default(), trouble: parking_lot::Mutex::default() }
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
        let confirms =
            self.despite_alarms(&line, try_join_all(parcels.iter().map(|parcel| publish(&line, parcel)))).await?;
        for confirm in confirms {
            match confirm {
                Confirmation::Ack(None) => {}
                Confirmation::Ack(Some(_)) => return Err(self.broker.failure("no queue is bound for an event")),
                Confirmation::Nack(_) | Confirmation::NotRequested => {
                    return Err(self.broker.failure("a message was refused"));
                }
            }
        }
        *kept = Some(line);
        Ok(())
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
}

async fn publish(line: &Line, parcel: &Parcel) -> lapin::Result<Confirmation> {
    let properties =
        BasicProperties::default().with_delivery_mode(PERSISTENT).with_content_type(cloud_events::CONTENT_TYPE.into());
    // Without `mandatory`, a message that matches no queue would be confirmed and lost.
    let options = BasicPublishOptions { mandatory: true, immediate: false };
    let (key, body) = (<&str>::from(parcel.kind).into(), cloud_events::encode(parcel));
    line.channel.basic_publish(EXCHANGE.into(), key, options, &body, properties).await?.await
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
