use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::limits::{MAX_BULK_ROWS, one_to, signed_amount};
use crate::{ItemName, Money, Sku};

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ItemTerms {
    pub name: ItemName,
    pub price: Money,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct Item {
    pub sku: Sku,
    pub name: ItemName,
    pub price: Money,
    /// Units that ordinary orders can take, which leaves out those set aside for sales. Null while stock is down.
    #[schema(required)]
    pub available: Option<i64>,
}

#[derive(Debug, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct StockAdjustments {
    #[serde(deserialize_with = "one_to::<MAX_BULK_ROWS, _, _>")]
    #[schema(min_items = 1, max_items = 10_000)]
    pub adjustments: Vec<StockAdjustment>,
}

#[derive(Debug, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct StockAdjustment {
    pub sku: Sku,
    /// Units to add, or to remove if negative.
    #[serde(deserialize_with = "signed_amount")]
    #[schema(example = 100)]
    pub delta: i64,
}
