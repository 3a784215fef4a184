//! The account service owns logins, and balances with their ledger.

mod revocations;
mod routes;
mod rules;
mod users;

use sellout_contract::{EventType, Service};
use sellout_db::{Db, Schema};
use sellout_runtime::{Host, Running, ledger};

pub use crate::routes::openapi;
pub use crate::rules::Balances;
use crate::users::Users;

pub const SCHEMA: Schema = Schema {
    service: Service::Account,
    migrations: &[&[sellout_runtime::TABLES_V1, ledger::TABLES_V1, include_str!("../migrations/0001_account.sql")]],
};

pub const HEARS: &[EventType] = <Balances as ledger::Book>::HEARS;

pub fn start(host: &Host, db: &Db) -> Running {
    let (service, ledger, internal) = ledger::start(host, db, Balances);
    let users = Users::new(db.clone(), service.writer.chores());
    let revocations = revocations::routes(db.clone(), service.writer.chores());
    service.serve(internal.merge(revocations).merge(routes::router(ledger, users)), openapi())
}
