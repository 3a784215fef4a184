//! Stock, money and points are each explained by a ledger of these entries.

use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, IntoStaticStr};

pub use crate::name::Holder;
use crate::{AdjustmentId, LotId, OrderId, Time};

/// What one order, sale or adjustment did to one holder. A holder's balance is the sum of `net`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Entry {
    /// The number in the id of the order, lot or adjustment.
    pub serial: i64,
    pub cause: Cause,
    pub holder: Holder,
    pub state: EntryState,
    /// The change that was asked for.
    pub amount: i64,
    /// The part of it that stands.
    pub net: i64,
    /// The rate in force: `amount` is the order's units or total divided by this.
    pub per: i64,
    /// The sale that a lot is for, or the admin who made an adjustment.
    pub note: Option<String>,
    pub recorded_at: Time,
    /// When it was given back in full.
    pub returned_at: Option<Time>,
}

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    utoipa::ToSchema,
    EnumString,
    IntoStaticStr,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Cause {
    Adjustment,
    Order,
    Sale,
}

impl Cause {
    /// The id of the cause of this kind that has the number `serial`.
    pub fn id(self, serial: i64) -> String {
        match self {
            Self::Adjustment => AdjustmentId::from(serial).to_string(),
            Self::Order => OrderId::from(serial).to_string(),
            Self::Sale => LotId::from(serial).to_string(),
        }
    }
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, utoipa::ToSchema, Display, EnumString, IntoStaticStr,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum EntryState {
    Taken,
    /// There was too little. This is final, even if more arrives.
    Refused,
    /// Taken, and given back in full.
    Returned,
    /// Called off before it was taken.
    Voided,
}

/// Asks a ledger for the entries of one kind of cause, in the order of their serials.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct EntryRange {
    pub cause: Cause,
    pub after: i64,
    pub through: i64,
    pub limit: i64,
}
