//! Accepting an order.

use std::sync::Arc;

use sellout_contract::limits::MAX_AMOUNT;
use sellout_contract::{
    BuyerId, Cart, CartLine, Code, EventType, IdempotencyKey, Line, Money, Payment, PlaceState, Precheck, Refusal,
    SaleId, SaleItem, Sku, Span, Status, Time,
};
use sellout_db::Json;
use sellout_runtime::Batch;
use sellout_runtime::web::Idempotent;

use super::life::count_move;
use super::{PlacedOrder, State, announce, no_such_sale};
use crate::store::{OrderKey, OrderRow, SaleRow};

/// Without this limit, one buyer could keep units from the rest by ordering and not paying, over and over.
const MAX_LEFT_UNPAID: i64 = 3;

#[derive(Debug)]
pub struct Placement {
    pub(crate) buyer: BuyerId,
    pub(crate) sale: Option<SaleId>,
    pub(crate) cart: Cart,
    key_hash: i64,
    fingerprint: i64,
    /// What stock said of an ordinary order. Even its "no" comes here, because a repeat must still find its order.
    precheck: Option<Result<Precheck, Refusal>>,
    /// For an ordinary order that is paid externally.
    hold: Option<Span>,
}

impl Placement {
    pub fn ordinary(
        buyer: BuyerId,
        key: &IdempotencyKey,
        cart: Cart,
        precheck: Result<Precheck, Refusal>,
        hold: Option<Span>,
    ) -> Self {
        let fingerprint = cart.fingerprint(key, None);
        Self { buyer, sale: None, cart, key_hash: key.hash(), fingerprint, precheck: Some(precheck), hold }
    }

    pub fn in_sale(buyer: BuyerId, key: &IdempotencyKey, cart: Cart, sale: SaleId) -> Self {
        let fingerprint = cart.fingerprint(key, Some(&sale));
        Self { buyer, sale: Some(sale), cart, key_hash: key.hash(), fingerprint, precheck: None, hold: None }
    }

    /// The hash is made negative, which keeps it apart from the lots in the same column.
    pub(crate) fn key(&self) -> (BuyerId, i64) {
        (self.buyer.clone(), self.key_hash | i64::MIN)
    }
}

/// What an order is accepted on.
struct Deal {
    lines: Vec<Line>,
    total: Money,
    status: Status,
    hold: Option<Span>,
}

impl State {
    pub(super) fn place(
        &mut self,
        placement: &Placement,
        batch: &mut Batch<'_>,
    ) -> Result<Idempotent<PlacedOrder>, Refusal> {
        // A repeat comes before every other check, so that a winner never hears "no".
        if let Some(key) = self.keys.get(&placement.key()) {
            return self.replay(key, placement);
        }
        let Deal { lines, total, status, hold } = match &placement.sale {
            Some(sale) => {
                self.sale_deal(self.sales.get(sale).ok_or_else(|| no_such_sale(sale))?, placement, batch.now)?
            }
            None => self.ordinary_deal(placement)?,
        };
        let order = OrderRow {
            precheck: placement.precheck.clone().transpose()?,
            id: batch.serials.next(batch.now),
            buyer: placement.buyer.clone(),
            status,
            reason: None,
            sale: placement.sale.clone(),
            units: placement.cart.units(),
            total,
            payment: if hold.is_some() { Payment::External } else { Payment::Balance },
            fingerprint: placement.fingerprint,
            created_at: batch.now,
            hold,
            pay_by: hold.filter(|_| status == Status::StockConfirmed).map(|hold| batch.now.after(hold.0)),
            payment_id: None,
            extended_at: None,
            confirmed_at: None,
            paid_at: None,
            undone_at: None,
            undone_by: None,
            trace_id: batch.sampled_trace().map(|trace| trace.to_string()),
            cart: Json(lines),
            metadata: placement.cart.metadata.clone(),
        };
        let placed = PlacedOrder { order: announce(EventType::OrderCreated, &order, batch), precheck: order.precheck };
        count_move(&placed.order, None, batch);
        if let Some(sale) = &placement.sale {
            self.forget_gate(sale);
            if self.sales.get(sale).is_some_and(|sale| sale.turn.is_some()) {
                self.end_turn(sale, &placement.buyer, PlaceState::Ordered);
            }
        }
        self.move_sale_units(&placed.order, None, batch);
        let (buyer, used) = placement.key();
        self.keys.put(OrderKey { buyer, used, order_id: order.id });
        self.orders.put(order);
        Ok(Idempotent { value: placed, replayed: false })
    }

    fn replay(&self, key: &OrderKey, placement: &Placement) -> Result<Idempotent<PlacedOrder>, Refusal> {
        let same_request = |order: &&OrderRow| order.fingerprint == placement.fingerprint;
        let order = self.orders.get(&key.order_id).filter(same_request).ok_or_else(IdempotencyKey::reused)?;
        Ok(Idempotent {
            value: PlacedOrder { order: Arc::new(order.clone().into()), precheck: order.precheck },
            replayed: true,
        })
    }

    fn ordinary_deal(&self, placement: &Placement) -> Result<Deal, Refusal> {
        let (lines, total) = priced(&placement.cart, "the catalogue", |sku| Some(self.items.get(sku)?.price))?;
        Ok(Deal { lines, total, status: Status::Created, hold: placement.hold })
    }

    /// Refusals that trying again cannot mend come first, so that `all_held` is only said to someone who could win.
    fn sale_deal(&self, sale: &SaleRow, placement: &Placement, now: Time) -> Result<Deal, Refusal> {
        sale.state(now).refusal().map_or(Ok(()), Err)?;
        let price = |sku: &Sku| Some(self.sale_items.get(&(sale.lot, sku.clone()))?.price);
        let (lines, total) = priced(&placement.cart, "this sale", price)?;
        // A turn is a promise. Its allowance was checked when the buyer joined.
        let turn = sale.turn.map(|_| self.check_turn(sale, &placement.buyer, &placement.cart, now));
        if turn != Some(Ok(())) {
            self.check_allowance(sale, &placement.buyer, placement.cart.units())?;
            turn.unwrap_or_else(|| self.check_units(sale, &placement.cart))?;
        }
        sale.check_gate(now)?;
        Ok(Deal {
            lines,
            total,
            status: Status::StockConfirmed,
            hold: (sale.payment == Payment::External).then_some(sale.hold),
        })
    }

    pub(super) fn check_allowance(&self, sale: &SaleRow, buyer: &BuyerId, units: i64) -> Result<(), Refusal> {
        let used = self.allowances.get(&(buyer.clone(), sale.lot));
        if used.is_some_and(|used| used.left_unpaid >= MAX_LEFT_UNPAID) {
            return Err(
                Code::LimitReached.because(format!("you have left {MAX_LEFT_UNPAID} orders in this sale unpaid"))
            );
        }
        if used.map_or(0, |used| used.units) + units > sale.per_buyer {
            return Err(
                Code::LimitReached.because(format!("this sale has a limit of {} for each buyer", sale.per_buyer))
            );
        }
        Ok(())
    }

    pub(super) fn check_units(&self, sale: &SaleRow, cart: &Cart) -> Result<(), Refusal> {
        let mut verdict = Ok(());
        for item in cart.lines.iter().filter_map(|line| self.sale_items.get(&(sale.lot, line.sku.clone()))) {
            let wanted = cart.units_of(&item.sku);
            if wanted > item.unsold() {
                return Err(SaleItem::sold_out(&item.sku));
            }
            if wanted > item.remaining {
                verdict = Err(Code::AllHeld.because(format!("unpaid orders hold the rest of {:?}", item.sku)));
            }
        }
        verdict
    }
}

fn priced(cart: &Cart, source: &str, price_of: impl Fn(&Sku) -> Option<Money>) -> Result<(Vec<Line>, Money), Refusal> {
    let (mut lines, mut total) = (Vec::with_capacity(cart.lines.len()), Money::default());
    for CartLine { sku, quantity } in cart.lines.iter().cloned() {
        let price = price_of(&sku).ok_or_else(|| Code::UnknownItem.because(format!("{sku:?} is not in {source}")))?;
        let sum = price.checked_mul(quantity).and_then(|cost| total.checked_add(cost));
        total = sum.ok_or_else(|| Code::Invalid.because(format!("the total would be more than {MAX_AMOUNT}")))?;
        lines.push(Line { sku, quantity, price });
    }
    match cart.expected_total {
        Some(expected) if expected != total => {
            Err(Code::PriceChanged.because(format!("the total is {total}, not {expected}")))
        }
        _ => Ok((lines, total)),
    }
}
