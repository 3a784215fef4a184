use std::fmt;
use std::str::FromStr;
use std::time::{Duration, SystemTime};

use compact_str::CompactString;
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize, Serializer};
use utoipa::ToSchema;

/// An instant, to the millisecond, in RFC 3339. One without an offset is refused.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, ToSchema)]
#[serde(try_from = "CompactString")]
#[schema(value_type = String, format = DateTime, example = "2027-03-01T20:00:00+08:00")]
pub struct Time(Timestamp);

impl Time {
    pub const EARLIEST: Self = Self(Timestamp::UNIX_EPOCH);
    pub const LATEST: Self = Self(Timestamp::constant(253_000_000_000, 0));

    pub fn now() -> Self {
        Self::truncated(Timestamp::now())
    }

    pub fn from_millis(since_epoch: i64) -> Option<Self> {
        Timestamp::from_millisecond(since_epoch).ok().map(Self)
    }

    pub fn millis(self) -> i64 {
        self.0.as_millisecond()
    }

    pub fn checked_add(self, duration: Duration) -> Option<Self> {
        self.0.checked_add(duration).ok().map(Self::truncated)
    }

    pub fn checked_sub(self, duration: Duration) -> Option<Self> {
        self.0.checked_sub(duration).ok().map(Self::truncated)
    }

    pub fn after(self, duration: Duration) -> Self {
        self.checked_add(duration).unwrap_or(Self::LATEST)
    }

    /// Zero if `earlier` is not.
    pub fn since(self, earlier: Self) -> Duration {
        self.0.duration_since(earlier.0).try_into().unwrap_or_default()
    }

    fn truncated(instant: Timestamp) -> Self {
        Self::from_millis(instant.as_millisecond()).unwrap_or(Self(instant))
    }
}

impl From<Time> for SystemTime {
    fn from(time: Time) -> Self {
        Self::UNIX_EPOCH + time.since(Time::EARLIEST)
    }
}

impl FromStr for Time {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let instant = text.parse().ok().filter(|instant| *instant >= Timestamp::UNIX_EPOCH);
        let hint = "must be a time from 1970 to 9998 with an offset, such as 2027-03-01T20:00:00+08:00";
        Ok(Self::truncated(instant.ok_or(hint)?))
    }
}

impl TryFrom<CompactString> for Time {
    type Error = String;

    fn try_from(text: CompactString) -> Result<Self, String> {
        text.parse()
    }
}

impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:.3}", self.0)
    }
}

impl Serialize for Time {
    fn serialize<S: Serializer>(&self, output: S) -> Result<S::Ok, S::Error> {
        output.collect_str(self)
    }
}

/// A length of time as people write it: `500ms`, `15m`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, ToSchema)]
#[serde(try_from = "CompactString")]
#[schema(value_type = String, example = "5s")]
pub struct Span(pub Duration);

impl FromStr for Span {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let duration = text.parse::<SignedDuration>().ok().and_then(|signed| signed.try_into().ok());
        duration.map(Self).ok_or_else(|| format!("must be a duration such as 500ms, 15m or 24h, not {text:?}"))
    }
}

impl Serialize for Span {
    fn serialize<S: Serializer>(&self, output: S) -> Result<S::Ok, S::Error> {
        // In one unit, which any program can read back.
        let millis = self.0.as_millis();
        let units = [(3_600_000, "h"), (60_000, "m"), (1000, "s")];
        let (size, unit) = units.into_iter().find(|(size, _)| millis.is_multiple_of(*size)).unwrap_or((1, "ms"));
        output.collect_str(&format_args!("{}{unit}", millis / size))
    }
}

impl TryFrom<CompactString> for Span {
    type Error = String;

    fn try_from(text: CompactString) -> Result<Self, String> {
        text.parse()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_time_is_an_instant_whatever_its_offset() {
        let read = |text: &str| text.parse::<Time>().map(|time| time.to_string());
        assert_eq!(read("2027-03-01T20:00:00+08:00").unwrap(), "2027-03-01T12:00:00.000Z");
        assert_eq!(read("2027-03-01T12:00:00.123456Z").unwrap(), "2027-03-01T12:00:00.123Z");
        assert!(read("2027-03-01T20:00:00").is_err());
        assert!(read("2027-03-01").is_err());
    }

    #[test]
    fn a_span_needs_a_unit_and_is_never_negative() {
        let read = |text: &str| text.parse::<Span>().ok().map(|span| span.0.as_millis());
        assert_eq!(["500ms", "15m", "1h", "0s"].map(read), [500, 900_000, 3_600_000, 0].map(Some));
        assert_eq!(["5", "-1s", "soon", ""].map(read), [None; 4]);
    }

    #[test]
    fn fuzzed_times_are_refused_or_can_be_read_back() {
        sellout_testbed::fuzz_text(
            &["2027-03-01T20:00:00.5+08:00", "9998-12-30T22:00:00Z", "1970-01-01T00:00:00Z", "1h30m"],
            |text| {
                text.parse::<Time>().iter().for_each(|time| assert_eq!(time.to_string().parse(), Ok(*time)));
                for span in text.parse::<Span>().iter().filter(|span| span.0.as_millis() < 1 << 60) {
                    let again: Span = serde_json::from_value(serde_json::json!(span)).unwrap();
                    assert_eq!(again.0.as_millis(), span.0.as_millis());
                }
            },
        );
    }
}
