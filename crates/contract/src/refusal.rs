use std::borrow::Cow;

use serde::{Deserialize, Serialize};
use strum::{EnumString, IntoStaticStr, VariantArray};
use utoipa::ToSchema;

/// Why a request was refused. Clients may rely on these names.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema, EnumString, IntoStaticStr, VariantArray,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Code {
    Malformed,
    IdempotencyKeyMissing,
    Unauthenticated,
    Forbidden,
    NotAdmitted,
    NotFound,
    MethodNotAllowed,
    OutOfStock,
    InsufficientBalance,
    SoldOut,
    AllHeld,
    LimitReached,
    SaleNotOpen,
    PriceChanged,
    WrongState,
    TooLarge,
    Invalid,
    UnknownItem,
    IdempotencyKeyReused,
    RateLimited,
    Overloaded,
    Unavailable,
}

impl Code {
    pub fn http_status(self) -> u16 {
        match self {
            Self::Malformed | Self::IdempotencyKeyMissing => 400,
            Self::Unauthenticated => 401,
            Self::Forbidden | Self::NotAdmitted => 403,
            Self::NotFound => 404,
            Self::MethodNotAllowed => 405,
            Self::OutOfStock
            | Self::InsufficientBalance
            | Self::SoldOut
            | Self::AllHeld
            | Self::LimitReached
            | Self::SaleNotOpen
            | Self::PriceChanged
            | Self::WrongState => 409,
            Self::TooLarge => 413,
            Self::Invalid | Self::UnknownItem | Self::IdempotencyKeyReused => 422,
            Self::RateLimited => 429,
            Self::Overloaded | Self::Unavailable => 503,
        }
    }

    pub fn because(self, detail: impl Into<Cow<'static, str>>) -> Refusal {
        let may_pass = matches!(self, Self::AllHeld | Self::RateLimited | Self::Overloaded | Self::Unavailable);
        Refusal { code: self, detail: detail.into(), retry_after: may_pass.then_some(1) }
    }
}

/// A "no", with its cause. A refusal stores nothing.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, thiserror::Error)]
#[error("{detail}")]
pub struct Refusal {
    pub code: Code,
    pub detail: Cow<'static, str>,
    /// Seconds after which the same request may fare better.
    #[serde(skip)]
    pub retry_after: Option<u64>,
}
