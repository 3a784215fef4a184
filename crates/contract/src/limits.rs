//! The published limits, and the checks that hold a request's fields to them.

use std::time::Duration;

use serde::de::{Deserialize, Deserializer, Error};

use crate::Span;

/// The largest integer that every JSON parser reads exactly.
pub const MAX_AMOUNT: i64 = (1 << 53) - 1;
pub const MAX_BODY_BYTES: usize = 64 << 10;
pub const MAX_BULK_BODY_BYTES: usize = 4 << 20;
pub const MAX_BULK_ROWS: usize = 10_000;
pub const MAX_FILE_BYTES: usize = 32 << 20;
pub const MAX_FILE_ROWS: usize = 200_000;
pub const MAX_KEY_BYTES: usize = 255;
pub const MAX_LINES: usize = 100;
pub const MAX_LINE_UNITS: i64 = 10_000;
pub const MAX_METADATA_BYTES: usize = 2 << 10;
pub const MAX_PAGE_ROWS: i64 = 1_000;

/// For `deserialize_with`: an integer from `MIN` to `MAX`.
pub fn between<'de, const MIN: i64, const MAX: i64, D: Deserializer<'de>>(input: D) -> Result<i64, D::Error> {
    let number = i64::deserialize(input)?;
    if (MIN..=MAX).contains(&number) {
        Ok(number)
    } else {
        Err(D::Error::custom(format_args!("must be from {MIN} to {MAX}, not {number}")))
    }
}

/// For `deserialize_with`: an amount of either sign.
pub fn signed_amount<'de, D: Deserializer<'de>>(input: D) -> Result<i64, D::Error> {
    between::<{ -MAX_AMOUNT }, MAX_AMOUNT, D>(input)
}

/// For `deserialize_with`: a list of 1 to `MAX` elements.
pub fn one_to<'de, const MAX: usize, T: Deserialize<'de>, D: Deserializer<'de>>(input: D) -> Result<Vec<T>, D::Error> {
    let list = Vec::deserialize(input)?;
    if (1..=MAX).contains(&list.len()) {
        Ok(list)
    } else {
        Err(D::Error::custom(format_args!("must have 1 to {MAX} elements, not {}", list.len())))
    }
}

/// For `deserialize_with`: how long a hold or a turn lasts.
pub fn waiting_time<'de, D: Deserializer<'de>>(input: D) -> Result<Span, D::Error> {
    let span = Span::deserialize(input)?;
    if (Duration::from_millis(1)..=Duration::from_hours(720)).contains(&span.0) {
        Ok(span)
    } else {
        Err(D::Error::custom("must be from 1ms to 720h"))
    }
}
