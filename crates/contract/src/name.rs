//! Text that users choose. It is compared byte for byte and never trimmed or folded.

fn check(text: &str, max_bytes: usize) -> Result<(), String> {
    if !(1..=max_bytes).contains(&text.len()) {
        return Err(format!("must have 1 to {max_bytes} bytes, not {}", text.len()));
    }
    if text.chars().any(char::is_control) {
        return Err("must not contain control characters".to_owned());
    }
    Ok(())
}

macro_rules! name {
    ($(#[$attribute:meta])* $name:ident, $max_bytes:literal) => {
        #[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize, utoipa::ToSchema)]
        #[serde(try_from = "compact_str::CompactString")]
        #[schema(value_type = String)]
        $(#[$attribute])*
        pub struct $name(compact_str::CompactString);

        impl $name {
            pub fn as_str(&self) -> &str {
                &self.0
            }

            /// As a page's `next`, which has to survive being pasted into a URL.
            pub fn to_cursor(&self) -> String {
                hex::encode(self.as_str())
            }
        }

        impl TryFrom<compact_str::CompactString> for $name {
            type Error = String;

            fn try_from(text: compact_str::CompactString) -> Result<Self, String> {
                check(&text, $max_bytes).map(|()| Self(text))
            }
        }

        impl std::str::FromStr for $name {
            type Err = String;

            fn from_str(text: &str) -> Result<Self, String> {
                compact_str::CompactString::new(text).try_into()
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(&self.0)
            }
        }

        impl std::fmt::Debug for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                write!(f, "{:?}", self.as_str())
            }
        }
    };
}

name!(
    /// Names an item: 1 to 128 bytes.
    #[schema(example = "sneaker-42")]
    Sku,
    128
);
name!(
    /// The `sub` of a buyer's token: 1 to 128 bytes.
    #[schema(example = "ann")]
    BuyerId,
    128
);
name!(
    /// Names a sale: 1 to 128 bytes.
    #[schema(example = "spring-drop")]
    SaleId,
    128
);
name!(
    /// What an item is called in the shop: 1 to 512 bytes.
    #[schema(example = "Sneaker, size 42")]
    ItemName,
    512
);
name!(
    /// The payment provider's name for one payment: 1 to 255 bytes.
    #[schema(example = "pay_8f3k2")]
    PaymentId,
    255
);
name!(
    /// Whose quantity a ledger keeps: a SKU for stock, a buyer for money and points.
    Holder,
    128
);

impl From<&Sku> for Holder {
    fn from(sku: &Sku) -> Self {
        Self(sku.0.clone())
    }
}

impl From<&BuyerId> for Holder {
    fn from(buyer: &BuyerId) -> Self {
        Self(buyer.0.clone())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_keep_their_exact_bytes_or_are_refused() {
        for good in ["007", "ann ", "Änn", "🎟/?#", &"x".repeat(128)] {
            assert_eq!(good.parse::<Sku>().unwrap().as_str(), good);
        }
        for bad in ["", "a\0", "a\n", "\u{85}", &"x".repeat(129), &"é".repeat(65)] {
            assert!(bad.parse::<Sku>().is_err(), "{bad:?}");
        }
    }
}
