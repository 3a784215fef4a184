//! What the clock alone brings: the end of a sale, of a hold or of a turn, and a queue's start.
//!
//! Deadlines are stored, and every instance looks for them, so none is lost to a crash. Buyers never depend on this:
//! an order or a payment looks at its own deadline.

use std::time::Duration;

use futures_util::future::join_all;
use sellout_bus::persist;
use sellout_contract::Time;
use sellout_db::{Db, Result, Tx};
use sellout_runtime::Writer;

use crate::machine::Orders;
use crate::rules::{Answer, Command, SaleAction, Step};
use crate::store;

const LOOK_EVERY: Duration = Duration::from_millis(200);
/// Buyers' orders share each batch with these.
const HOLDS_AT_ONCE: i64 = 1000;

pub(crate) async fn keep_time(db: Db, writer: Writer<Orders>) {
    loop {
        let due = persist("looking for deadlines", || db.read(|tx| due(tx, Time::now()))).await;
        // Each goes by itself, so one that is damaged holds back no other.
        let outcomes = join_all(due.into_iter().map(|command| writer.deliver(vec![command]))).await;
        let (sales, holds): (Vec<_>, Vec<_>) =
            outcomes.iter().flatten().flatten().flatten().partition(|answer| matches!(answer, Answer::Sale(_)));
        if sales.is_empty() && holds.len() < HOLDS_AT_ONCE as usize {
            tokio::time::sleep(LOOK_EVERY).await;
        }
    }
}

pub fn due(tx: &mut Tx<'_>, now: Time) -> Result<Vec<Command>> {
    let ends = store::overdue_sales(tx, now)?.into_iter().map(|sale| Command::Sale(sale, SaleAction::EndIfDue));
    let queues = store::queues_due(tx, now)?.into_iter().map(|sale| Command::Sale(sale, SaleAction::AdvanceQueue));
    let holds =
        store::expired_holds(tx, now, HOLDS_AT_ONCE)?.into_iter().map(|order| Command::Advance(order, Step::Expires));
    Ok(ends.chain(queues).chain(holds).collect())
}
