use std::sync::Arc;

use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, IntoStaticStr, VariantArray};
use xxhash_rust::xxh3::xxh3_64;

use crate::limits::{MAX_AMOUNT, between};
use crate::{LotId, Order, OrderId, ProbeId, RefundDue, SaleId, SaleState, Service, Sku, TraceParent, Turn};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Display, EnumString, IntoStaticStr, VariantArray)]
pub enum EventType {
    #[strum(serialize = "order.created")]
    OrderCreated,
    #[strum(serialize = "order.stock_confirmed")]
    OrderStockConfirmed,
    #[strum(serialize = "order.hold_extended")]
    OrderHoldExtended,
    #[strum(serialize = "order.paid")]
    OrderPaid,
    #[strum(serialize = "order.cancelled")]
    OrderCancelled,
    #[strum(serialize = "order.refunded")]
    OrderRefunded,
    #[strum(serialize = "payment.refund_due")]
    PaymentRefundDue,
    #[strum(serialize = "queue.admitted")]
    QueueAdmitted,
    #[strum(serialize = "sale.created")]
    SaleCreated,
    #[strum(serialize = "sale.released")]
    SaleReleased,
    #[strum(serialize = "stock.deducted")]
    StockDeducted,
    #[strum(serialize = "stock.refused")]
    StockRefused,
    #[strum(serialize = "stock.set_aside")]
    StockSetAside,
    #[strum(serialize = "stock.set_aside_refused")]
    StockSetAsideRefused,
    #[strum(serialize = "account.charged")]
    AccountCharged,
    #[strum(serialize = "account.refused")]
    AccountRefused,
    #[strum(serialize = "probe.sent")]
    ProbeSent,
    #[strum(serialize = "probe.answered")]
    ProbeAnswered,
}

/// Something that has happened and is on disk. It may arrive late, twice, or before an older one.
#[derive(Clone, Debug, PartialEq)]
pub struct Event {
    pub kind: EventType,
    pub data: Data,
    /// Its own span, in the trace of whatever caused it.
    pub trace: TraceParent,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(untagged)]
pub enum Data {
    /// The order as it then stood. Receivers act on its status, not on the event's type.
    Order(Arc<Order>),
    /// The sale's units as they then stood.
    Lot(Arc<Lot>),
    /// A ledger's answer about an order.
    Receipt {
        order: OrderId,
    },
    Refund(Arc<RefundDue>),
    Turn(Arc<Turn>),
    Probe(Arc<Probe>),
}

/// Takes an order's way from service to service, and sells nothing.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Probe {
    pub id: ProbeId,
    pub sale: SaleId,
    /// Who sends it, or answers.
    pub from: Service,
}

/// The units that a sale has of stock.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Lot {
    pub id: LotId,
    pub sale: SaleId,
    pub ended: bool,
    pub items: Vec<LotItem>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct LotItem {
    pub sku: Sku,
    #[serde(deserialize_with = "between::<1, MAX_AMOUNT, _>")]
    pub quantity: i64,
    /// A running total, so that hearing it twice or late gives nothing back twice.
    #[serde(deserialize_with = "between::<0, MAX_AMOUNT, _>")]
    pub released: i64,
}

/// A lot and how its sale stands, for the audit.
#[derive(Debug, Serialize, Deserialize)]
pub struct SaleLot {
    pub state: SaleState,
    pub lot: Lot,
}

impl Event {
    /// It gets its trace when it is published.
    pub fn new(kind: EventType, data: Data) -> Self {
        Self { kind, data, trace: TraceParent::default() }
    }

    pub fn receipt(kind: EventType, order: OrderId) -> Self {
        Self::new(kind, Data::Receipt { order })
    }

    pub fn order(&self) -> Option<OrderId> {
        match &self.data {
            Data::Order(order) => Some(order.id),
            Data::Receipt { order } => Some(*order),
            Data::Refund(refund) => Some(refund.order),
            Data::Lot(_) | Data::Turn(_) | Data::Probe(_) => None,
        }
    }

    pub fn publisher(&self) -> Service {
        use EventType::*;

        match (&self.data, self.kind) {
            (Data::Probe(probe), _) => probe.from,
            (_, StockDeducted | StockRefused | StockSetAside | StockSetAsideRefused) => Service::Stock,
            (_, AccountCharged | AccountRefused) => Service::Account,
            _ => Service::Order,
        }
    }

    /// The same whenever this event is sent again.
    pub fn id(&self) -> String {
        match &self.data {
            Data::Order(order) => format!("{}.{}", order.id, self.kind),
            Data::Receipt { order } => format!("{order}.{}", self.kind),
            // Hashed, because an id goes into headers and a payment's may be any text.
            Data::Refund(refund) => {
                format!("{}.{}.{:016x}", refund.order, self.kind, xxh3_64(refund.payment_id.as_str().as_bytes()))
            }
            Data::Turn(turn) => format!("{}.{}", turn.id, self.kind),
            Data::Probe(probe) => format!("{}.{}.{}", probe.id, self.kind, probe.from),
            Data::Lot(lot) => {
                let released = lot.items.iter().fold(0i64, |sum, item| sum.saturating_add(item.released));
                format!("{}.{}.{released}", lot.id, self.kind)
            }
        }
    }

    /// Reads the JSON of an event's data, whose shape follows from its type. A bad `trace` only begins a new one.
    pub fn parse(kind: EventType, data: &str, trace: &str) -> serde_json::Result<Self> {
        use EventType::*;

        #[derive(Deserialize)]
        struct Receipt {
            order: OrderId,
        }

        let data = match kind {
            OrderCreated | OrderStockConfirmed | OrderHoldExtended | OrderPaid | OrderCancelled | OrderRefunded => {
                Data::Order(serde_json::from_str(data)?)
            }
            SaleCreated | SaleReleased | StockSetAside | StockSetAsideRefused => Data::Lot(serde_json::from_str(data)?),
            PaymentRefundDue => Data::Refund(serde_json::from_str(data)?),
            QueueAdmitted => Data::Turn(serde_json::from_str(data)?),
            ProbeSent | ProbeAnswered => Data::Probe(serde_json::from_str(data)?),
            StockDeducted | StockRefused | AccountCharged | AccountRefused => {
                Data::Receipt { order: serde_json::from_str::<Receipt>(data)?.order }
            }
        };
        Ok(Self { kind, data, trace: trace.parse().unwrap_or_else(|_| TraceParent::root()) })
    }
}
