//! W3C trace context.

use std::fmt;
use std::str::FromStr;

use serde::{Serialize, Serializer};

/// A span's place in its trace, as a `traceparent` header gives it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct TraceParent {
    pub trace: TraceId,
    pub span: [u8; 8],
    /// Whether the trace's spans are recorded.
    pub sampled: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct TraceId(pub [u8; 16]);

impl TraceParent {
    /// Begins a trace that is not sampled.
    pub fn root() -> Self {
        Self { trace: TraceId(fastrand::u128(1..).to_be_bytes()), ..Self::default() }.child()
    }

    pub fn child(self) -> Self {
        Self { span: fastrand::u64(1..).to_be_bytes(), ..self }
    }

    pub fn to_ascii(self) -> [u8; 55] {
        let mut text = *b"00-................................-................-00";
        text[3..35].copy_from_slice(&self.trace.to_ascii());
        hex::encode_to_slice(self.span, &mut text[36..52]).expect("16 digits fit");
        text[54] += u8::from(self.sampled);
        text
    }
}

impl TraceId {
    pub fn to_ascii(self) -> [u8; 32] {
        let mut text = [0; 32];
        hex::encode_to_slice(self.0, &mut text).expect("32 digits fit");
        text
    }
}

impl FromStr for TraceParent {
    type Err = &'static str;

    /// Later versions may add fields, which are skipped.
    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let mut fields = text.split('-');
        let mut read = || {
            let ([version], trace) = (lower_hex(fields.next()?)?, TraceId(lower_hex(fields.next()?)?));
            let (span, [flags]) = (lower_hex(fields.next()?)?, lower_hex(fields.next()?)?);
            let is_whole = version != 0xff && (version != 0 || fields.next().is_none());
            (is_whole && trace != TraceId::default() && span != [0; 8]).then_some(Self {
                trace,
                span,
                sampled: flags & 1 == 1,
            })
        };
        read().ok_or("is not a traceparent")
    }
}

fn lower_hex<const N: usize>(digits: &str) -> Option<[u8; N]> {
    let mut bytes = [0; N];
    hex::decode_to_slice(digits, &mut bytes).ok()?;
    (digits.len() == 2 * N && !digits.bytes().any(|digit| digit.is_ascii_uppercase())).then_some(bytes)
}

macro_rules! spelled_in_ascii {
    ($($type:ty),*) => {$(
        impl fmt::Display for $type {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str(str::from_utf8(&self.to_ascii()).map_err(|_| fmt::Error)?)
            }
        }

        impl Serialize for $type {
            fn serialize<S: Serializer>(&self, output: S) -> Result<S::Ok, S::Error> {
                output.collect_str(self)
            }
        }
    )*};
}

spelled_in_ascii!(TraceParent, TraceId);

#[cfg(test)]
mod tests {
    use super::*;

    const GOOD: &str = "00-0123456789abcdef0123456789abcdef-00000000000000a1-01";

    #[test]
    fn only_a_well_formed_header_is_read() {
        let read = |text: String| text.parse::<TraceParent>().map(|parent| parent.to_string()).ok();
        for same in [GOOD.to_owned(), GOOD.replace("a1-01", "a1-03"), format!("cc{}-more", &GOOD[2..])] {
            assert_eq!(read(same).as_deref(), Some(GOOD));
        }
        for (from, to) in [
            ("00-0", "ff-0"),
            ("a1", "00"),
            ("a1", "A1"),
            ("a1-01", "a1-01-more"),
            ("a1-01", "a1"),
            ("0123456789abcdef", "0000000000000000"),
            ("a1", "é"),
            ("00-0", "00-0x0"),
        ] {
            assert_eq!(read(GOOD.replace(from, to)), None, "{to}");
        }
    }

    #[test]
    fn fuzzed_headers_are_refused_or_written_back_the_same() {
        sellout_testbed::fuzz_text(&[GOOD], |text| {
            text.parse::<TraceParent>().iter().for_each(|parent| assert_eq!(parent.to_string()[2..52], text[2..52]));
        });
    }
}
