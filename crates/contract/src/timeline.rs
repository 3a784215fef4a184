//! What has happened to one order, from what the services have stored.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{BuyerId, Order, Service, Time};

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Timeline {
    pub order: Order,
    /// Null unless the order was sampled.
    #[schema(required)]
    pub trace_id: Option<String>,
    /// Oldest first, each by the clock of its own service.
    pub steps: Vec<TimelineStep>,
    /// What has yet to happen. Empty once the order has settled.
    pub waiting: Vec<Holdup>,
    /// Services that did not answer, and whose steps are missing.
    pub unreachable: Vec<Service>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct TimelineStep {
    pub at: Time,
    /// Who stored it.
    pub service: Service,
    /// For the order service a status, and for a ledger its entry's state.
    #[schema(example = "paid")]
    pub step: String,
    /// The buyer or admin who asked for it, if anyone did.
    #[schema(required)]
    pub by: Option<BuyerId>,
}

/// An event about the order that `to` has yet to store.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Holdup {
    pub from: Service,
    pub to: Service,
    pub place: Whereabouts,
    pub detail: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Whereabouts {
    /// In its sender's outbox.
    Outbox,
    /// With the broker or in its receiver's hands, unless it has been lost.
    Queue,
    /// Parked by its receiver.
    DeadLetters,
    /// Its sender does not answer.
    Unknown,
}

/// The orders that wait for one service's answer.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct OrdersWaiting {
    pub receiver: Service,
    pub count: i64,
    /// When the oldest was accepted.
    pub since: Option<Time>,
}
