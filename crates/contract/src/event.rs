use std::sync::Arc;

use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, IntoStaticStr, VariantArray};

use crate::limits::{MAX_AMOUNT, between};
use crate::{LotId, Order, OrderId, SaleId, SaleState, Service, Sku};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Display, EnumString, IntoStaticStr, VariantArray)]
pub enum EventType {
    #[strum(serialize = "order.created")]
    OrderCreated,
    #[strum(serialize = "order.stock_confirmed")]
    OrderStockConfirmed,
    #[strum(serialize = "order.paid")]
    OrderPaid,
    #[strum(serialize = "order.cancelled")]
    OrderCancelled,
    #[strum(serialize = "order.refunded")]
    OrderRefunded,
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
}

impl EventType {
    pub fn publisher(self) -> Service {
        use EventType::*;

        match self {
            StockDeducted | StockRefused | StockSetAside | StockSetAsideRefused => Service::Stock,
            AccountCharged | AccountRefused => Service::Account,
            OrderCreated | OrderStockConfirmed | OrderPaid | OrderCancelled | OrderRefunded | SaleCreated
            | SaleReleased => Service::Order,
        }
    }
}

/// Something that has happened and is on disk. It may arrive late, twice, or before an older one.
#[derive(Clone, Debug, PartialEq)]
pub struct Event {
    pub kind: EventType,
    pub data: Data,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(untagged)]
pub enum Data {
    /// The order as it then stood. Receivers act on its status, not on the event's type.
    Order(Arc<Order>),
    /// The sale's units as they then stood.
    Lot(Arc<Lot>),
    /// A ledger's answer about an order.
    Receipt { order: OrderId },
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
    pub fn receipt(kind: EventType, order: OrderId) -> Self {
        Self { kind, data: Data::Receipt { order } }
    }

    /// The same whenever this event is sent again.
    pub fn id(&self) -> String {
        match &self.data {
            Data::Order(order) => format!("{}.{}", order.id, self.kind),
            Data::Receipt { order } => format!("{order}.{}", self.kind),
            Data::Lot(lot) => {
                let released = lot.items.iter().fold(0i64, |sum, item| sum.saturating_add(item.released));
                format!("{}.{}.{released}", lot.id, self.kind)
            }
        }
    }

    /// Reads the JSON of an event's data, whose shape follows from its type.
    pub fn parse(kind: EventType, data: &str) -> serde_json::Result<Self> {
        use EventType::*;

        #[derive(Deserialize)]
        struct Receipt {
            order: OrderId,
        }

        let data = match kind {
            OrderCreated | OrderStockConfirmed | OrderPaid | OrderCancelled | OrderRefunded => {
                Data::Order(serde_json::from_str(data)?)
            }
            SaleCreated | SaleReleased | StockSetAside | StockSetAsideRefused => Data::Lot(serde_json::from_str(data)?),
            StockDeducted | StockRefused | AccountCharged | AccountRefused => {
                Data::Receipt { order: serde_json::from_str::<Receipt>(data)?.order }
            }
        };
        Ok(Self { kind, data })
    }
}
