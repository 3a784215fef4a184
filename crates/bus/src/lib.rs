//! How events travel between services.
//!
//! A publisher's outbox keeps each event until every [`Sink`] that wants it has it safely. In one process the sinks
//! are the receiving services themselves. With a broker there is one sink, and the broker takes it from there.

mod cloud_events;
mod gathering;
mod in_process;
mod rabbitmq;
mod retry;

use std::fmt::Display;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use sellout_contract::{Event, EventType, Holding, Service};

pub use crate::cloud_events::cloud_event;
pub use crate::gathering::Gathering;
pub use crate::in_process::InProcess;
pub use crate::rabbitmq::{BrokerUrl, RabbitMq};
pub use crate::retry::persist;

/// Events of one type from one batch: one row of an outbox, and one message.
#[derive(Debug, PartialEq)]
pub struct Parcel {
    pub kind: EventType,
    pub events: Vec<Event>,
}

impl Parcel {
    /// Puts each run of events of one type in a parcel, and sets aside what could not be read.
    pub fn sort(read: impl IntoIterator<Item = Result<Event, Letter>>) -> (Vec<Arc<Self>>, Vec<Letter>) {
        let (mut parcels, mut letters) = (Vec::<Self>::new(), Vec::new());
        for read in read {
            match (read, parcels.last_mut()) {
                (Ok(event), Some(parcel)) if parcel.kind == event.kind => parcel.events.push(event),
                (Ok(event), _) => parcels.push(Self { kind: event.kind, events: vec![event] }),
                (Err(letter), _) => letters.push(letter),
            }
        }
        (parcels.into_iter().map(Arc::new).collect(), letters)
    }
}

/// Somewhere that events have to reach.
#[async_trait]
pub trait Sink: Send + Sync {
    fn name(&self) -> &str;

    fn wants(&self, kind: EventType) -> bool;

    /// How long events may gather for this sink during a burst.
    fn patience(&self) -> Duration;

    /// Succeeds once the events would survive a crash. After a failure some may have arrived: send them all again.
    async fn deliver(&self, parcels: &[Arc<Parcel>]) -> Result<(), Undelivered>;
}

/// A service, as a sink.
#[async_trait]
pub trait Receiver: Sink {
    fn service(&self) -> Service;

    /// Fails while it could not store anything.
    async fn check(&self) -> Result<(), Undelivered>;

    /// Keeps what can never be handled, for an admin to look at.
    async fn park(&self, letters: Vec<Letter>) -> Result<(), Undelivered>;
}

/// An event, or a message that holds none, and why it cannot be handled.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Letter {
    pub event_type: String,
    pub body: String,
    pub cause: String,
}

impl Letter {
    /// More than any event of Sellout's own needs.
    const MAX_BYTES: usize = 64 << 10;

    pub fn new(event_type: &str, body: &str, cause: impl Display) -> Self {
        // PostgreSQL refuses NUL in text.
        let storable = |text: &str| text[..text.floor_char_boundary(Self::MAX_BYTES)].replace('\0', "\u{fffd}");
        Self { event_type: storable(event_type), body: storable(body), cause: storable(&cause.to_string()) }
    }

    /// Reads an event's type and data, or says why they are no event.
    pub fn or_event(event_type: &str, data: &str, trace: &str) -> Result<Event, Self> {
        let kind = event_type.parse().map_err(|_| Self::new(event_type, data, "its type is unknown"))?;
        Event::parse(kind, data, trace)
            .map_err(|error| Self::new(event_type, data, format!("its data cannot be read: {error}")))
    }
}

#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct Undelivered(pub String);

/// Joins publishers to receivers. Each event arrives at least once, in any order.
#[async_trait]
pub trait Bus: Send + Sync {
    /// Has the events that `receiver` wants delivered to it. Several receivers of one service share them.
    fn subscribe(&self, receiver: Arc<dyn Receiver>);

    /// Where a publisher has to send its events. Waits until all of them are known.
    async fn sinks(&self) -> Vec<Arc<dyn Sink>>;

    /// Whether the bus holds events that their publisher has let go of and `receiver` has yet to store.
    async fn holding(&self, _receiver: Service) -> Holding {
        Holding::Never
    }

    /// What keeps events from flowing, if anything.
    fn trouble(&self) -> Option<String> {
        None
    }

    /// Takes no more events from other processes, and finishes with those in hand.
    async fn stop_receiving(&self) {}
}
