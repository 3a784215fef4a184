//! Keys and requests are stored as hashes, so how they are hashed is part of the stored format.

use std::str::FromStr;

use xxhash_rust::xxh3::xxh3_64;

use crate::limits::MAX_KEY_BYTES;
use crate::{Code, Refusal};

/// The value of an `Idempotency-Key` header.
///
/// Keys are scoped to their caller, who alone could make two collide. The fingerprint covers the key's text, so even
/// then the second request is refused and never answered with the first one's order.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct IdempotencyKey(Box<[u8]>);

impl IdempotencyKey {
    pub fn new(header: &[u8]) -> Result<Self, Refusal> {
        let bare = header.strip_circumfix(b"\"", b"\"").unwrap_or(header);
        match bare.len() {
            0 => {
                Err(Code::IdempotencyKeyMissing
                    .because("send an Idempotency-Key header that is unique to this request"))
            }
            1..=MAX_KEY_BYTES => Ok(Self(bare.into())),
            _ => Err(Code::Invalid.because(format!("Idempotency-Key must have at most {MAX_KEY_BYTES} bytes"))),
        }
    }

    pub fn hash(&self) -> i64 {
        xxh3_64(&self.0).cast_signed()
    }

    pub fn fingerprint(&self) -> Fingerprint {
        Fingerprint(Vec::with_capacity(128)).bytes(&self.0)
    }

    pub fn reused() -> Refusal {
        Code::IdempotencyKeyReused.because("this Idempotency-Key was used for a different request")
    }
}

impl FromStr for IdempotencyKey {
    type Err = Refusal;

    fn from_str(text: &str) -> Result<Self, Refusal> {
        Self::new(text.as_bytes())
    }
}

/// Sums up what a request means, however its JSON was laid out.
pub struct Fingerprint(Vec<u8>);

impl Fingerprint {
    pub fn number(mut self, number: i64) -> Self {
        self.0.extend(number.to_le_bytes());
        self
    }

    pub fn text(self, text: &str) -> Self {
        self.bytes(text.as_bytes())
    }

    pub fn finish(self) -> i64 {
        xxh3_64(&self.0).cast_signed()
    }

    fn bytes(self, bytes: &[u8]) -> Self {
        let mut this = self.number(bytes.len() as i64);
        this.0.extend(bytes);
        this
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_is_the_same_bare_or_quoted() {
        assert_eq!("\"k\"".parse::<IdempotencyKey>(), "k".parse());
    }

    #[test]
    fn a_key_has_1_to_255_bytes() {
        let refusal = |text: &str| text.parse::<IdempotencyKey>().err().map(|refusal| refusal.code);
        assert_eq!(refusal("\"\""), Some(Code::IdempotencyKeyMissing));
        assert_eq!(refusal(&"k".repeat(255)), None);
        assert_eq!(refusal(&"k".repeat(256)), Some(Code::Invalid));
    }
}
