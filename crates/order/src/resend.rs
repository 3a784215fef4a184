//! Sends orders and sales again whose events a broker has lost. Receivers ignore what they have already handled.
//!
//! It acts only while nothing is known to be on its way, so an outage or a backlog is never made worse.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use sellout_bus::Bus;
use sellout_contract::{Backlog, Holding, OrderId, Resend, Serials, Service, Time};
use sellout_db::{Db, Result, Tx};
use sellout_runtime::{Writer, backlog};
use tokio::time::{Instant, sleep};

use crate::machine::Orders;
use crate::rules::Command;
use crate::store;

const LOOK_EVERY: Duration = Duration::from_secs(1);
const STUCK_AFTER: Duration = Duration::from_secs(5);
const MOST_AT_ONCE: i64 = 1000;
const LONGEST_PAUSE: Duration = Duration::from_mins(1);

struct Resender {
    db: Db,
    bus: Arc<dyn Bus>,
    writer: Writer<Orders>,
    /// The outbox at the last look.
    backlog: Option<Backlog>,
    /// Each pass goes through all that are stuck, so a few hopeless ones cannot keep the rest from their turn.
    after: OrderId,
    next_pass: Instant,
    pause: Duration,
}

pub(crate) async fn watch_for_stuck(db: Db, bus: Arc<dyn Bus>, writer: Writer<Orders>) {
    let (after, next_pass) = (OrderId::default(), Instant::now());
    let mut resender = Resender { db, bus, writer, backlog: None, after, next_pass, pause: STUCK_AFTER };
    loop {
        sleep(LOOK_EVERY).await;
        if let Err(error) = resender.look().await {
            tracing::debug!(%error, "stuck orders could not be looked for");
        }
    }
}

/// The orders after `after`, and the sales, that have waited too long for an answer.
pub fn stuck(tx: &mut Tx<'_>, now: Time, after: OrderId) -> Result<Resend> {
    store::waiting_since(tx, now.checked_sub(STUCK_AFTER).map_or(0, Serials::first_at), after, MOST_AT_ONCE)
}

/// Returns how many were published. Each goes by itself, so one that is damaged holds back no other.
pub(crate) async fn send_again(writer: &Writer<Orders>, wanted: Resend) -> u64 {
    let sent = join_all(Command::resending(wanted).map(|command| writer.deliver(vec![command])));
    sent.await.iter().flatten().flatten().flatten().count() as u64
}

impl Resender {
    async fn look(&mut self) -> Result<()> {
        let after = self.after;
        let read = move |tx: &mut Tx<'_>| Ok((stuck(tx, Time::now(), after)?, backlog(tx)?));
        let (stuck, backlog) = self.db.read(read).await?;
        let is_current = self.backlog.as_ref().is_some_and(|earlier| backlog.has_passed(earlier));
        self.backlog = Some(backlog);

        if stuck.orders.is_empty() && stuck.sales.is_empty() && after == OrderId::default() {
            (self.next_pass, self.pause) = (Instant::now(), STUCK_AFTER);
        } else if is_current && Instant::now() >= self.next_pass && self.queues_are_empty().await {
            self.send(stuck).await;
        }
        Ok(())
    }

    async fn queues_are_empty(&self) -> bool {
        let holding =
            join_all([Service::Stock, Service::Account, Service::Order].map(|service| self.bus.holding(service)));
        !holding.await.contains(&Holding::Maybe)
    }

    async fn send(&mut self, stuck: Resend) {
        match stuck.orders.last().filter(|_| stuck.orders.len() as i64 == MOST_AT_ONCE) {
            Some(last) => self.after = *last,
            None => {
                (self.after, self.next_pass) = (OrderId::default(), Instant::now() + self.pause);
                self.pause = (self.pause * 2).min(LONGEST_PAUSE);
            }
        }
        let count = send_again(&self.writer, stuck).await;
        if count > 0 {
            tracing::warn!(count, "orders or sales were stuck, and have been sent again");
        }
    }
}
