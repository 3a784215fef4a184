//! Payments that the shop takes itself, and reports.

use serde::{Deserialize, Serialize};
use strum::{EnumString, IntoStaticStr};
use utoipa::ToSchema;

use crate::{BuyerId, Money, OrderId, PaymentId, Time};

#[derive(Clone, Debug, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct PaymentReport {
    pub payment_id: PaymentId,
    /// What was taken from the buyer.
    pub amount: Money,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, ToSchema, EnumString, IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum PaymentOutcome {
    /// It paid the order.
    Applied,
    /// It paid nothing, and the shop has to give it back.
    RefundDue,
}

/// A payment that the shop has to give back.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct RefundDue {
    pub payment_id: PaymentId,
    pub order: OrderId,
    pub buyer: BuyerId,
    pub amount: Money,
    pub reason: RefundReason,
    pub due_at: Time,
    /// When the shop said that it has given it back.
    #[schema(required)]
    pub done_at: Option<Time>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema, EnumString, IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum RefundReason {
    /// The order had expired, or been cancelled.
    Late,
    /// The order had been paid already, or is paid from the balance.
    Second,
    WrongAmount,
    /// The order's stock was not secured yet.
    Early,
    /// It paid the order, which an admin has refunded.
    Refunded,
}
