//! Runs the services' own rules and SQL in one thread, with a made-up clock, and checks the promises after every step.
//!
//! The seed decides everything: who buys and cancels, when sales end, what shares a batch, which messages are repeated,
//! overtaken, delayed or lost, and which commits are cut off by a crash. So a seed that fails, fails again.

mod people;
mod post;
mod promises;
mod services;
#[cfg(test)]
mod tests;
mod world;

use anyhow::Result;
use sellout_contract::{Event, Service};
use sellout_db::{Connection, Db, Location, Tx};
use tempfile::TempDir;

use crate::services::Services;
pub use crate::world::Story;
use crate::world::World;

pub struct Simulator {
    connections: [Connection; 4],
    _folder: TempDir,
}

/// A mistake that is planted in the services, to show that it would be caught.
#[derive(Clone, Copy, Default)]
pub struct Bug {
    /// SQL that this service runs after each of its batches.
    pub damage: Option<(Service, &'static str)>,
    /// What a service makes of an event.
    pub mishears: Option<fn(Service, Event) -> Option<Event>>,
}

impl Simulator {
    pub fn new() -> Result<Self> {
        let folder = TempDir::with_prefix("sellout-simulator-")?;
        let open = |schema| {
            let db = Db::new(&Location::Folder(folder.path().into()), schema);
            db.migrate().and_then(|()| db.writer())
        };
        let connections = [
            open(sellout_order::SCHEMA)?,
            open(sellout_stock::SCHEMA)?,
            open(sellout_account::SCHEMA)?,
            open(sellout_points::SCHEMA)?,
        ];
        Ok(Self { connections, _folder: folder })
    }

    /// The story's `outcome` says whether the promises held.
    pub fn run(&mut self, seed: u64, bug: Bug) -> Result<Story> {
        let [order, stock, account, points] = &mut self.connections;
        undone(order, |order| {
            undone(stock, |stock| {
                undone(account, |account| {
                    undone(points, |points| {
                        Ok(World::new(seed, Services::new([order, stock, account, points], bug)).run())
                    })
                })
            })
        })
        .map_err(Into::into)
    }
}

/// A whole run is one transaction that is undone, so it never waits for a disk and leaves the tables empty.
fn undone<T>(connection: &mut Connection, work: impl FnOnce(Tx<'_>) -> sellout_db::Result<T>) -> sellout_db::Result<T> {
    connection.transaction(|tx| tx.rehearse(work))
}
