use sellout_contract::{
    BuyerId, ItemName, Line, Lot, LotId, LotItem, Metadata, Money, Order, OrderId, Payment, Precheck, ProbeId, Reason,
    Sale, SaleId, SaleItem, SaleState, Service, Sku, Status, Time, Timeline, TimelineStep,
};
use sellout_db::{Json, Rows, enum_columns, row};
use strum::{EnumString, IntoStaticStr};

row! {
    pub(crate) struct ItemRow in "items" {
        sku: Sku;
        name: ItemName,
        price: Money,
    }
}

/// The part of a sale's state that is stored. The rest follows from the clock and from `paused`.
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
        paused: bool,
        per_buyer: i64,
        starts_at: Time,
        ends_at: Option<Time>,
        payment: Payment,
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
        confirmed_at: Option<Time>,
        paid_at: Option<Time>,
        undone_at: Option<Time>,
        undone_by: Option<BuyerId>,
        trace_id: Option<String>,
        cart: Json<Vec<Line>>,
        metadata: Option<Metadata>,
    }
}

row! {
    /// The only columns of an order that ever change.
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
        let OrderRow { id, buyer, status, reason, sale, total, payment, created_at, cart, metadata, .. } = row;
        Self { id, buyer, status, reason, sale, lines: cart.0, total, payment, pay_by: None, metadata, created_at }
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
            (Status::Created, Some(row.created_at), Some(&row.buyer)),
            (Status::StockConfirmed, row.confirmed_at, None),
            (Status::Paid, row.paid_at, None),
            (row.status, row.undone_at, row.undone_by.as_ref()),
        ];
        let step = |(status, at, by): (Status, Option<Time>, Option<&BuyerId>)| {
            Some(TimelineStep {
                at: at?,
                service: Service::Order,
                step: status.to_string().to_lowercase(),
                by: by.cloned(),
            })
        };
        let (steps, trace_id) = (reached.into_iter().filter_map(step).collect(), row.trace_id.clone());
        Self { order: row.into(), trace_id, steps, waiting: Vec::new(), unreachable: Vec::new() }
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
            Phase::Ready if self.paused => SaleState::Paused,
            Phase::Ready if now < self.starts_at => SaleState::Scheduled,
            Phase::Ready => SaleState::Open,
        }
    }

    /// This sale's share of `items`, in the admin's order.
    pub(crate) fn items<'a>(&self, items: &'a Rows<SaleItemRow>) -> Vec<&'a SaleItemRow> {
        let mut own: Vec<_> = items.iter().filter(|item| item.lot == self.lot).collect();
        own.sort_unstable_by_key(|item| item.place);
        own
    }

    pub(crate) fn view(&self, items: &Rows<SaleItemRow>, now: Time) -> Sale {
        let item = |item: &SaleItemRow| {
            let SaleItemRow { sku, price, quantity, remaining, held, sold, released, .. } = item.clone();
            let remaining = if self.phase == Phase::Rejected { 0 } else { remaining };
            SaleItem { sku, price, quantity, remaining, held, sold, released }
        };
        let Self { id, per_buyer, starts_at, ends_at, payment, .. } = self.clone();
        let items = self.items(items).into_iter().map(item).collect();
        Sale { id, state: self.state(now), items, per_buyer, starts_at, ends_at, payment, now }
    }

    pub(crate) fn as_lot(&self, items: &Rows<SaleItemRow>) -> Lot {
        let item =
            |item: &SaleItemRow| LotItem { sku: item.sku.clone(), quantity: item.quantity, released: item.released };
        let items = self.items(items).into_iter().map(item).collect();
        Lot { id: self.lot, sale: self.id.clone(), ended: self.phase == Phase::Ended, items }
    }
}
