//! Who is asking, and whom.

use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, IntoStaticStr, VariantArray};
use utoipa::ToSchema;

use crate::{BuyerId, Time};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema, EnumString, IntoStaticStr)]
#[serde(rename_all = "UPPERCASE")]
#[strum(serialize_all = "UPPERCASE")]
pub enum Role {
    /// May buy. So may a token that names no role.
    User,
    /// May do everything.
    Admin,
    /// A payment system, which may read every order and report payments, and may not buy.
    Payments,
}

/// The bearer of a token that the gateway has verified.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Caller {
    pub id: BuyerId,
    pub roles: Vec<Role>,
}

impl Caller {
    pub fn is_admin(&self) -> bool {
        self.roles.contains(&Role::Admin)
    }

    pub fn may_buy(&self) -> bool {
        self.roles.is_empty() || self.roles.iter().any(|&role| role != Role::Payments)
    }

    pub fn may_see_orders_of(&self, buyer: &BuyerId) -> bool {
        self.id == *buyer || self.is_staff()
    }

    /// An admin or a payment system, and so not one of the crowd.
    pub fn is_staff(&self) -> bool {
        self.roles.iter().any(|&role| role != Role::User)
    }
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Credentials {
    pub username: BuyerId,
    #[schema(format = Password)]
    pub password: String,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct UserTerms {
    #[schema(format = Password, min_length = 8)]
    pub password: String,
    /// `["USER"]` if left out.
    #[serde(default)]
    pub roles: Vec<Role>,
}

/// Someone who logs in with a password. The name is also their buyer id.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct User {
    pub name: BuyerId,
    pub roles: Vec<Role>,
}

/// A token that was logged out.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Revocation {
    /// A hash of the token, so that what is stored cannot be used.
    pub token: i64,
    pub expires_at: Time,
    pub revoked_at: Time,
}

/// Asks for the revocations after this one, in the order in which they were made.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct RevocationRange {
    pub revoked_at: Time,
    pub token: i64,
    pub limit: i64,
}

/// The parts that own data.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    ToSchema,
    Display,
    EnumString,
    IntoStaticStr,
    VariantArray,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Service {
    Order,
    Stock,
    Account,
    Points,
    /// Runs only where webhooks are set.
    Notify,
}

impl Service {
    pub const LEDGERS: [Self; 3] = [Self::Stock, Self::Account, Self::Points];
}
