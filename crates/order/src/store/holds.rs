//! The deadlines of the orders that wait for an external payment. An order's lock guards its row here.

use std::collections::BTreeSet;

use sellout_contract::{OrderId, Status, Time};
use sellout_db::{Result, Rows, Tx, row};

use super::OrderRow;

row! {
    struct HoldRow in "holds" {
        pay_by: Time, order_id: OrderId;
    }
}

/// The rows that follow from some orders.
#[derive(Default)]
pub(crate) struct Holds(BTreeSet<(Time, OrderId)>);

impl Holds {
    pub(super) fn of(orders: &Rows<OrderRow>) -> Self {
        let on_hold = orders.iter().filter(|order| order.status == Status::StockConfirmed);
        Self(on_hold.filter_map(|order| Some((order.pay_by?, order.id))).collect())
    }

    pub(super) fn save_in_place_of(&self, tx: &mut Tx<'_>, stored: &Self) -> Result<()> {
        tx.delete::<HoldRow>(&stored.0.difference(&self.0).copied().collect::<Vec<_>>())?;
        let begun = self.0.difference(&stored.0).map(|&(pay_by, order_id)| HoldRow { pay_by, order_id });
        tx.insert(&begun.collect::<Vec<_>>())
    }
}

pub(crate) fn expired_holds(tx: &mut Tx<'_>, now: Time, limit: i64) -> Result<Vec<OrderId>> {
    let expired: Vec<HoldRow> = tx.select("WHERE pay_by <= ? ORDER BY pay_by LIMIT ?", &[&now, &limit])?;
    Ok(expired.into_iter().map(|hold| hold.order_id).collect())
}
