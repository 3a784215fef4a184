//! Ids that Sellout makes. Each is a number that sorts by time, shown behind a prefix.

use std::fmt;
use std::str::FromStr;

use compact_str::CompactString;
use serde::{Deserialize, Serialize, Serializer};
use utoipa::ToSchema;

use crate::Time;

/// The bits below the millisecond, which leaves the clock enough to last until 2109.
const COUNTER_BITS: u32 = 21;
const DIGITS: usize = 19;

/// Hands out rising numbers, even when the clock steps back.
///
/// Each millisecond starts at a random count, so instances seldom collide. When they do, the primary key refuses the
/// second, and its batch is decided again with new numbers.
#[derive(Debug, Default)]
pub struct Serials {
    last: i64,
    random: fastrand::Rng,
}

impl Serials {
    /// Gives the same numbers for the same times on every run.
    pub fn with_seed(seed: u64) -> Self {
        Self { last: 0, random: fastrand::Rng::with_seed(seed) }
    }

    pub fn next<Id: From<i64>>(&mut self, now: Time) -> Id {
        let floor = Self::first_at(now);
        self.last = if floor > self.last { floor + self.random.i64(0..1 << (COUNTER_BITS - 1)) } else { self.last + 1 };
        self.last.into()
    }

    /// No number that is handed out from `time` on is smaller.
    pub fn first_at(time: Time) -> i64 {
        time.millis() << COUNTER_BITS
    }
}

fn spell(prefix: &str, serial: i64) -> CompactString {
    let mut digits = core::fmt::NumBuffer::new();
    let digits = serial.format_into(&mut digits);
    let mut text = CompactString::new(prefix);
    text.extend(std::iter::repeat_n('0', DIGITS.saturating_sub(digits.len())));
    text.push_str(digits);
    text
}

fn read(prefix: &str, text: &str) -> Result<i64, String> {
    text.strip_prefix(prefix)
        .filter(|digits| digits.len() == DIGITS && digits.bytes().all(|byte| byte.is_ascii_digit()))
        .and_then(|digits| digits.parse().ok())
        .ok_or_else(|| format!("must be {prefix} and {DIGITS} digits"))
}

macro_rules! id {
    ($(#[$attribute:meta])* $name:ident, $prefix:literal) => {
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize, ToSchema)]
        #[serde(try_from = "CompactString")]
        #[schema(value_type = String)]
        $(#[$attribute])*
        pub struct $name(i64);

        impl $name {
            pub const MAX: Self = Self(i64::MAX);

            pub fn serial(self) -> i64 {
                self.0
            }
        }

        impl From<i64> for $name {
            fn from(serial: i64) -> Self {
                Self(serial)
            }
        }

        impl FromStr for $name {
            type Err = String;

            fn from_str(text: &str) -> Result<Self, String> {
                read($prefix, text).map(Self)
            }
        }

        impl TryFrom<CompactString> for $name {
            type Error = String;

            fn try_from(text: CompactString) -> Result<Self, String> {
                text.parse()
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(&spell($prefix, self.0))
            }
        }

        impl Serialize for $name {
            fn serialize<S: Serializer>(&self, output: S) -> Result<S::Ok, S::Error> {
                output.serialize_str(&spell($prefix, self.0))
            }
        }
    };
}

id!(
    /// A buyer's receipt. Ids sort by time.
    #[schema(example = "ord_3772563849120841729")]
    OrderId,
    "ord_"
);
id!(
    /// One request to set units aside for a sale. A rejected sale that is put again asks with a new one.
    LotId,
    "lot_"
);
id!(
    /// One call that changed stock or balances by hand.
    AdjustmentId,
    "adj_"
);
id!(
    /// One change that an admin made.
    ActionId,
    "act_"
);
id!(
    /// An event that was parked.
    DeadLetterId,
    "dead_"
);
id!(
    /// One buyer's turn in a queue.
    TurnId,
    "turn_"
);
id!(
    /// One preheat of a sale.
    ProbeId,
    "probe_"
);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ids_rise_as_numbers_and_as_text_although_the_clock_steps_back() {
        let mut serials = Serials::with_seed(1);
        let times = [5, 5, 1_800_000_000_000, 1_700_000_000_000, 1_800_000_000_001];
        let ids: [OrderId; 5] = times.map(|millis| serials.next(Time::from_millis(millis).unwrap()));
        assert!(ids.is_sorted_by(|a, b| a < b && a.to_string() < b.to_string()));
        assert_eq!(ids.map(|id| id.to_string().parse()), ids.map(Ok));
    }

    #[test]
    fn an_id_has_one_spelling() {
        for bad in ["1", "ord_1", "ord_+000000000000000001", "lot_0000000000000000001", "ord_9999999999999999999"] {
            assert!(bad.parse::<OrderId>().is_err(), "{bad}");
        }
    }

    #[test]
    fn fuzzed_ids_are_refused_or_written_back_the_same() {
        sellout_testbed::fuzz_text(&["ord_3772563849120841729"], |text| {
            text.parse::<OrderId>().iter().for_each(|id| assert_eq!(id.to_string(), text));
        });
    }
}
