use sellout_contract::{
    BuyerId, ItemName, Line, Lot, LotId, LotItem, Metadata, Money, Order, OrderId, Payment, PaymentId, Precheck,
    ProbeId, Queue, Reason, Sale, SaleId, SaleItem, SaleState, Service, Sku, Span, Status, Time, Timeline,
    TimelineStep,
};
use sellout_db::{Json, Rows, enum_columns, row};
use strum::{EnumString, IntoStaticStr};

use crate::rules::DrawKey;

row! {
    pub(crate) struct ItemRow in "items" {
        sku: Sku;
        name: ItemName,
        price: Money,
    }
}

/// The part of a sale's state that is stored. The rest follows from the clock and from `paused_at`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumString, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub(crate) enum Phase {
    Preparing,
    Rejected,
    Ready,
    Ended,
}

enum_columns!(Phase);

row! {
    pub(crate) struct SaleRow in "sales" {
        id: SaleId;
        lot: LotId,
        phase: Phase,
        paused_at: Option<Time>,
        /// All its earlier pauses together.
        paused_for: Span,
        per_buyer: i64,
        starts_at: Time,
        ends_at: Option<Time>,
        payment: Payment,
        hold: Span,
        turn: Option<Span>,
        draw_key: Option<DrawKey>,
        /// Whether the queue has moved.
        is_drawn: bool,
        waiting: i64,
        late: i64,
        /// Whether somebody who waits might now fit.
        turns_due: bool,
        gated_until: Option<Time>,
        buyers_version: Option<i64>,
    }
}

row! {
    pub(crate) struct ProbeAnswer in "probe_answers" {
        sale: SaleId, service: Service;
        probe: ProbeId,
    }
}

row! {
    pub(crate) struct SaleItemRow in "sale_items" {
        lot: LotId, sku: Sku;
        /// Its place in the admin's list.
        place: i64,
        price: Money,
        quantity: i64,
        remaining: i64,
        /// To buyers whose turn it is.
        promised: i64,
        held: i64,
        sold: i64,
        released: i64,
    }
}

row! {
    /// What one buyer has used of one sale.
    pub(crate) struct Allowance in "buyer_usage" {
        buyer: BuyerId, used: LotId;
        units: i64,
        left_unpaid: i64,
    }
}

row! {
    pub(crate) struct OrderRow in "orders" {
        id: OrderId;
        buyer: BuyerId,
        status: Status,
        reason: Option<Reason>,
        sale: Option<SaleId>,
        units: i64,
        total: Money,
        payment: Payment,
        precheck: Option<Precheck>,
        fingerprint: i64,
        created_at: Time,
        /// Only for an external payment.
        hold: Option<Span>,
        pay_by: Option<Time>,
        payment_id: Option<PaymentId>,
        confirmed_at: Option<Time>,
        extended_at: Option<Time>,
        paid_at: Option<Time>,
        undone_at: Option<Time>,
        undone_by: Option<BuyerId>,
        trace_id: Option<String>,
        cart: Json<Vec<Line>>,
        metadata: Option<Metadata>,
    }
}

row! {
    /// The only columns that ever change of an order that is paid from the balance.
    pub(super) struct Standing in "orders" {
        id: OrderId;
        status: Status,
        reason: Option<Reason>,
        confirmed_at: Option<Time>,
        paid_at: Option<Time>,
        undone_at: Option<Time>,
        undone_by: Option<BuyerId>,
    }
}

row! {
    /// An idempotency key that a buyer has used.
    pub(crate) struct OrderKey in "buyer_usage" {
        buyer: BuyerId, used: i64;
        order_id: OrderId,
    }
}

impl From<OrderRow> for Order {
    fn from(row: OrderRow) -> Self {
        let OrderRow { id, buyer, status, reason, sale, total, payment, pay_by, created_at, cart, metadata, .. } = row;
        Self { id, buyer, status, reason, sale, lines: cart.0, total, payment, pay_by, metadata, created_at }
    }
}

impl From<&OrderRow> for Standing {
    fn from(order: &OrderRow) -> Self {
        let OrderRow { id, status, reason, confirmed_at, paid_at, undone_at, .. } = *order;
        Self { id, status, reason, confirmed_at, paid_at, undone_at, undone_by: order.undone_by.clone() }
    }
}

/// The order service's own part of it.
impl From<OrderRow> for Timeline {
    fn from(row: OrderRow) -> Self {
        let reached = [
            ("created", Some(row.created_at), Some(&row.buyer)),
            ("stock_confirmed", row.confirmed_at, None),
            ("hold_extended", row.extended_at, None),
            ("paid", row.paid_at, None),
            (
                if row.status == Status::Refunded { "refunded" } else { "cancelled" },
                row.undone_at,
                row.undone_by.as_ref(),
            ),
        ];
        let step = |(step, at, by): (&str, Option<Time>, Option<&BuyerId>)| {
            Some(TimelineStep { at: at?, service: Service::Order, step: step.to_owned(), by: by.cloned() })
        };
        let (steps, trace_id) = (reached.into_iter().filter_map(step).collect(), row.trace_id.clone());
        Self { order: row.into(), trace_id, steps, waiting: Vec::new(), unreachable: Vec::new() }
    }
}

impl SaleItemRow {
    /// What is on sale, or may yet come back.
    pub(crate) fn unsold(&self) -> i64 {
        self.remaining + self.promised + self.held
    }
}

impl SaleRow {
    pub(crate) fn is_overdue(&self, now: Time) -> bool {
        matches!(self.phase, Phase::Preparing | Phase::Ready) && self.ends_at.is_some_and(|end| end <= now)
    }

    pub(crate) fn state(&self, now: Time) -> SaleState {
        match self.phase {
            _ if self.is_overdue(now) => SaleState::Ended,
            Phase::Preparing => SaleState::Preparing,
            Phase::Rejected => SaleState::Rejected,
            Phase::Ended => SaleState::Ended,
            Phase::Ready if self.paused_at.is_some() => SaleState::Paused,
            Phase::Ready if now < self.starts_at => SaleState::Scheduled,
            Phase::Ready => SaleState::Open,
        }
    }

    /// Whether a buyer who joins now is in the draw.
    pub(crate) fn is_drawing(&self, now: Time) -> bool {
        now < self.starts_at && !self.has_queue_begun()
    }

    pub(crate) fn has_queue_begun(&self) -> bool {
        self.is_drawn || self.late > 0
    }

    /// When a turn with so much time left ends, which is with the sale at the latest.
    pub(crate) fn turn_ends_at(&self, left: std::time::Duration, now: Time) -> Time {
        now.after(left).min(self.ends_at.unwrap_or(Time::LATEST))
    }

    /// Not while a gate could still turn the buyer away.
    pub(crate) fn may_give_turns(&self, now: Time) -> bool {
        self.turn.is_some() && self.state(now) == SaleState::Open && self.gated_until.is_none_or(|until| until <= now)
    }

    /// The time, less all that the sale has been paused.
    pub(crate) fn turn_clock(&self, now: Time) -> Time {
        self.paused_at.unwrap_or(now).checked_sub(self.paused_for.0).unwrap_or(Time::EARLIEST)
    }

    /// This sale's share of `items`, in the admin's order.
    pub(crate) fn items<'a>(&self, items: &'a Rows<SaleItemRow>) -> Vec<&'a SaleItemRow> {
        let mut own: Vec<_> = items.iter().filter(|item| item.lot == self.lot).collect();
        own.sort_unstable_by_key(|item| item.place);
        own
    }

    pub(crate) fn view(&self, items: &Rows<SaleItemRow>, now: Time) -> Sale {
        let item = |item: &SaleItemRow| {
            let SaleItemRow { sku, price, quantity, remaining, promised, held, sold, released, .. } = item.clone();
            let remaining = if self.phase == Phase::Rejected { 0 } else { remaining };
            SaleItem { sku, price, quantity, remaining, held: held + promised, sold, released }
        };
        let (&Self { per_buyer, starts_at, ends_at, payment, hold, .. }, has_ended) =
            (self, self.phase == Phase::Ended);
        let queue = self.turn.zip(self.draw_key.as_ref()).map(|(turn, key)| Queue {
            turn,
            waiting: if has_ended { 0 } else { self.waiting },
            commitment: key.commitment(),
            key: has_ended.then(|| key.reveal()),
        });
        let items = self.items(items).into_iter().map(item).collect();
        Sale {
            id: self.id.clone(),
            state: self.state(now),
            items,
            per_buyer,
            starts_at,
            ends_at,
            payment,
            hold,
            queue,
            now,
        }
    }

    pub(crate) fn as_lot(&self, items: &Rows<SaleItemRow>) -> Lot {
        let item =
            |item: &SaleItemRow| LotItem { sku: item.sku.clone(), quantity: item.quantity, released: item.released };
        let items = self.items(items).into_iter().map(item).collect();
        Lot { id: self.lot, sale: self.id.clone(), ended: self.phase == Phase::Ended, items }
    }
}
