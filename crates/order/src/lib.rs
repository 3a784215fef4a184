//! The order service owns the catalogue with its prices, sales with their queues, and orders with their payments.
//!
//! It needs no other service to accept an order. `rules` decides, `store` reads and writes, and `routes` is the API.
//! The machine and its commands are public for the simulator.

mod machine;
mod office;
mod resend;
mod routes;
mod rules;
mod standing;
mod stock_view;
mod store;
mod timers;
mod waiters;

use std::sync::Arc;

use sellout_contract::{EventType, Service, Span};
use sellout_db::{Db, Schema};
use sellout_runtime::{Host, Loader, Machine, Peer, Running};

pub use crate::machine::Orders;
pub use crate::resend::stuck;
use crate::routes::Shop;
pub use crate::rules::{Answer, Command, DrawKey, Joining, PlacedOrder, Placement, Reported, SaleAction, Step};
pub use crate::stock_view::PrecheckControls;
use crate::stock_view::StockView;
pub use crate::timers::due;
use crate::waiters::Waiters;

pub const SCHEMA: Schema = Schema {
    service: Service::Order,
    migrations: &[&[sellout_runtime::TABLES_V1, include_str!("../migrations/0001_order.sql")]],
};

pub const HEARS: &[EventType] = Orders::HEARS;

/// With a `hold`, ordinary orders are paid externally.
pub fn start(host: &Host, db: &Db, stock: Peer, precheck: PrecheckControls, hold: Option<Span>) -> Running {
    let waiters = Arc::new(Waiters::default());
    let service = host.start(Service::Order, db, Orders { waiters: waiters.clone() });
    service.spawn(timers::keep_time(db.clone(), service.writer.clone()));
    service.spawn(resend::watch_for_stuck(db.clone(), host.bus.clone(), service.writer.clone()));
    let shop = Shop {
        db: db.clone(),
        writer: service.writer.clone(),
        stock: StockView::new(stock, precheck, service.tracer()),
        items: Loader::of_rows(db),
        orders: Loader::of_rows(db),
        sales: routes::sale_loader(db),
        places: Loader::reading(db, standing::places),
        hold,
        waiters,
        stopping: host.stopping.clone(),
    };
    let office = office::router(db.clone(), service.writer.chores());
    service.serve(routes::router(shop).merge(office), openapi())
}

pub fn openapi() -> utoipa::openapi::OpenApi {
    routes::openapi().merge_from(office::openapi())
}
