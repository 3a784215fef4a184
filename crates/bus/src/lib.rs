//! How events travel between services.
//!
//! A publisher's outbox keeps each event until every [`Sink`] that wants it has it safely. In one process a sink is
//! the receiving service itself.

mod in_process;

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use sellout_contract::{Event, EventType};

pub use crate::in_process::InProcess;

/// Events of one type from one batch: one row of an outbox.
#[derive(Debug, PartialEq)]
pub struct Parcel {
    pub kind: EventType,
    pub events: Vec<Event>,
}

/// Somewhere that events have to reach.
#[async_trait]
pub trait Sink: Send + Sync {
    fn name(&self) -> &str;

    fn wants(&self, kind: EventType) -> bool;

    /// How long events may gather for this sink during a burst, so that it writes fewer and larger batches.
    fn patience(&self) -> Duration;

    /// Succeeds once the events would survive a crash. After a failure some may have arrived: send them all again.
    async fn deliver(&self, parcels: &[Arc<Parcel>]) -> Result<(), Undelivered>;
}

#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Undelivered(pub String);

/// Joins publishers to receivers.
#[async_trait]
pub trait Bus: Send + Sync {
    /// Has the events that `receiver` wants delivered to it.
    fn subscribe(&self, receiver: Arc<dyn Sink>);

    /// Where a publisher has to send its events. Waits until all of them are known.
    async fn sinks(&self) -> Vec<Arc<dyn Sink>>;
}
