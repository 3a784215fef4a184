//! The small machine that stock, account and points all are.
//!
//! It takes once, gives back once what it recorded, remembers a give-back that overtakes its take, and answers a
//! duplicate with the stored outcome. A [`Book`] says what an event means for one kind of quantity.

mod adjustment;
mod routes;
mod rules;
mod store;

use std::time::Duration;

use axum::Router;
use sellout_contract::{Event, EventType, Holder, Refusal, Service};
use sellout_db::{Db, Tx};

pub use self::adjustment::Adjustment;
pub use self::routes::{Adjusted, EntryView, Ledger};
pub use self::rules::{Claim, Command, Posting, State};
use crate::web::Idempotent;
use crate::{Batch, Host, Machine, Rule, Started};

/// The tables of a ledger.
pub const TABLES_V1: &str = include_str!("../../migrations/0001_ledger.sql");

pub trait Book: Send + Sync + 'static {
    const SERVICE: Service;
    const HEARS: &'static [EventType];
    /// See [`Machine::PATIENCE`].
    const PATIENCE: Duration;
    /// See [`Machine::IS_AWAITED`].
    const IS_AWAITED: bool = true;
    /// The name of a running count of all balances together, if one is kept.
    const TOTAL: Option<&'static str> = None;

    /// What the event means for this book, if anything.
    fn claim(&self, event: &Event) -> Option<Claim>;

    /// See [`Machine::pace`].
    fn pace(&self) -> Option<&Rule> {
        None
    }

    /// What to publish once the claim that `event` made has been taken or refused.
    fn receipt(event: &Event, taken: bool) -> Option<Event>;

    /// Refuses an adjustment that would take more than `balance` from `holder`.
    fn shortfall(holder: &Holder, balance: i64) -> Refusal;
}

pub struct Bookkeeper<B>(pub B);

/// Starts the book's write path, and gives the routes that every ledger has.
pub fn start<B: Book>(host: &Host, db: &Db, book: B) -> (Started<Bookkeeper<B>>, Ledger<B>, Router) {
    let started = host.start(B::SERVICE, db, Bookkeeper(book));
    let ledger = Ledger::new(db, started.writer.clone());
    (started, ledger.clone(), routes::internal(ledger))
}

impl<B: Book> Machine for Bookkeeper<B> {
    type Command = Command;
    type Answer = Option<Idempotent<Adjusted>>;

    const HEARS: &'static [EventType] = B::HEARS;
    const PATIENCE: Duration = B::PATIENCE;
    const IS_AWAITED: bool = B::IS_AWAITED;

    fn hear(&self, event: &Event) -> Option<Command> {
        Command::heard(&self.0, event)
    }

    fn weight(command: &Command) -> usize {
        command.holders().count()
    }

    fn pace(&self) -> Option<&Rule> {
        self.0.pace()
    }

    fn apply(
        &self,
        tx: &mut Tx<'_>,
        commands: &[&Command],
        batch: &mut Batch<'_>,
    ) -> sellout_db::Result<Vec<Result<Self::Answer, Refusal>>> {
        if commands.iter().any(|command| matches!(command, Command::Probe(_))) {
            tx.rehearse(|mut tx| {
                let mut scratch = Batch::new(batch.now, batch.serials);
                let steps = Command::rehearsal(scratch.serials.next(scratch.now));
                steps.iter().try_for_each(|step| apply::<B>(&mut tx, &[step], &mut scratch).map(drop))
            })?;
        }
        apply::<B>(tx, commands, batch)
    }
}

type Outcome = Result<Option<Idempotent<Adjusted>>, Refusal>;

fn apply<B: Book>(tx: &mut Tx<'_>, commands: &[&Command], batch: &mut Batch<'_>) -> sellout_db::Result<Vec<Outcome>> {
    let mut state = store::load(tx, commands)?;
    let before = state.balances.clone();
    let outcomes = batch.decide_each(commands, |command, batch| state.decide::<B>(command, batch));
    store::save(tx, &before, &state)?;
    Ok(outcomes)
}
