use std::fmt;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::limits::{MAX_AMOUNT, between};

/// An amount in the currency's minor unit, from 0 to 2^53 - 1.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[schema(example = 1999)]
pub struct Money(#[serde(deserialize_with = "between::<0, MAX_AMOUNT, _>")] i64);

impl Money {
    pub fn new(minor_units: i64) -> Option<Self> {
        (0..=MAX_AMOUNT).contains(&minor_units).then_some(Self(minor_units))
    }

    pub fn minor_units(self) -> i64 {
        self.0
    }

    pub fn checked_add(self, other: Self) -> Option<Self> {
        Self::new(self.0 + other.0)
    }

    pub fn checked_mul(self, quantity: i64) -> Option<Self> {
        Self::new(self.0.checked_mul(quantity)?)
    }
}

impl fmt::Display for Money {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
