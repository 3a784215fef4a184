//! The stock service owns quantities and their ledger.

mod routes;
mod rules;

use std::sync::Arc;

use sellout_contract::{EventType, Service};
use sellout_db::{Db, Schema};
use sellout_runtime::{Host, Rule, Running, ledger};

pub use crate::routes::openapi;
pub use crate::rules::Stock;

pub const SCHEMA: Schema =
    Schema { service: Service::Stock, migrations: &[&[sellout_runtime::TABLES_V1, ledger::TABLES_V1]] };

pub const HEARS: &[EventType] = <Stock as ledger::Book>::HEARS;

/// What goes beyond `deductions` waits.
pub fn start(host: &Host, db: &Db, deductions: Arc<Rule>) -> Running {
    let (service, ledger, internal) = ledger::start(host, db, Stock { deductions });
    service.serve(internal.merge(routes::public().with_state(ledger)), openapi())
}
