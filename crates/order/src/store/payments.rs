use sellout_contract::{
    BuyerId, Money, OrderId, PaymentId, PaymentOutcome, RefundDue, RefundReason, Service, Time, TimelineStep,
};
use sellout_db::{Result, Tx, row};

row! {
    pub(crate) struct PaymentRow in "payments" {
        id: PaymentId;
        order_id: OrderId,
        buyer: BuyerId,
        amount: Money,
        /// What its first report was told.
        outcome: PaymentOutcome,
        reported_at: Time,
        reported_by: BuyerId,
        refund_reason: Option<RefundReason>,
        refund_due_at: Option<Time>,
        refund_done_at: Option<Time>,
        refund_done_by: Option<BuyerId>,
    }
}

impl PaymentRow {
    pub(crate) fn refund(&self) -> Option<RefundDue> {
        let Self { id, order_id, buyer, amount, refund_reason, refund_due_at, refund_done_at, .. } = self.clone();
        Some(RefundDue {
            payment_id: id,
            order: order_id,
            buyer,
            amount,
            reason: refund_reason?,
            due_at: refund_due_at?,
            done_at: refund_done_at,
        })
    }

    pub(crate) fn steps(self) -> impl Iterator<Item = TimelineStep> {
        let steps = [
            ("payment_reported", Some(self.reported_at), Some(self.reported_by)),
            ("refund_due", self.refund_due_at, None),
            ("refund_done", self.refund_done_at, self.refund_done_by),
        ];
        steps.into_iter().filter_map(|(step, at, by)| {
            Some(TimelineStep { at: at?, service: Service::Order, step: step.to_owned(), by })
        })
    }
}

pub(crate) fn payments_for(tx: &mut Tx<'_>, order: OrderId) -> Result<Vec<PaymentRow>> {
    tx.select("WHERE order_id = ?", &[&order])
}

pub(crate) fn refunds_due(tx: &mut Tx<'_>, after: Option<PaymentId>, limit: i64) -> Result<Vec<RefundDue>> {
    // Spelled so that no planner goes through every payment to save sorting the few that are due.
    const OPEN: &str =
        "WHERE refund_due_at IS NOT NULL AND refund_done_at IS NULL AND id > ? ORDER BY id || '' LIMIT ?";
    let after = after.map_or_default(|id| id.to_string());
    Ok(tx.select(OPEN, &[&after, &limit])?.iter().filter_map(PaymentRow::refund).collect())
}
