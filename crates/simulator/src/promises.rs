//! The promises, checked against what an outsider has seen and what the tables hold. It shares no code with the rules.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use anyhow::{Result, bail, ensure};
use sellout_contract::{
    BuyerId, CartLine, Code, Data, Event, EventType, Holder, Money, Order, OrderId, Payment, PaymentId, PaymentOutcome,
    PaymentReport, Reason, Refusal, SaleId, Service, Status, Time, Turn,
};
use sellout_db::Json;
use sellout_order::{Answer, Reported};

use crate::people::{PER_BUYER, Request};
use crate::services::{POINTS_PER, Services};

#[derive(Default)]
pub(crate) struct Witness {
    /// All the units and money that were ever put in.
    supply: BTreeMap<(Service, Holder), i64>,
    /// Each order as its latest event showed it.
    orders: BTreeMap<OrderId, Arc<Order>>,
    secured: BTreeSet<OrderId>,
    ended: BTreeSet<SaleId>,
    receipts: Vec<Arc<Order>>,
    by_key: BTreeMap<u32, OrderId>,
    turns: Vec<Arc<Turn>>,
    payments: BTreeMap<PaymentId, (OrderId, Money, PaymentOutcome)>,
    refunds: BTreeSet<PaymentId>,
}

impl Witness {
    pub(crate) fn receipts(&self) -> &[Arc<Order>] {
        &self.receipts
    }

    pub(crate) fn turns(&self) -> &[Arc<Turn>] {
        &self.turns
    }

    pub(crate) fn note_supply(&mut self, book: Service, amounts: &[(Holder, i64)]) {
        self.supply.extend(amounts.iter().map(|(holder, amount)| ((book, holder.clone()), *amount)));
    }

    /// Whether this is an order within an open turn, which nothing else in its batch could rightly take away.
    pub(crate) fn is_owed(
        request: &Request,
        batch: &[Request],
        services: &mut Services<'_>,
        now: Time,
    ) -> Result<bool> {
        const PROMISED: &str = "
            SELECT w.lines FROM {sales} s JOIN {queue_places} p ON p.lot = s.lot JOIN {queue_wishes} w ON w.lot = p.lot AND w.wish = p.wish
            WHERE s.id = ? AND p.buyer = ? AND p.state = 'admitted' AND p.turn_ends + s.paused_for > ?";
        let (Request::Buy { buyer, sale: Some(sale), cart, .. }, [_]) = (request, batch) else { return Ok(false) };
        let promised: Vec<(Json<Vec<CartLine>>,)> =
            services.tables(Service::Order).query(PROMISED, &[sale, buyer, &now])?;
        Ok(promised.iter().any(|(lines,)| lines.0.starts_with(&cart.lines)))
    }

    pub(crate) fn note_answer(
        &mut self,
        request: &Request,
        answer: &Result<Answer, Refusal>,
        is_owed: bool,
    ) -> Result<()> {
        if let Request::Pay(order, PaymentReport { payment_id, amount }) = request {
            let Ok(Answer::Reported(Reported { outcome, .. })) = answer else { bail!("a payment was told {answer:?}") };
            let first = self.payments.entry(payment_id.clone()).or_insert((*order, *amount, *outcome));
            ensure!(first.2 == *outcome, "a payment's repeat had another outcome");
        }
        let Request::Buy { key, .. } = request else { return Ok(()) };
        let is_excused = |refusal: &Refusal| refusal.code == Code::SaleNotOpen;
        ensure!(!is_owed || answer.as_ref().err().is_none_or(is_excused), "a buyer in their turn was told {answer:?}");
        match (answer, self.by_key.get(key)) {
            (Ok(Answer::Placed(placed)), None) => {
                self.by_key.insert(*key, placed.value.order.id);
                self.receipts.push(placed.value.order.clone());
            }
            (Ok(Answer::Placed(placed)), Some(first)) => {
                ensure!(placed.value.order.id == *first, "a repeat made a second order")
            }
            (Err(_), None) => {}
            (other, _) => bail!("a winner was told {other:?}"),
        }
        Ok(())
    }

    pub(crate) fn note_event(&mut self, event: &Event, now: Time) -> Result<()> {
        use Status::*;

        match &event.data {
            Data::Lot(lot) if event.kind == EventType::SaleReleased => _ = self.ended.insert(lot.sale.clone()),
            Data::Refund(due) => ensure!(self.refunds.insert(due.payment_id.clone()), "a refund was announced twice"),
            Data::Turn(turn) => {
                ensure!(!self.ended.contains(&turn.sale), "a turn was given after the end");
                self.turns.push(turn.clone());
            }
            Data::Order(order) => {
                let is_news = self.orders.get(&order.id).is_none_or(|before| before.status != order.status);
                let is_over = order.pay_by.is_some_and(|pay_by| pay_by <= now);
                ensure!(!is_news || order.status != Paid || !is_over, "{} was paid after its hold", order.id);
                ensure!(order.reason != Some(Reason::Expired) || is_over, "{} expired early", order.id);
                let before = self.orders.insert(order.id, order.clone()).map(|before| before.status);
                match (before, order.status, &order.sale) {
                    (None, StockConfirmed, Some(sale)) => {
                        ensure!(!self.ended.contains(sale), "{sale} sold after its end")
                    }
                    (None, Created, None) | (Some(Created), StockConfirmed | Cancelled, _) => {}
                    (Some(StockConfirmed), Paid | Cancelled, _) | (Some(Paid), Refunded, _) => {}
                    (before, status, _) => {
                        ensure!(before == Some(status), "{} went from {before:?} to {status}", order.id)
                    }
                }
                self.secured.extend((order.status == StockConfirmed).then_some(order.id));
            }
            _ => {}
        }
        Ok(())
    }

    pub(crate) fn check_always(&self, services: &mut Services<'_>) -> Result<()> {
        for (sku, promised) in self.units(|status| matches!(status, Status::StockConfirmed | Status::Paid)) {
            ensure!(promised <= self.supply[&(Service::Stock, sku.clone())], "{sku} is oversold");
        }
        let mut by_buyer = BTreeMap::<_, i64>::new();
        for order in self.orders.values().filter(|order| order.sale.is_some() && !order.status.is_undone()) {
            *by_buyer.entry((&order.sale, &order.buyer)).or_default() += order.units();
        }
        ensure!(by_buyer.values().all(|units| *units <= PER_BUYER), "a buyer is over the limit");
        const CHARGED: &str = "SELECT serial FROM {ledger} WHERE cause = 'order' AND state = 'taken'";
        for (order,) in services.ask::<(OrderId,)>(Service::Account, CHARGED)? {
            ensure!(self.secured.contains(&order), "{order} was charged before its stock was secured");
        }
        Ok(())
    }

    /// After a batch that had all the timers' commands.
    pub(crate) fn check_deadlines(services: &mut Services<'_>, now: Time) -> Result<()> {
        const OVERDUE: &str = "SELECT id FROM {orders} WHERE status = 'STOCK_CONFIRMED' AND pay_by <= ?";
        const PASSED_OVER: &str = "
            SELECT p.buyer FROM {sales} s JOIN {queue_places} p ON p.lot = s.lot JOIN {queue_wishes} w ON w.lot = p.lot AND w.wish = p.wish
            WHERE s.phase = 'ready' AND s.paused_at IS NULL AND s.starts_at <= ?1 AND (s.ends_at IS NULL OR s.ends_at > ?1)
            AND p.state = 'waiting' AND NOT EXISTS (
                SELECT 1 FROM json_each(w.lines) line JOIN {sale_items} i ON i.lot = s.lot AND i.sku = line.value ->> 'sku'
                WHERE i.remaining < line.value ->> 'quantity')";
        let tables = services.tables(Service::Order);
        ensure!(tables.query::<(OrderId,)>(OVERDUE, &[&now])?.is_empty(), "a hold has outlived its deadline");
        ensure!(tables.query::<(BuyerId,)>(PASSED_OVER, &[&now])?.is_empty(), "a buyer waits whose units are there");
        Ok(())
    }

    /// Every sale has ended and every message has arrived, so paid orders have to explain all that is gone.
    pub(crate) fn check_at_rest(&self, services: &mut Services<'_>) -> Result<()> {
        let stored: BTreeMap<OrderId, Status> =
            services.ask(Service::Order, "SELECT id, status FROM {orders}")?.into_iter().collect();
        ensure!(
            stored.keys().eq(self.by_key.values().collect::<BTreeSet<_>>()),
            "the orders are not those of the receipts"
        );
        for (id, status) in stored {
            ensure!(!status.is_pending(), "{id} never settles");
            ensure!(
                self.orders.get(&id).is_some_and(|heard| heard.status == status),
                "{id} became {status} with no event"
            );
        }
        let mut kept: Vec<_> = self
            .payments
            .iter()
            .filter(|(id, _)| !self.refunds.contains(id))
            .map(|(_, (order, amount, _))| (*order, *amount))
            .collect();
        kept.sort_unstable();
        let paid =
            self.orders.values().filter(|order| order.status == Status::Paid && order.payment == Payment::External);
        ensure!(
            paid.map(|order| (order.id, order.total)).eq(kept),
            "the payments that are kept are not those of the paid orders"
        );

        let mut expected = self.supply.clone();
        let mut change = |book, holder, by| *expected.entry((book, holder)).or_default() += by;
        self.units(|status| status == Status::Paid)
            .into_iter()
            .for_each(|(sku, sold)| change(Service::Stock, sku, -sold));
        for order in self.orders.values().filter(|order| order.status == Status::Paid) {
            let charged = if order.payment == Payment::Balance { order.total.minor_units() } else { 0 };
            change(Service::Account, Holder::from(&order.buyer), -charged);
            change(Service::Points, Holder::from(&order.buyer), order.total.minor_units() / i64::from(POINTS_PER));
        }
        for book in Service::LEDGERS {
            for (holder, amount) in services.ask::<(Holder, i64)>(book, "SELECT holder, amount FROM {balances}")? {
                let due = expected.remove(&(book, holder.clone())).unwrap_or(0);
                ensure!(amount == due, "{holder} has {amount} in {book}, and should have {due}");
            }
        }
        ensure!(expected.values().all(|due| *due == 0), "some have nothing, and should have {expected:?}");
        Ok(())
    }

    fn units(&self, counts: fn(Status) -> bool) -> BTreeMap<Holder, i64> {
        let mut units = BTreeMap::new();
        for line in self.orders.values().filter(|order| counts(order.status)).flat_map(|order| &order.lines) {
            *units.entry(Holder::from(&line.sku)).or_default() += line.quantity;
        }
        units
    }
}
