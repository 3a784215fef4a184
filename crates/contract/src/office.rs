//! What operators see and do, which the order service keeps for all the gateways.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{ActionId, BuyerId, SaleId, Time};

/// A change that an admin has made.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Action {
    pub id: ActionId,
    pub at: Time,
    pub admin: BuyerId,
    pub method: String,
    pub path: String,
    /// The start of the request's body, or what an import did. It never holds a password.
    #[schema(required)]
    pub detail: Option<String>,
}

/// Settings that were changed in the console. They win over every other source.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Overrides {
    /// Rises with each change, so that an old copy never replaces a newer one.
    pub version: i64,
    pub values: BTreeMap<String, String>,
}

/// One gateway's last second.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CheckIn {
    pub gateway: String,
    pub sales: BTreeMap<SaleId, Traffic>,
}

/// Requests to order from one sale, each as so many a second.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Traffic {
    pub orders: f64,
    pub refusals: f64,
    /// By the microseconds within which they were answered.
    pub latencies: BTreeMap<u64, f64>,
}

/// The answer to a check-in.
#[derive(Debug, Serialize, Deserialize)]
pub struct Roll {
    /// `None` while the database cannot be read.
    pub overrides: Option<Overrides>,
    pub gateways: Vec<CheckIn>,
}
