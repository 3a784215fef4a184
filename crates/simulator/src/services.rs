//! The four machines, each on its own tables.

use std::sync::Arc;

use anyhow::{Context, Result, anyhow};
use sellout_contract::{Event, EventType, Refusal, Serials, Service, Time};
use sellout_db::{Record, Tx};
use sellout_order::{Answer, Orders};
use sellout_runtime::ledger::{self, Adjustment, Book, Bookkeeper};
use sellout_runtime::{Batch, Machine, Rule, live};

use crate::Bug;

pub(crate) const POINTS_PER: u32 = 100;

pub(crate) struct Services<'a> {
    tables: [Tx<'a>; 4],
    serials: [Serials; 4],
    orders: Orders,
    stock: Bookkeeper<sellout_stock::Stock>,
    account: Bookkeeper<sellout_account::Balances>,
    points: Bookkeeper<sellout_points::Points>,
    bug: Bug,
}

/// What one batch is given.
#[derive(Default)]
pub(crate) struct Work {
    pub(crate) events: Vec<Event>,
    /// For the order service.
    pub(crate) commands: Vec<sellout_order::Command>,
    /// For a ledger.
    pub(crate) adjustments: Vec<Adjustment>,
}

pub(crate) struct Done {
    pub(crate) answers: Vec<Result<Answer, Refusal>>,
    pub(crate) events: Vec<Event>,
}

pub(crate) fn hearers(kind: EventType) -> impl Iterator<Item = Service> {
    let hearing = [sellout_order::HEARS, sellout_stock::HEARS, sellout_account::HEARS, sellout_points::HEARS];
    sellout_runtime::Peers::SERVICES
        .into_iter()
        .zip(hearing)
        .filter(move |(_, kinds)| kinds.contains(&kind))
        .map(|(service, _)| service)
}

impl<'a> Services<'a> {
    pub(crate) fn new(tables: [Tx<'a>; 4], bug: Bug) -> Self {
        Self {
            tables,
            serials: [0, 1, 2, 3].map(Serials::with_seed),
            orders: Orders::default(),
            stock: Bookkeeper(sellout_stock::Stock { deductions: Arc::new(Rule::new("none", live(0), 0)) }),
            account: Bookkeeper(sellout_account::Balances),
            points: Bookkeeper(sellout_points::Points { per: POINTS_PER.try_into().expect("it is not 0") }),
            bug,
        }
    }

    pub(crate) fn tables(&mut self, service: Service) -> &mut Tx<'a> {
        &mut self.tables[service as usize]
    }

    pub(crate) fn ask<R: Record>(&mut self, service: Service, sql: &str) -> Result<Vec<R>> {
        Ok(self.tables(service).query(sql, &[])?)
    }

    /// Fails if the tables refuse the batch, or if an event would be parked.
    pub(crate) fn commit(&mut self, service: Service, now: Time, work: Work) -> Result<Done> {
        let (Work { events, commands, adjustments }, mishears) =
            (work, self.bug.mishears.unwrap_or(|_, event| Some(event)));
        let events: Vec<_> = events.into_iter().filter_map(|event| mishears(service, event)).collect();
        let (tx, mut batch) =
            (&mut self.tables[service as usize], Batch::new(now, &mut self.serials[service as usize]));
        let answers = match service {
            Service::Order => apply(&self.orders, tx, &events, commands, &mut batch),
            Service::Stock => keep_book(&self.stock, tx, &events, adjustments, &mut batch),
            Service::Account => keep_book(&self.account, tx, &events, adjustments, &mut batch),
            Service::Points => keep_book(&self.points, tx, &events, adjustments, &mut batch),
            Service::Notify => Err(anyhow!("it keeps no book, and is not simulated")),
        };
        if let Some((_, damage)) = self.bug.damage.filter(|(damaged, _)| *damaged == service) {
            tx.execute(damage, &[])?;
        }
        Ok(Done {
            answers: answers.with_context(|| format!("in a batch of {service}"))?,
            events: batch.events().into(),
        })
    }
}

fn keep_book<B: Book>(
    book: &Bookkeeper<B>,
    tx: &mut Tx<'_>,
    events: &[Event],
    adjustments: Vec<Adjustment>,
    batch: &mut Batch<'_>,
) -> Result<Vec<Result<Answer, Refusal>>> {
    let answers = apply(book, tx, events, adjustments.into_iter().map(ledger::Command::Adjust).collect(), batch)?;
    answers.into_iter().map(|answer| Ok(answer.map(|_| Ok(Answer::Done))?)).collect()
}

/// Gives the answers to `commands`.
fn apply<M: Machine>(
    machine: &M,
    tx: &mut Tx<'_>,
    events: &[Event],
    commands: Vec<M::Command>,
    batch: &mut Batch<'_>,
) -> Result<Vec<Result<M::Answer, Refusal>>> {
    let heard: Vec<_> = events.iter().filter_map(|event| machine.hear(event)).collect();
    let mut outcomes = machine.apply(tx, &commands.iter().chain(&heard).collect::<Vec<_>>(), batch)?;
    match outcomes.split_off(commands.len()).into_iter().find_map(Result::err) {
        Some(refusal) => Err(anyhow!("an event would be parked: {refusal}")),
        None => Ok(outcomes),
    }
}
