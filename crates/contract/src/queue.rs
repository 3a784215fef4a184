//! A sale's queue, which is also its draw and its waitlist.

use serde::{Deserialize, Serialize};
use strum::{EnumString, IntoStaticStr};
use utoipa::ToSchema;

use crate::limits::{MAX_LINES, one_to, waiting_time};
use crate::{BuyerId, CartLine, SaleId, Span, Time, TurnId};

#[derive(Clone, Debug, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct QueueTerms {
    /// How long a buyer's units are kept for their order.
    #[serde(default = "two_minutes", deserialize_with = "waiting_time")]
    #[schema(example = "2m")]
    pub turn: Span,
}

fn two_minutes() -> Span {
    Span(std::time::Duration::from_mins(2))
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Queue {
    pub turn: Span,
    /// Buyers who have yet to get a turn.
    pub waiting: i64,
    /// The SHA-256 of `key`, which shows that the draw was fixed before anyone joined.
    pub commitment: String,
    /// Null until the sale has ended.
    #[schema(required)]
    pub key: Option<String>,
}

/// What a buyer queues for.
#[derive(Debug, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Wish {
    #[serde(deserialize_with = "one_to::<MAX_LINES, _, _>")]
    #[schema(min_items = 1, max_items = 100)]
    pub lines: Vec<CartLine>,
}

/// A buyer's entry in a queue.
#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct Place {
    pub state: PlaceState,
    /// How many wait before them. Null until the start, and once they no longer wait. Beyond 1,000 it is an estimate.
    #[schema(required)]
    pub ahead: Option<i64>,
    /// While they are admitted. It moves on for as long as the sale is paused.
    #[schema(required)]
    pub turn_ends_at: Option<Time>,
    pub lines: Vec<CartLine>,
    /// While they wait.
    #[schema(required)]
    pub outlook: Option<Outlook>,
    /// Seconds after which to look again, while they wait. Also in `Retry-After`.
    #[schema(required)]
    pub ask_again_in: Option<u64>,
    /// What they drew, from the start on. The lowest goes first. Null for a buyer who joined later.
    #[schema(required)]
    pub ticket: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, ToSchema, EnumString, IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum PlaceState {
    Waiting,
    /// It is their turn, and their units are kept for them.
    Admitted,
    Ordered,
    Missed,
    /// They have left, or the sale has ended.
    Closed,
}

/// How things stand with the units that a buyer waits for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Outlook {
    NotStarted,
    Paused,
    /// Some are left, and turns are being given.
    Moving,
    /// Others have them in turns or unpaid orders, and may not pay.
    AllHeld,
    /// Only a refund would bring them back.
    SoldOut,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Turn {
    pub id: TurnId,
    pub sale: SaleId,
    pub buyer: BuyerId,
    pub lines: Vec<CartLine>,
    pub turn_ends_at: Time,
}
