use std::collections::BTreeMap;

use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;
use strum::{Display, EnumString, IntoStaticStr, VariantArray};
use utoipa::ToSchema;

use crate::limits::{MAX_LINE_UNITS, MAX_LINES, MAX_METADATA_BYTES, between, one_to};
use crate::{BuyerId, IdempotencyKey, Money, OrderId, SaleId, Service, Sku, Time};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Order {
    pub id: OrderId,
    pub buyer: BuyerId,
    pub status: Status,
    /// Why it was cancelled.
    #[schema(required)]
    pub reason: Option<Reason>,
    #[schema(required)]
    pub sale: Option<SaleId>,
    #[serde(deserialize_with = "one_to::<MAX_LINES, _, _>")]
    pub lines: Vec<Line>,
    pub total: Money,
    pub payment: Payment,
    /// When its hold ends. Null for an order that is paid from the balance, and until the stock is confirmed.
    #[schema(required)]
    pub pay_by: Option<Time>,
    #[schema(required)]
    pub metadata: Option<Metadata>,
    pub created_at: Time,
}

impl Order {
    pub fn units(&self) -> i64 {
        self.lines.iter().map(|line| line.quantity).sum()
    }

    /// The service whose answer would move it on, unless it is finished or waits for the shop.
    pub fn awaits(&self) -> Option<Service> {
        match (self.status, self.payment) {
            (Status::Created, _) => Some(Service::Stock),
            (Status::StockConfirmed, Payment::Balance) => Some(Service::Account),
            _ => None,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Line {
    pub sku: Sku,
    #[serde(deserialize_with = "between::<1, MAX_LINE_UNITS, _>")]
    pub quantity: i64,
    /// Of one unit, when the order was placed.
    pub price: Money,
}

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    ToSchema,
    Display,
    EnumString,
    IntoStaticStr,
    VariantArray,
)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE")]
pub enum Status {
    Created,
    StockConfirmed,
    Paid,
    Cancelled,
    Refunded,
}

impl Status {
    /// Still on its way to being paid or cancelled.
    pub fn is_pending(self) -> bool {
        matches!(self, Self::Created | Self::StockConfirmed)
    }

    /// Whatever the order took has to be given back.
    pub fn is_undone(self) -> bool {
        matches!(self, Self::Cancelled | Self::Refunded)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema, EnumString, IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Reason {
    OutOfStock,
    InsufficientBalance,
    /// Its hold ended before it was paid.
    Expired,
    ByBuyer,
    ByAdmin,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema, EnumString, IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Payment {
    /// Charged to the buyer's balance as soon as the stock is confirmed.
    #[default]
    Balance,
    /// Taken by the shop, which reports it before `pay_by`.
    External,
}

/// Whether stock was looked at before the order was accepted. The deduction decides either way.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, ToSchema, EnumString, IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Precheck {
    Passed,
    Skipped,
}

/// Asks the order service for orders in the order of their ids.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct OrderRange {
    pub after: OrderId,
    pub through: OrderId,
    pub limit: i64,
}

/// What a buyer asks for.
#[derive(Clone, Debug, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Cart {
    #[serde(deserialize_with = "one_to::<MAX_LINES, _, _>")]
    #[schema(min_items = 1, max_items = 100)]
    pub lines: Vec<CartLine>,
    /// The total that the buyer was shown. Any other is refused as `price_changed`.
    pub expected_total: Option<Money>,
    pub metadata: Option<Metadata>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct CartLine {
    pub sku: Sku,
    #[serde(deserialize_with = "between::<1, MAX_LINE_UNITS, _>")]
    #[schema(minimum = 1, maximum = 10_000, example = 1)]
    pub quantity: i64,
}

impl Cart {
    pub fn units(&self) -> i64 {
        self.lines.iter().map(|line| line.quantity).sum()
    }

    /// A SKU may stand on several lines.
    pub fn units_of(&self, sku: &Sku) -> i64 {
        self.lines.iter().filter(|line| line.sku == *sku).map(|line| line.quantity).sum()
    }

    pub fn fingerprint(&self, key: &IdempotencyKey, sale: Option<&SaleId>) -> i64 {
        let mut lines: Vec<_> = self.lines.iter().collect();
        lines.sort_unstable();
        let terms = key
            .fingerprint()
            .text(sale.map_or("", SaleId::as_str))
            .number(self.expected_total.map_or(-1, Money::minor_units))
            .text(&self.metadata.as_ref().map_or_default(Metadata::canonical));
        lines.iter().fold(terms, |sum, line| sum.text(line.sku.as_str()).number(line.quantity)).finish()
    }
}

/// Up to 2 KiB of the shop's own JSON, kept exactly as it was sent.
#[derive(Clone, Debug, Serialize, ToSchema)]
#[schema(value_type = Object)]
pub struct Metadata(Box<RawValue>);

impl Metadata {
    pub fn as_json(&self) -> &str {
        self.0.get()
    }

    /// The same text for the same value, whatever its spacing and the order of its fields.
    fn canonical(&self) -> String {
        canonical(&self.0, CANONICAL_DEPTH)
    }
}

const CANONICAL_DEPTH: usize = 32;

/// Numbers stay as they were written: parsing would round long ones, and make different requests look the same.
fn canonical(value: &RawValue, depth: usize) -> String {
    let (json, inner) = (value.get(), |value| canonical(value, depth - 1));
    if depth == 0 {
        json.to_owned()
    } else if let Ok(fields) = serde_json::from_str::<BTreeMap<String, &RawValue>>(json) {
        let fields: Vec<_> =
            fields.into_iter().map(|(name, value)| format!("{}:{}", Value::from(name), inner(value))).collect();
        format!("{{{}}}", fields.join(","))
    } else if let Ok(elements) = serde_json::from_str::<Vec<&RawValue>>(json) {
        format!("[{}]", elements.into_iter().map(inner).collect::<Vec<_>>().join(","))
    } else {
        serde_json::from_str::<String>(json).map_or_else(|_| json.to_owned(), |text| Value::from(text).to_string())
    }
}

impl PartialEq for Metadata {
    fn eq(&self, other: &Self) -> bool {
        self.as_json() == other.as_json()
    }
}

impl<'de> Deserialize<'de> for Metadata {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        let json = Box::<RawValue>::deserialize(input)?;
        if json.get().len() > MAX_METADATA_BYTES {
            return Err(D::Error::custom(format_args!("must have at most {MAX_METADATA_BYTES} bytes")));
        }
        Ok(Self(json))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const CART: &str = r#"{"lines":[{"sku":"a","quantity":1},{"sku":"b","quantity":2}],"metadata":{"x":1,"y":[2]}}"#;

    fn fingerprint(json: &str, key: &str, sale: Option<&str>) -> i64 {
        let sale = sale.map(|id| id.parse().unwrap());
        serde_json::from_str::<Cart>(json).unwrap().fingerprint(&key.parse().unwrap(), sale.as_ref())
    }

    #[test]
    fn layout_does_not_change_a_fingerprint() {
        let shuffled = r#"{ "metadata": {"y": [ 2 ], "x": 1}, "expected_total": null,
                            "lines": [{"quantity": 2, "sku": "b"}, {"quantity": 1, "sku": "\u0061"}] }"#;
        assert_eq!(fingerprint(shuffled, "k", None), fingerprint(CART, "k", None));
    }

    #[test]
    fn meaning_changes_a_fingerprint() {
        let original = fingerprint(CART, "k", None);
        let with_number = |number| fingerprint(&CART.replace("[2]", number), "k", None);
        assert_ne!(with_number("12345678901234567890123"), with_number("12345678901234567890124"));
        assert_ne!(fingerprint(CART, "other", None), original);
        assert_ne!(fingerprint(CART, "k", Some("drop")), original);
        for (from, to) in [(":2}", ":3}"), ("\"b\"", "\"B\""), ("[2]", "[3]"), ("]}}", "]},\"expected_total\":0}")] {
            assert_ne!(fingerprint(&CART.replace(from, to), "k", None), original, "{to}");
        }
    }

    /// If these change, every stored key is forgotten and a repeated request is charged again.
    #[test]
    fn stored_hashes_never_change() {
        assert_eq!("k".parse::<IdempotencyKey>().unwrap().hash(), -6_259_471_935_552_714_723);
        assert_eq!(fingerprint(CART, "k", Some("drop")), -4_424_288_111_432_698_794);
    }

    #[test]
    fn fuzzed_carts_keep_their_fingerprint_when_spaced_out() {
        sellout_testbed::fuzz_text(
            &[CART, &CART.replace("[2]", r#"{"a":["\u00e9",1.50,{"b":null}],"a":true}"#)],
            |json| {
                if serde_json::from_str::<Cart>(json).is_ok()
                    && json.split('"').skip(1).step_by(2).all(|text| !text.contains(['[', '\\']))
                {
                    assert_eq!(fingerprint(&json.replace('[', "[ "), "k", None), fingerprint(json, "k", None));
                }
            },
        );
    }
}
