//! Payments that the shop reports. Each is stored whatever comes of it: it pays its order, or it is due back.

use std::sync::Arc;

use sellout_contract::{
    BuyerId, Code, Data, Event, EventType, Money, Order, OrderId, Payment, PaymentId, PaymentOutcome, PaymentReport,
    RefundDue, RefundReason, Refusal, Status,
};
use sellout_runtime::Batch;
use serde::Serialize;
use utoipa::ToSchema;

use super::{State, Step, no_such_order};
use crate::store::PaymentRow;

#[derive(Debug, Serialize, ToSchema)]
pub struct Reported {
    /// A repeat gets the first one.
    pub outcome: PaymentOutcome,
    /// As it now stands.
    #[schema(value_type = Order)]
    pub order: Arc<Order>,
}

impl State {
    pub(super) fn take_payment(
        &mut self,
        id: OrderId,
        report: &PaymentReport,
        reporter: &BuyerId,
        batch: &mut Batch<'_>,
    ) -> Result<Reported, Refusal> {
        let PaymentReport { payment_id, amount } = report.clone();
        self.orders.get(&id).ok_or_else(|| no_such_order(id))?;
        let first = self.payments.get(&payment_id).map(|first| (first.order_id, first.outcome));
        if let Some((other, _)) = first.filter(|(order, _)| *order != id) {
            return Err(
                Code::IdempotencyKeyReused.because(format!("the payment {payment_id:?} was reported for {other}"))
            );
        }
        // The deadline decides, and not whether the timer has come round yet.
        let order = self.advance(id, &Step::Expires, batch)?;
        if let Some((_, outcome)) = first {
            return Ok(Reported { outcome, order });
        }

        let objection = objection(&order, amount);
        let outcome = if objection.is_some() { PaymentOutcome::RefundDue } else { PaymentOutcome::Applied };
        self.payments.put(PaymentRow {
            id: payment_id.clone(),
            order_id: id,
            buyer: order.buyer.clone(),
            amount,
            outcome,
            reported_at: batch.now,
            reported_by: reporter.clone(),
            refund_reason: None,
            refund_due_at: None,
            refund_done_at: None,
            refund_done_by: None,
        });
        match objection {
            Some(reason) => self.owe_refund(&payment_id, reason, batch),
            None => return Ok(Reported { outcome, order: self.advance(id, &Step::Pays(payment_id), batch)? }),
        }
        Ok(Reported { outcome, order })
    }

    pub(super) fn owe_refund(&mut self, id: &PaymentId, reason: RefundReason, batch: &mut Batch<'_>) {
        let Some(payment) = self.payments.get_mut(id) else { return };
        (payment.refund_reason, payment.refund_due_at) = (Some(reason), Some(batch.now));
        payment
            .refund()
            .into_iter()
            .for_each(|due| batch.publish(Event::new(EventType::PaymentRefundDue, Data::Refund(due.into()))));
    }

    pub(super) fn finish_refund(
        &mut self,
        id: &PaymentId,
        by: &BuyerId,
        batch: &Batch<'_>,
    ) -> Result<RefundDue, Refusal> {
        let is_open = self.payments.get(id).and_then(PaymentRow::refund).is_some_and(|due| due.done_at.is_none());
        if is_open && let Some(payment) = self.payments.get_mut(id) {
            (payment.refund_done_at, payment.refund_done_by) = (Some(batch.now), Some(by.clone()));
        }
        let due = self.payments.get(id).and_then(PaymentRow::refund);
        due.ok_or_else(|| Code::NotFound.because(format!("no refund is due for the payment {id:?}")))
    }
}

fn objection(order: &Order, amount: Money) -> Option<RefundReason> {
    match (order.status, order.payment) {
        (Status::Cancelled, _) => Some(RefundReason::Late),
        (Status::Paid | Status::Refunded, _) | (_, Payment::Balance) => Some(RefundReason::Second),
        (Status::Created, _) => Some(RefundReason::Early),
        (Status::StockConfirmed, _) => (amount != order.total).then_some(RefundReason::WrongAmount),
    }
}
