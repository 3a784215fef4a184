//! Who goes first. Ranks below [`FIRST_LATE`] are drawn, and those from there on are given in the order of arrival.

use aws_lc_rs::{digest, hmac, rand};
use sellout_contract::{BuyerId, CartLine};
use sellout_db::{Column, Kind, Value};

pub(crate) const FIRST_LATE: i64 = 1 << 60;

/// A sale's secret, as 64 hex digits. That text is what is hashed, so that anyone can check a draw with `openssl`.
#[derive(Clone, PartialEq, Eq)]
pub struct DrawKey(String);

impl DrawKey {
    pub(crate) fn random() -> Self {
        let mut bytes = [0; 32];
        rand::fill(&mut bytes).expect("the system has randomness");
        Self::from(bytes)
    }

    pub(crate) fn reveal(&self) -> String {
        self.0.clone()
    }

    pub(crate) fn commitment(&self) -> String {
        hex::encode(digest::digest(&digest::SHA256, self.0.as_bytes()))
    }

    /// The first 15 hex digits of the HMAC-SHA256 of their id.
    pub(crate) fn ticket(&self, buyer: &BuyerId) -> i64 {
        self.hash(buyer.as_str().as_bytes())
    }

    /// Keyed, so that nobody can make two wishes look the same.
    pub(crate) fn name_wish(&self, lines: &[CartLine]) -> i64 {
        self.hash(lines.iter().map(|line| format!("\0{}\0{}", line.sku, line.quantity)).collect::<String>().as_bytes())
    }

    fn hash(&self, text: &[u8]) -> i64 {
        let tag = hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, self.0.as_bytes()), text);
        (tag.as_ref().iter().take(8).fold(0, |number, &byte| number << 8 | u64::from(byte)) >> 4).cast_signed()
    }
}

impl From<[u8; 32]> for DrawKey {
    fn from(bytes: [u8; 32]) -> Self {
        Self(hex::encode(bytes))
    }
}

impl std::fmt::Debug for DrawKey {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("(hidden)")
    }
}

impl Column for DrawKey {
    fn kind() -> Kind {
        Kind::Text
    }

    fn to_value(&self) -> Value<'_> {
        self.0.to_value()
    }

    fn from_value(value: Value<'_>) -> sellout_db::Result<Self> {
        String::from_value(value).map(Self)
    }
}
