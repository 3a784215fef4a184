//! The promises, checked against what an outsider has seen and what the tables hold. It shares no code with the rules.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use anyhow::{Result, bail, ensure};
use sellout_contract::{BuyerId, Data, Event, EventType, Holder, Order, OrderId, Refusal, SaleId, Service, Status};
use sellout_order::Answer;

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
    receipts: Vec<(OrderId, BuyerId)>,
    by_key: BTreeMap<u32, OrderId>,
}

impl Witness {
    pub(crate) fn receipts(&self) -> &[(OrderId, BuyerId)] {
        &self.receipts
    }

    pub(crate) fn note_supply(&mut self, book: Service, amounts: &[(Holder, i64)]) {
        self.supply.extend(amounts.iter().map(|(holder, amount)| ((book, holder.clone()), *amount)));
    }

    pub(crate) fn note_answer(&mut self, request: &Request, answer: &Result<Answer, Refusal>) -> Result<()> {
        let Request::Buy { buyer, key, .. } = request else { return Ok(()) };
        match (answer, self.by_key.get(key)) {
            (Ok(Answer::Placed(placed)), None) => {
                self.by_key.insert(*key, placed.value.order.id);
                self.receipts.push((placed.value.order.id, buyer.clone()));
            }
            (Ok(Answer::Placed(placed)), Some(first)) => {
                ensure!(placed.value.order.id == *first, "a repeat made a second order")
            }
            (Err(_), None) => {}
            (other, _) => bail!("a winner was told {other:?}"),
        }
        Ok(())
    }

    pub(crate) fn note_event(&mut self, event: &Event) -> Result<()> {
        use Status::*;

        match &event.data {
            Data::Lot(lot) if event.kind == EventType::SaleReleased => _ = self.ended.insert(lot.sale.clone()),
            Data::Order(order) => {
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
        let mut expected = self.supply.clone();
        let mut change = |book, holder, by| *expected.entry((book, holder)).or_default() += by;
        self.units(|status| status == Status::Paid)
            .into_iter()
            .for_each(|(sku, sold)| change(Service::Stock, sku, -sold));
        for order in self.orders.values().filter(|order| order.status == Status::Paid) {
            change(Service::Account, Holder::from(&order.buyer), -order.total.minor_units());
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
