//! The points service owns loyalty points and their ledger.

mod routes;
mod rules;

use sellout_contract::{EventType, Service};
use sellout_db::{Db, Schema};
use sellout_runtime::{Host, Running, ledger};

pub use crate::routes::openapi;
pub use crate::rules::Points;

pub const SCHEMA: Schema =
    Schema { service: Service::Points, migrations: &[&[sellout_runtime::TABLES_V1, ledger::TABLES_V1]] };

pub const HEARS: &[EventType] = <Points as ledger::Book>::HEARS;

pub fn start(host: &Host, db: &Db, points: Points) -> Running {
    let (service, ledger, internal) = ledger::start(host, db, points);
    service.serve(internal.merge(routes::public().with_state(ledger)), openapi())
}
