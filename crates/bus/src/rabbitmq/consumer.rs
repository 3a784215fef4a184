//! Feeds one service from its queue, and acknowledges each message only after the service has committed it.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use futures_util::stream::Fuse;
use futures_util::{FutureExt, StreamExt};
use lapin::message::Delivery;
use lapin::options::BasicAckOptions;
use lapin::types::FieldTable;
use parking_lot::Mutex;
use tokio::time::{Instant, MissedTickBehavior, interval, sleep};
use tokio_util::sync::CancellationToken;

use super::broker::{Broker, Line, queue_of};
use crate::{Gathering, Parcel, Receiver, Undelivered, cloud_events, persist};

/// Messages in hand at once, which bounds the memory that a backlog can take.
const PREFETCH: u16 = 128;
const MESSAGES_PER_DELIVERY: usize = PREFETCH as usize / 2;
/// A publisher is only told when no queue at all wants its message, so each consumer looks after its own bindings.
const DECLARE_EVERY: Duration = Duration::from_secs(3);
const PAUSE_BEFORE_RECONNECT: Duration = Duration::from_millis(200);
const KEEP_TRYING_FOR: Duration = Duration::from_secs(5);
const FINISH_WITHIN: Duration = Duration::from_secs(3);

pub(super) struct Consumer {
    broker: Arc<Broker>,
    receiver: Arc<dyn Receiver>,
    is_busy: AtomicBool,
    trouble: Mutex<Option<String>>,
}

impl Consumer {
    pub(super) fn new(broker: Arc<Broker>, receiver: Arc<dyn Receiver>) -> Self {
        let trouble = Mutex::new(Some(broker.failure("not connected yet").to_string()));
        Self { broker, receiver, is_busy: AtomicBool::new(false), trouble }
    }

    pub(super) fn is_busy(&self) -> bool {
        self.is_busy.load(Ordering::Relaxed)
    }

    pub(super) fn trouble(&self) -> Option<String> {
        self.trouble.lock().clone()
    }

    /// What is not acknowledged when this ends goes to another instance, or waits for the next start.
    pub(super) async fn run(self: Arc<Self>, stop: CancellationToken) {
        let what = format!("consuming {}", queue_of(self.receiver.service()));
        let consume_until_stopped = async {
            while let Some((line, messages)) =
                stop.run_until_cancelled(persist(&what, || self.noting(self.subscribe()))).await
            {
                if let Err(error) = self.noting(self.consume(&line, messages, &stop)).await {
                    tracing::warn!(%error, "{what} was interrupted");
                    sleep(PAUSE_BEFORE_RECONNECT).await;
                } else {
                    // Closing in good order makes sure that the last acknowledgement arrives.
                    line.connection.close(200, "stopping".into()).await.ok();
                }
            }
        };
        tokio::select! {
            () = consume_until_stopped => {}
            () = async { stop.cancelled().await; sleep(FINISH_WITHIN).await } => {}
        }
    }

    async fn noting<T>(&self, work: impl Future<Output = Result<T, Undelivered>>) -> Result<T, Undelivered> {
        let outcome = work.await;
        *self.trouble.lock() = outcome.as_ref().err().map(Undelivered::to_string);
        outcome
    }

    async fn subscribe(&self) -> Result<(Line, lapin::Consumer), Undelivered> {
        self.receiver.check().await?;
        let line = self.broker.connect(&format!("{} consumer", self.receiver.name())).await?;
        let subscribing = async {
            line.channel.basic_qos(PREFETCH, Default::default()).await?;
            let queue = queue_of(self.receiver.service());
            line.channel.basic_consume(queue, "".into(), Default::default(), FieldTable::default()).await
        };
        let messages = self.broker.in_time(subscribing).await?;
        Ok((line, messages))
    }

    async fn consume(
        &self,
        line: &Line,
        messages: lapin::Consumer,
        stop: &CancellationToken,
    ) -> Result<(), Undelivered> {
        // Its end is told only once, and `gather` may be the one to hear it.
        let mut messages = messages.fuse();
        let (mut declare, mut gathering) = (interval(DECLARE_EVERY), Gathering::default());
        declare.set_missed_tick_behavior(MissedTickBehavior::Delay);
        loop {
            tokio::select! {
                biased;
                () = stop.cancelled() => return Ok(()),
                _ = declare.tick() => self.broker.in_time(self.broker.declare(&line.channel, self.receiver.service())).await?,
                first = messages.next() => {
                    let first = first.ok_or_else(|| self.broker.failure("the queue or the connection has gone"))?;
                    let arrived = gather(first, &mut messages, gathering).await;
                    let events = self.handle(arrived.map_err(|error| self.broker.failure(error))?).await?;
                    gathering = Gathering::after_delivery(events, self.receiver.patience());
                }
            }
        }
    }

    /// A service that cannot store them keeps the messages for a while, and then leaves the queue to other instances
    /// until it can write again. Sending them straight back would only make them spin. Gives the number of events.
    async fn handle(&self, messages: Vec<Delivery>) -> Result<usize, Undelivered> {
        let decode = |message: &Delivery| cloud_events::decode(message.routing_key.as_str(), &message.data);
        let (parcels, letters) = Parcel::sort(messages.iter().flat_map(decode));
        let events = parcels.iter().map(|parcel| parcel.events.len()).sum();

        self.is_busy.store(true, Ordering::Relaxed);
        let give_up_at = Instant::now() + KEEP_TRYING_FOR;
        let store = || async {
            let stored = async { self.receiver.deliver(&parcels).await.and(self.receiver.park(letters.clone()).await) };
            match stored.await {
                Err(error) if Instant::now() < give_up_at => Err(error),
                outcome => Ok(outcome),
            }
        };
        let outcome = persist(format!("delivery from the broker to {}", self.receiver.name()), store).await;
        self.is_busy.store(false, Ordering::Relaxed);
        outcome?;

        if let Some(last) = messages.last() {
            self.broker.in_time(last.ack(BasicAckOptions { multiple: true })).await?;
        }
        Ok(events)
    }
}

async fn gather(
    first: lapin::Result<Delivery>,
    messages: &mut Fuse<lapin::Consumer>,
    gathering: Gathering,
) -> lapin::Result<Vec<Delivery>> {
    let mut arrived = vec![first];
    let mut take_more = || {
        let before = arrived.len();
        arrived.extend(std::iter::from_fn(|| messages.next().now_or_never()?).take(MESSAGES_PER_DELIVERY - before));
        (arrived.len() > before, arrived.len() < MESSAGES_PER_DELIVERY)
    };
    let (_, has_room) = take_more();
    if has_room {
        gathering.wait(|| take_more() == (true, true)).await;
    }
    arrived.into_iter().collect()
}
