//! Stores the end of a sale whose time is up, which sends its unsold units back to stock.
//!
//! Buyers never depend on this: an order looks at the sale's end itself.

use std::time::Duration;

use sellout_contract::Time;
use sellout_db::{Db, Result, Tx};
use sellout_runtime::Writer;

use crate::machine::Orders;
use crate::rules::{Command, SaleAction};
use crate::store;

const LOOK_EVERY: Duration = Duration::from_millis(200);

pub(crate) async fn end_sales_on_time(db: Db, writer: Writer<Orders>) {
    loop {
        if let Err(error) = end_overdue(&db, &writer).await {
            tracing::debug!(%error, "overdue sales could not be ended yet");
        }
        tokio::time::sleep(LOOK_EVERY).await;
    }
}

async fn end_overdue(db: &Db, writer: &Writer<Orders>) -> Result<()> {
    let due = db.read(|tx| due(tx, Time::now())).await?;
    if !due.is_empty() {
        writer.deliver(due).await?;
    }
    Ok(())
}

/// What the clock alone asks for.
pub fn due(tx: &mut Tx<'_>, now: Time) -> Result<Vec<Command>> {
    Ok(store::overdue_sales(tx, now)?.into_iter().map(|id| Command::Sale(id, SaleAction::EndIfDue)).collect())
}
