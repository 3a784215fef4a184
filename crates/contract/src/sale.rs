use serde::{Deserialize, Serialize};
use strum::Display;
use utoipa::ToSchema;

use crate::limits::{MAX_AMOUNT, MAX_LINES, between, one_to, waiting_time};
use crate::{Code, Money, Payment, Queue, QueueTerms, Refusal, SaleId, Sku, Span, Time};

/// What an admin decides about a sale.
#[derive(Clone, Debug, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct SaleTerms {
    /// SKUs and quantities are fixed once they are set aside. Prices may change.
    #[serde(deserialize_with = "one_to::<MAX_LINES, _, _>")]
    #[schema(min_items = 1, max_items = 100)]
    pub items: Vec<SaleItemTerms>,
    /// Units that one buyer may have, over all items and all their orders that stand.
    #[serde(default = "one", deserialize_with = "between::<1, MAX_AMOUNT, _>")]
    #[schema(default = 1, minimum = 1)]
    pub per_buyer: i64,
    /// If left out, a new sale starts now, and one that exists keeps its start.
    pub starts_at: Option<Time>,
    /// Never, if left out.
    pub ends_at: Option<Time>,
    pub payment: Option<Payment>,
    /// How long an order waits for an external payment.
    #[serde(default = "fifteen_minutes", deserialize_with = "waiting_time")]
    #[schema(example = "15m")]
    pub hold: Span,
    /// With one, only a buyer whose turn it is can order.
    pub queue: Option<QueueTerms>,
}

fn fifteen_minutes() -> Span {
    Span(std::time::Duration::from_mins(15))
}

fn one() -> i64 {
    1
}

#[derive(Clone, Debug, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct SaleItemTerms {
    pub sku: Sku,
    pub price: Money,
    #[serde(deserialize_with = "between::<1, MAX_AMOUNT, _>")]
    #[schema(minimum = 1, example = 100)]
    pub quantity: i64,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Sale {
    pub id: SaleId,
    pub state: SaleState,
    pub items: Vec<SaleItem>,
    pub per_buyer: i64,
    pub starts_at: Time,
    #[schema(required)]
    pub ends_at: Option<Time>,
    pub payment: Payment,
    pub hold: Span,
    #[schema(required)]
    pub queue: Option<Queue>,
    /// The server's clock, for countdowns.
    pub now: Time,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct SaleItem {
    pub sku: Sku,
    pub price: Money,
    pub quantity: i64,
    /// Units that the sale can still sell.
    pub remaining: i64,
    /// Units of unpaid orders and open turns, which may yet come back.
    pub held: i64,
    /// Units of paid orders.
    pub sold: i64,
    /// Units handed back to stock since the sale ended.
    pub released: i64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema, Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum SaleState {
    /// Stock has yet to set its units aside.
    Preparing,
    /// There was too little stock to set aside. Put the sale again to retry.
    Rejected,
    Scheduled,
    Open,
    Paused,
    Ended,
}

impl SaleState {
    pub fn refusal(self) -> Option<Refusal> {
        (self != Self::Open).then(|| Code::SaleNotOpen.because(format!("the sale is {self}")))
    }
}

impl SaleItem {
    pub fn sold_out(sku: &Sku) -> Refusal {
        Code::SoldOut.because(format!("too few of {sku:?} are left"))
    }
}

/// The order service's promise that a sale takes no new order before `until`, whatever happens to it meanwhile.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct GateLease {
    /// It is not open, or has nothing remaining or held.
    pub sale: Sale,
    pub until: Time,
    /// Stays the same until the sale takes another order, and so does the list of its buyers.
    pub buyers_version: i64,
}
