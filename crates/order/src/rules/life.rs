//! An order's life after it is accepted.

use std::sync::Arc;

use sellout_contract::{BuyerId, Code, Data, Event, EventType, Order, OrderId, Reason, Refusal, Status, Time};
use sellout_runtime::Batch;

use super::{State, announce};
use crate::store::OrderRow;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Step {
    Deducted,
    DeductionRefused,
    Charged,
    ChargeRefused,
    BuyerCancels(BuyerId),
    AdminCancels(BuyerId),
}

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Move {
    To(Status, Option<Reason>, EventType),
    Stay,
    /// Stay, because this receipt has been heard before.
    Duplicate,
}

/// Every legal transition.
pub(super) fn transition(status: Status, step: &Step) -> Result<Move, Refusal> {
    use Status::*;
    use Step::*;

    let cancel = |reason| Move::To(Cancelled, Some(reason), EventType::OrderCancelled);
    Ok(match (status, step) {
        (Created, Deducted) => Move::To(StockConfirmed, None, EventType::OrderStockConfirmed),
        (Created, DeductionRefused) => cancel(Reason::OutOfStock),
        (StockConfirmed, Charged) => Move::To(Paid, None, EventType::OrderPaid),
        (StockConfirmed, ChargeRefused) => cancel(Reason::InsufficientBalance),
        (Created | StockConfirmed, BuyerCancels(_)) => cancel(Reason::ByBuyer),
        (Created | StockConfirmed, AdminCancels(_)) => cancel(Reason::ByAdmin),
        (Paid, AdminCancels(_)) => Move::To(Refunded, None, EventType::OrderRefunded),
        (Paid, BuyerCancels(_)) => {
            return Err(Code::WrongState.because("the order is paid; only an admin can refund it"));
        }
        (StockConfirmed | Paid, Deducted) | (Paid, Charged) => Move::Duplicate,
        // A late receipt needs no answer: the ledger that sent it also hears the cancellation, and gives back.
        (Cancelled | Refunded, _) => Move::Stay,
        (Created, Charged | ChargeRefused) | (StockConfirmed | Paid, DeductionRefused) | (Paid, ChargeRefused) => {
            return Err(Code::WrongState.because(format!("a {status} order cannot have the receipt {step:?}")));
        }
    })
}

pub(crate) fn no_such_order(id: OrderId) -> Refusal {
    Code::NotFound.because(format!("there is no order {id}"))
}

impl State {
    /// Uses the type that brought the order to its status, so the event's id is the one that it had then.
    pub(super) fn resend(&self, id: OrderId, batch: &mut Batch<'_>) -> Result<Arc<Order>, Refusal> {
        let row = self.orders.get(&id).ok_or_else(|| no_such_order(id))?;
        let kind = match row.status {
            Status::StockConfirmed if row.sale.is_none() => EventType::OrderStockConfirmed,
            Status::Created | Status::StockConfirmed => EventType::OrderCreated,
            Status::Paid => EventType::OrderPaid,
            Status::Cancelled => EventType::OrderCancelled,
            Status::Refunded => EventType::OrderRefunded,
        };
        let order = Arc::new(Order::from(row.clone()));
        batch.republish(Event::new(kind, Data::Order(order.clone())));
        Ok(order)
    }

    pub(super) fn advance(&mut self, id: OrderId, step: &Step, batch: &mut Batch<'_>) -> Result<Arc<Order>, Refusal> {
        let is_anothers = |buyer: &BuyerId| matches!(step, Step::BuyerCancels(caller) if caller != buyer);
        let row = self.orders.get(&id).filter(|row| !is_anothers(&row.buyer)).ok_or_else(|| no_such_order(id))?;
        let before = row.status;
        let (status, reason, kind) = match transition(before, step)? {
            Move::To(status, reason, kind) => (status, reason, kind),
            unmoved => {
                if unmoved == Move::Duplicate {
                    batch.note_duplicate(id.to_string());
                }
                return Ok(Arc::new(row.clone().into()));
            }
        };
        let row = self.orders.get_mut(&id).ok_or_else(|| no_such_order(id))?;
        (row.status, row.reason) = (status, reason);
        row.note_time(step, batch.now);
        let order = announce(kind, row, batch);
        batch.count(before.into(), -1);
        batch.count(status.into(), 1);
        self.move_sale_units(&order, Some(before), batch);
        Ok(order)
    }
}

impl OrderRow {
    /// Keeps when, and on whose word, it reached its status.
    fn note_time(&mut self, step: &Step, now: Time) {
        match self.status {
            Status::Created | Status::StockConfirmed => self.confirmed_at = Some(now),
            Status::Paid => self.paid_at = Some(now),
            Status::Cancelled | Status::Refunded => self.undone_at = Some(now),
        }
        if let Step::BuyerCancels(person) | Step::AdminCancels(person) = step {
            self.undone_by = Some(person.clone());
        }
    }
}
