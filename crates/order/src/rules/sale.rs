//! A sale's life, and where its units are.

use std::sync::Arc;

use sellout_contract::{
    Code, Data, Event, EventType, LotId, Order, Reason, Refusal, Sale, SaleId, SaleItemTerms, SaleTerms, Span, Status,
    Time,
};
use sellout_runtime::Batch;

use super::{DrawKey, State};
use crate::store::{Allowance, Phase, SaleItemRow, SaleRow};

#[derive(Clone, Debug)]
pub enum SaleAction {
    /// The key is used only if the sale gains a queue.
    Put(SaleTerms, DrawKey),
    Pause,
    Resume,
    End,
    /// Needs no rule of its own: every batch first ends the overdue sales that it has loaded.
    EndIfDue,
    /// Has the batch end with a look at the queue.
    AdvanceQueue,
    /// Tells stock again how the sale stands.
    Resend,
    StockAnswered {
        lot: LotId,
        granted: bool,
    },
}

pub(crate) fn no_such_sale(id: &SaleId) -> Refusal {
    Code::NotFound.because(format!("there is no sale {id:?}"))
}

impl State {
    pub(super) fn manage_sale(
        &mut self,
        id: &SaleId,
        action: &SaleAction,
        batch: &mut Batch<'_>,
    ) -> Result<Sale, Refusal> {
        use Phase::*;
        use SaleAction::*;

        match (self.sales.get(id).cloned(), action) {
            (None | Some(SaleRow { phase: Rejected, .. }), Put(terms, key)) => {
                self.create_sale(id, terms, key, batch)?
            }
            (None, _) => {}
            (Some(sale @ SaleRow { phase: Preparing | Ready, .. }), Put(terms, key)) => {
                self.amend_sale(sale, terms, key, batch.now)?
            }
            (Some(sale @ SaleRow { phase: Preparing | Ready, .. }), Pause) => {
                self.sales.put(SaleRow { paused_at: sale.paused_at.or(Some(batch.now)), ..sale })
            }
            (Some(sale @ SaleRow { phase: Preparing | Ready, .. }), Resume) => {
                let paused_for = Span(sale.paused_for.0 + batch.now.since(sale.paused_at.unwrap_or(batch.now)));
                self.sales.put(SaleRow { paused_at: None, paused_for, ..sale });
            }
            (Some(sale @ SaleRow { phase: Preparing | Ready, .. }), End) => self.end_sale(sale, batch),
            (Some(sale), &StockAnswered { lot, granted }) if sale.phase == Preparing && sale.lot == lot => {
                self.sales.put(SaleRow { phase: if granted { Ready } else { Rejected }, ..sale });
            }
            (Some(sale @ SaleRow { phase: Ended, .. }), Resend) => {
                self.announce_lot(EventType::SaleReleased, &sale, batch)
            }
            (Some(sale @ SaleRow { phase: Preparing | Ready, .. }), Resend) => {
                self.announce_lot(EventType::SaleCreated, &sale, batch)
            }
            (Some(sale), AdvanceQueue) => self.sales.put(SaleRow { turns_due: true, ..sale }),
            (Some(_), Resend | StockAnswered { .. } | EndIfDue) | (Some(SaleRow { phase: Ended, .. }), End) => {}
            (Some(sale), Put(..) | Pause | Resume | End) => {
                return Err(Code::WrongState.because(format!("the sale is {}", sale.state(batch.now))));
            }
        }
        Ok(self.sales.get(id).ok_or_else(|| no_such_sale(id))?.view(&self.sale_items, batch.now))
    }

    /// Comes first in every batch, so that an end which anyone may have seen is stored before it could be moved.
    pub(super) fn end_overdue_sales(&mut self, batch: &mut Batch<'_>) {
        let overdue: Vec<_> = self.sales.iter().filter(|sale| sale.is_overdue(batch.now)).cloned().collect();
        overdue.into_iter().for_each(|sale| self.end_sale(sale, batch));
    }

    /// Follows an order of a sale from `before` to its present status, in the sale's counts and the buyer's allowance.
    pub(super) fn move_sale_units(&mut self, order: &Order, before: Option<Status>, batch: &mut Batch<'_>) {
        let Some(sale) = order.sale.as_ref().and_then(|sale| self.sales.get(sale)) else { return };
        for line in &order.lines {
            if let Some(item) = self.sale_items.get_mut(&(sale.lot, line.sku.clone())) {
                *item.count_for(before, sale.phase) -= line.quantity;
                *item.count_for(Some(order.status), sale.phase) += line.quantity;
            }
        }
        if before.is_none() || order.status.is_undone() {
            let fresh = || Allowance { buyer: order.buyer.clone(), used: sale.lot, units: 0, left_unpaid: 0 };
            let allowance = self.allowances.get_or_insert((order.buyer.clone(), sale.lot), fresh);
            allowance.units += if before.is_none() { order.units() } else { -order.units() };
            allowance.left_unpaid += i64::from(order.reason.is_some_and(|reason| reason != Reason::ByAdmin));
        }
        if sale.phase == Phase::Ended && order.status.is_undone() {
            self.announce_lot(EventType::SaleReleased, sale, batch);
        } else if sale.waiting > 0 && order.status.is_undone() {
            self.sales.put(SaleRow { turns_due: true, ..sale.clone() });
        }
    }

    fn create_sale(
        &mut self,
        id: &SaleId,
        terms: &SaleTerms,
        key: &DrawKey,
        batch: &mut Batch<'_>,
    ) -> Result<(), Refusal> {
        let starts_at = terms.starts_at.unwrap_or(batch.now);
        self.check_terms(terms, starts_at)?;

        let lot = batch.serials.next(batch.now);
        for (SaleItemTerms { sku, price, quantity }, place) in terms.items.iter().cloned().zip(0..) {
            let (remaining, [promised, held, sold, released]) = (quantity, [0; 4]);
            self.sale_items.put(SaleItemRow {
                lot,
                sku,
                place,
                price,
                quantity,
                remaining,
                promised,
                held,
                sold,
                released,
            });
        }
        // The gate of a sale that was rejected may still be in use.
        let (gated_until, buyers_version) =
            self.sales.get(id).map_or((None, None), |old| (old.gated_until, old.buyers_version));
        let turn = terms.queue.as_ref().map(|queue| queue.turn);
        let sale = SaleRow {
            id: id.clone(),
            lot,
            phase: Phase::Preparing,
            paused_at: None,
            paused_for: Span::default(),
            per_buyer: terms.per_buyer,
            starts_at,
            ends_at: terms.ends_at,
            payment: terms.payment.unwrap_or_default(),
            hold: terms.hold,
            turn,
            draw_key: turn.map(|_| key.clone()),
            is_drawn: false,
            waiting: 0,
            late: 0,
            turns_due: false,
            gated_until,
            buyers_version,
        };
        self.announce_lot(EventType::SaleCreated, &sale, batch);
        self.sales.put(sale);
        Ok(())
    }

    fn amend_sale(&mut self, sale: SaleRow, terms: &SaleTerms, key: &DrawKey, now: Time) -> Result<(), Refusal> {
        // A change of price that leaves the start out must not launch the sale.
        let starts_at = terms.starts_at.unwrap_or(sale.starts_at);
        self.check_terms(terms, starts_at)?;
        let is_set_aside = |wanted: &SaleItemTerms| {
            self.sale_items.get(&(sale.lot, wanted.sku.clone())).is_some_and(|item| item.quantity == wanted.quantity)
        };
        if sale.items(&self.sale_items).len() != terms.items.len() || !terms.items.iter().all(is_set_aside) {
            return Err(Code::WrongState.because("a sale's SKUs and quantities are fixed once they are set aside"));
        }
        let turn = terms.queue.as_ref().map(|queue| queue.turn);
        if turn.is_none() && (sale.waiting > 0 || sale.is_drawn) {
            return Err(Code::WrongState.because("queue: is needed, because buyers have joined it"));
        }
        if now < starts_at && sale.has_queue_begun() {
            return Err(Code::WrongState
                .because("starts_at: cannot be put off once the queue has begun; pause the sale instead"));
        }

        for (wanted, place) in terms.items.iter().zip(0..) {
            if let Some(item) = self.sale_items.get_mut(&(sale.lot, wanted.sku.clone())) {
                (item.price, item.place) = (wanted.price, place);
            }
        }
        let (&SaleTerms { per_buyer, ends_at, hold, .. }, payment) = (terms, terms.payment.unwrap_or_default());
        let draw_key = turn.map(|_| sale.draw_key.clone().unwrap_or_else(|| key.clone()));
        self.sales.put(SaleRow { per_buyer, starts_at, ends_at, payment, hold, turn, draw_key, ..sale });
        Ok(())
    }

    fn check_terms(&self, terms: &SaleTerms, starts_at: Time) -> Result<(), Refusal> {
        if terms.ends_at.is_some_and(|ends_at| ends_at <= starts_at) {
            return Err(Code::Invalid.because(format!("ends_at: must be after the start, {starts_at}")));
        }
        for (index, SaleItemTerms { sku, .. }) in terms.items.iter().enumerate() {
            if terms.items[..index].iter().any(|earlier| earlier.sku == *sku) {
                return Err(Code::Invalid.because(format!("items[{index}].sku: {sku:?} is listed twice")));
            }
            if self.items.get(sku).is_none() {
                return Err(Code::UnknownItem.because(format!("{sku:?} is not in the catalogue")));
            }
        }
        Ok(())
    }

    fn end_sale(&mut self, sale: SaleRow, batch: &mut Batch<'_>) {
        let sale = SaleRow { phase: Phase::Ended, ..sale };
        let items: Vec<_> = sale.items(&self.sale_items).into_iter().cloned().collect();
        for item in items {
            self.sale_items.put(SaleItemRow {
                remaining: 0,
                promised: 0,
                released: item.released + item.remaining + item.promised,
                ..item
            });
        }
        self.announce_lot(EventType::SaleReleased, &sale, batch);
        self.sales.put(sale);
    }

    fn announce_lot(&self, kind: EventType, sale: &SaleRow, batch: &mut Batch<'_>) {
        batch.publish(Event::new(kind, Data::Lot(Arc::new(sale.as_lot(&self.sale_items)))));
    }
}

impl SaleItemRow {
    /// Where the units of an order with this status are counted. `None` is an order that does not exist yet.
    fn count_for(&mut self, status: Option<Status>, phase: Phase) -> &mut i64 {
        match status {
            Some(Status::Created | Status::StockConfirmed) => &mut self.held,
            Some(Status::Paid) => &mut self.sold,
            Some(Status::Cancelled | Status::Refunded) if phase == Phase::Ended => &mut self.released,
            Some(Status::Cancelled | Status::Refunded) | None => &mut self.remaining,
        }
    }
}
