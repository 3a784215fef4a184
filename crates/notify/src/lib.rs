//! The notify service sends events to the shop's own endpoints, as Standard Webhooks.
//!
//! It stores each event for each endpoint before it acknowledges it, and each endpoint has a courier of its own. So
//! one that is slow or dead keeps neither the orders nor another endpoint waiting.

mod courier;
mod endpoint;
mod machine;
mod store;

use std::io;
use std::sync::Arc;

use sellout_contract::{EventType, Service};
use sellout_db::{Db, Schema};
use sellout_runtime::{Host, Running};

use crate::courier::Courier;
pub use crate::endpoint::{Endpoint, SigningSecret};
use crate::machine::Webhooks;

pub const SCHEMA: Schema = Schema {
    service: Service::Notify,
    migrations: &[&[sellout_runtime::TABLES_V1, include_str!("../migrations/0001_notify.sql")]],
};

/// Every type that an endpoint can ask for.
pub const HEARS: &[EventType] = &[
    EventType::OrderCreated,
    EventType::OrderStockConfirmed,
    EventType::OrderHoldExtended,
    EventType::OrderPaid,
    EventType::OrderCancelled,
    EventType::OrderRefunded,
    EventType::PaymentRefundDue,
    EventType::QueueAdmitted,
    EventType::SaleCreated,
    EventType::SaleReleased,
];

pub fn start(host: &Host, db: &Db, endpoints: Vec<Endpoint>) -> io::Result<Running> {
    let endpoints: Vec<_> = endpoints.into_iter().map(Arc::new).collect();
    let service = host.start(Service::Notify, db, Webhooks { endpoints: endpoints.clone() });
    for endpoint in endpoints {
        service.spawn(Courier::new(endpoint, db.clone(), service.writer.chores())?.run());
    }
    Ok(service.serve(Default::default(), Default::default()))
}
