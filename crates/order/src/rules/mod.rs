//! The order service's rules. They are pure: rows, commands and the time in; changed rows, events and answers out.
//!
//! A rule checks first and changes last, so a refusal leaves nothing behind.

mod draw;
mod gate;
mod life;
mod payment;
mod place;
mod place_view;
mod probe;
mod queue;
mod sale;
#[cfg(test)]
mod tests;
mod turns;

use std::sync::Arc;

use sellout_contract::{
    BuyerId, Caller, Data, Event, EventType, GateLease, ItemTerms, Order, OrderId, PaymentId, PaymentReport, Place,
    Precheck, Probe, ProbeId, RefundDue, Refusal, Resend, Sale, SaleId, Sku,
};
use sellout_db::Rows;
use sellout_runtime::Batch;
use sellout_runtime::web::Idempotent;
use serde::Serialize;
use utoipa::ToSchema;

pub use self::draw::DrawKey;
pub(crate) use self::draw::FIRST_LATE;
pub use self::life::Step;
pub(crate) use self::life::no_such_order;
pub use self::payment::Reported;
pub use self::place::Placement;
pub use self::queue::Joining;
pub(crate) use self::queue::not_in_queue;
pub use self::sale::SaleAction;
pub(crate) use self::sale::no_such_sale;
pub(crate) use self::turns::TURNS_PER_BATCH;
use crate::store::{
    Allowance, Holds, ItemRow, OrderKey, OrderRow, PaymentRow, PlaceRow, ProbeAnswer, SaleItemRow, SaleRow, WishRow,
};

#[derive(Debug)]
pub enum Command {
    Place(Placement),
    Advance(OrderId, Step),
    ExtendHold(OrderId, Caller),
    /// With who reports it.
    TakePayment(OrderId, PaymentReport, BuyerId),
    FinishRefund(PaymentId, BuyerId),
    Join(Joining),
    Leave(SaleId, BuyerId),
    /// Publishes the order again as it stands.
    Resend(OrderId),
    Sale(SaleId, SaleAction),
    PutItem(Sku, ItemTerms),
    LeaseGate(SaleId),
    SendProbe(SaleId),
    ProbeAnswered(Arc<Probe>),
}

#[derive(Debug)]
pub enum Answer {
    Placed(Idempotent<PlacedOrder>),
    Order(Arc<Order>),
    Reported(Reported),
    Place(Box<Place>),
    Refund(Box<RefundDue>),
    Sale(Box<Sale>),
    Gate(Option<Box<GateLease>>),
    Probe(ProbeId),
    Done,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct PlacedOrder {
    #[serde(flatten)]
    #[schema(value_type = Order)]
    pub order: Arc<Order>,
    /// Left out for a sale order, whose units are certain.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) precheck: Option<Precheck>,
}

/// The rows that a batch of commands needs.
#[derive(Default)]
pub(crate) struct State {
    pub(crate) items: Rows<ItemRow>,
    pub(crate) sales: Rows<SaleRow>,
    pub(crate) sale_items: Rows<SaleItemRow>,
    pub(crate) allowances: Rows<Allowance>,
    pub(crate) orders: Rows<OrderRow>,
    pub(crate) stored_holds: Holds,
    pub(crate) keys: Rows<OrderKey>,
    pub(crate) payments: Rows<PaymentRow>,
    pub(crate) places: Rows<PlaceRow>,
    pub(crate) wishes: Rows<WishRow>,
    pub(crate) probe_answers: Rows<ProbeAnswer>,
}

impl Command {
    pub fn resending(Resend { orders, sales }: Resend) -> impl Iterator<Item = Self> {
        orders.into_iter().map(Self::Resend).chain(sales.into_iter().map(|sale| Self::Sale(sale, SaleAction::Resend)))
    }

    pub(crate) fn heard(event: &Event) -> Option<Self> {
        let advance = |order: &OrderId, step| Some(Self::Advance(*order, step));
        match (event.kind, &event.data) {
            (EventType::StockDeducted, Data::Receipt { order }) => advance(order, Step::Deducted),
            (EventType::StockRefused, Data::Receipt { order }) => advance(order, Step::DeductionRefused),
            (EventType::AccountCharged, Data::Receipt { order }) => advance(order, Step::Charged),
            (EventType::AccountRefused, Data::Receipt { order }) => advance(order, Step::ChargeRefused),
            (EventType::StockSetAside | EventType::StockSetAsideRefused, Data::Lot(lot)) => {
                let granted = event.kind == EventType::StockSetAside;
                Some(Self::Sale(lot.sale.clone(), SaleAction::StockAnswered { lot: lot.id, granted }))
            }
            (EventType::ProbeAnswered, Data::Probe(probe)) => Some(Self::ProbeAnswered(probe.clone())),
            _ => None,
        }
    }
}

impl State {
    pub(crate) fn decide(&mut self, commands: &[&Command], batch: &mut Batch<'_>) -> Vec<Result<Answer, Refusal>> {
        self.end_overdue_sales(batch);
        batch.decide_each(commands, |command, batch| self.decide_one(command, batch))
    }

    fn decide_one(&mut self, command: &Command, batch: &mut Batch<'_>) -> Result<Answer, Refusal> {
        match command {
            Command::Place(placement) => self.place(placement, batch).map(Answer::Placed),
            Command::Advance(order, step) => self.advance(*order, step, batch).map(Answer::Order),
            Command::ExtendHold(order, caller) => self.extend_hold(*order, caller, batch).map(Answer::Order),
            Command::TakePayment(order, report, by) => {
                self.take_payment(*order, report, by, batch).map(Answer::Reported)
            }
            Command::FinishRefund(payment, by) => {
                self.finish_refund(payment, by, batch).map(|due| Answer::Refund(due.into()))
            }
            Command::Join(joining) => self.join(joining, batch.now).map(|()| {
                self.place_at_once(joining, batch.now).map_or(Answer::Done, |place| Answer::Place(place.into()))
            }),
            Command::Leave(sale, buyer) => self.leave(sale, buyer, batch.now).map(|()| Answer::Done),
            Command::Resend(order) => self.resend(*order, batch).map(Answer::Order),
            Command::Sale(id, action) => self.manage_sale(id, action, batch).map(|sale| Answer::Sale(sale.into())),
            Command::LeaseGate(sale) => Ok(Answer::Gate(self.lease_gate(sale, batch).map(Box::new))),
            Command::SendProbe(sale) => self.send_probe(sale, batch).map(Answer::Probe),
            Command::ProbeAnswered(probe) => {
                self.note_answer(probe);
                Ok(Answer::Done)
            }
            Command::PutItem(sku, ItemTerms { name, price }) => {
                self.items.put(ItemRow { sku: sku.clone(), name: name.clone(), price: *price });
                Ok(Answer::Done)
            }
        }
    }
}

/// Publishes the order as it now stands.
fn announce(kind: EventType, row: &OrderRow, batch: &mut Batch<'_>) -> Arc<Order> {
    let order = Arc::new(Order::from(row.clone()));
    batch.publish(Event::new(kind, Data::Order(order.clone())));
    order
}
