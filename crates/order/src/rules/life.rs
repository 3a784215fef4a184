//! An order's life after it is accepted.

use std::sync::Arc;

use sellout_contract::{
    BuyerId, Caller, Code, Data, Event, EventType, Order, OrderId, Payment, PaymentId, Reason, RefundReason, Refusal,
    Status, Time,
};
use sellout_runtime::Batch;

use super::{State, announce};
use crate::store::{HOLDS, OrderRow};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Step {
    Deducted,
    DeductionRefused,
    Charged,
    ChargeRefused,
    Pays(PaymentId),
    /// Changes nothing unless the hold is over.
    Expires,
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
        (StockConfirmed, Charged | Pays(_)) => Move::To(Paid, None, EventType::OrderPaid),
        (StockConfirmed, ChargeRefused) => cancel(Reason::InsufficientBalance),
        (StockConfirmed, Expires) => cancel(Reason::Expired),
        (Created | StockConfirmed, BuyerCancels(_)) => cancel(Reason::ByBuyer),
        (Created | StockConfirmed, AdminCancels(_)) => cancel(Reason::ByAdmin),
        (Paid, AdminCancels(_)) => Move::To(Refunded, None, EventType::OrderRefunded),
        (Paid, BuyerCancels(_)) => {
            return Err(Code::WrongState.because("the order is paid; only an admin can refund it"));
        }
        (StockConfirmed | Paid, Deducted) | (Paid, Charged) => Move::Duplicate,
        // A late receipt needs no answer: the ledger that sent it also hears the cancellation, and gives back.
        (Cancelled | Refunded, _) | (Created | Paid, Expires) => Move::Stay,
        (Created, Charged | ChargeRefused)
        | (Created | Paid, Pays(_))
        | (StockConfirmed | Paid, DeductionRefused)
        | (Paid, ChargeRefused) => {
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
        let (status, reason, kind) = match row.next(step, batch.now)? {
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
        row.note_step(step, batch.now);
        let (order, payment) = (announce(kind, row, batch), row.payment_id.clone());
        count_move(&order, Some(before), batch);
        self.move_sale_units(&order, Some(before), batch);
        if let Some(payment) = payment.filter(|_| status == Status::Refunded) {
            self.owe_refund(&payment, RefundReason::Refunded, batch);
        }
        Ok(order)
    }

    /// Only once, so asking again changes nothing.
    pub(super) fn extend_hold(
        &mut self,
        id: OrderId,
        caller: &Caller,
        batch: &mut Batch<'_>,
    ) -> Result<Arc<Order>, Refusal> {
        let row =
            self.orders.get(&id).filter(|row| caller.may_see_orders_of(&row.buyer)).ok_or_else(|| no_such_order(id))?;
        let running =
            row.pay_by.zip(row.hold).filter(|(pay_by, _)| row.status == Status::StockConfirmed && batch.now < *pay_by);
        let (pay_by, hold) =
            running.ok_or_else(|| Code::WrongState.because("the order is not on hold for a payment, or no longer"))?;
        if row.extended_at.is_some() {
            return Ok(Arc::new(row.clone().into()));
        }
        let row = self.orders.get_mut(&id).ok_or_else(|| no_such_order(id))?;
        (row.pay_by, row.extended_at) = (Some(pay_by.after(hold.0)), Some(batch.now));
        Ok(announce(EventType::OrderHoldExtended, row, batch))
    }
}

/// Follows an order from `before` to its present status, in the running counts.
pub(super) fn count_move(order: &Order, before: Option<Status>, batch: &mut Batch<'_>) {
    for (status, change) in before.map(|before| (before, -1)).into_iter().chain([(order.status, 1)]) {
        batch.count(status.into(), change);
        if status == Status::StockConfirmed && order.payment == Payment::External {
            batch.count(HOLDS, change);
        }
    }
}

impl OrderRow {
    fn next(&self, step: &Step, now: Time) -> Result<Move, Refusal> {
        match step {
            Step::Expires if self.pay_by.is_none_or(|pay_by| now < pay_by) => Ok(Move::Stay),
            Step::Charged | Step::ChargeRefused if self.payment == Payment::External => {
                Err(Code::WrongState.because("the order is not paid from the balance"))
            }
            _ => transition(self.status, step),
        }
    }

    /// Keeps when, and on whose word, it reached its status. A hold is counted from when the stock is secured.
    fn note_step(&mut self, step: &Step, now: Time) {
        match self.status {
            Status::Created | Status::StockConfirmed => {
                (self.confirmed_at, self.pay_by) = (Some(now), self.hold.map(|hold| now.after(hold.0)))
            }
            Status::Paid => self.paid_at = Some(now),
            Status::Cancelled | Status::Refunded => self.undone_at = Some(now),
        }
        match step {
            Step::BuyerCancels(person) | Step::AdminCancels(person) => self.undone_by = Some(person.clone()),
            Step::Pays(payment) => self.payment_id = Some(payment.clone()),
            _ => {}
        }
    }
}
