//! How Rust values map to the two kinds of value that Sellout stores.

use std::borrow::Cow;
use std::fmt::Display;

use sellout_contract as contract;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{Error, Result};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Value<'a> {
    /// A batch is sent column by column, so even a column of nulls has to know its kind.
    Null(Kind),
    Int(i64),
    Text(Cow<'a, str>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Int,
    Text,
}

pub trait Column {
    fn kind() -> Kind
    where
        Self: Sized;

    fn to_value(&self) -> Value<'_>;

    fn from_value(value: Value<'_>) -> Result<Self>
    where
        Self: Sized;
}

impl<'a> Value<'a> {
    pub(crate) fn kind(&self) -> Kind {
        match self {
            Self::Null(kind) => *kind,
            Self::Int(_) => Kind::Int,
            Self::Text(_) => Kind::Text,
        }
    }

    pub fn int(self) -> Result<i64> {
        match self {
            Self::Int(number) => Ok(number),
            other => Err(unreadable(format_args!("{other:?} is not an integer"))),
        }
    }

    pub fn text(self) -> Result<Cow<'a, str>> {
        match self {
            Self::Text(text) => Ok(text),
            other => Err(unreadable(format_args!("{other:?} is not text"))),
        }
    }

    pub fn parse<T: std::str::FromStr<Err: Display>>(self) -> Result<T> {
        let text = self.text()?;
        text.parse().map_err(|error| unreadable(format_args!("{text:?}: {error}")))
    }
}

fn unreadable(cause: impl Display) -> Error {
    Error::Rejected(format!("a stored value cannot be read: {cause}"))
}

macro_rules! columns {
    ($($type:ty: |$this:ident| $kind:ident($stored:expr), |$value:ident| $from_value:expr;)*) => {$(
        impl Column for $type {
            fn kind() -> Kind {
                Kind::$kind
            }

            fn to_value(&self) -> Value<'_> {
                let $this = self;
                Value::$kind($stored)
            }

            fn from_value($value: Value<'_>) -> Result<Self> {
                $from_value
            }
        }
    )*};
}

columns! {
    i64: |number| Int(*number), |value| value.int();
    bool: |flag| Int((*flag).into()), |value| Ok(value.int()? != 0);
    String: |text| Text(text.into()), |value| Ok(value.text()?.into_owned());
    contract::Money: |money| Int(money.minor_units()),
        |value| Self::new(value.int()?).ok_or_else(|| unreadable("an amount is out of range"));
    contract::Time: |time| Int(time.millis()),
        |value| Self::from_millis(value.int()?).ok_or_else(|| unreadable("a time is out of range"));
    contract::Span: |span| Int(span.0.as_millis() as i64),
        |value| Ok(Self(std::time::Duration::from_millis(value.int()?.unsigned_abs())));
    contract::Metadata: |json| Text(json.as_json().into()),
        |value| serde_json::from_str(&value.text()?).map_err(unreadable);
}

macro_rules! id_columns {
    ($($type:ident),*) => {
        columns! { $(contract::$type: |id| Int(id.serial()), |value| Ok(value.int()?.into());)* }
    };
}

macro_rules! name_columns {
    ($($type:ident),*) => {
        columns! { $(contract::$type: |name| Text(name.as_str().into()), |value| value.parse();)* }
    };
}

/// Stores enums by their names, which `strum` derives.
#[macro_export]
macro_rules! enum_columns {
    ($($type:ty),*) => {$(
        impl $crate::Column for $type {
            fn kind() -> $crate::Kind {
                $crate::Kind::Text
            }

            fn to_value(&self) -> $crate::Value<'_> {
                $crate::Value::Text(<&str>::from(self).into())
            }

            fn from_value(value: $crate::Value<'_>) -> $crate::Result<Self> {
                value.parse()
            }
        }
    )*};
}

id_columns!(ActionId, AdjustmentId, DeadLetterId, LotId, OrderId, ProbeId);
name_columns!(BuyerId, Holder, ItemName, PaymentId, SaleId, Sku);
enum_columns!(contract::Cause, contract::EntryState, contract::EventType, contract::Payment);
enum_columns!(contract::PaymentOutcome, contract::PlaceState, contract::RefundReason);
enum_columns!(contract::Precheck, contract::Reason, contract::Service, contract::Status);

impl<T: Column> Column for Option<T> {
    fn kind() -> Kind {
        T::kind()
    }

    fn to_value(&self) -> Value<'_> {
        self.as_ref().map_or(Value::Null(T::kind()), T::to_value)
    }

    fn from_value(value: Value<'_>) -> Result<Self> {
        if matches!(value, Value::Null(_)) { Ok(None) } else { T::from_value(value).map(Some) }
    }
}

/// A value that is stored as JSON text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Json<T>(pub T);

impl<T: Serialize + DeserializeOwned> Column for Json<T> {
    fn kind() -> Kind {
        Kind::Text
    }

    fn to_value(&self) -> Value<'_> {
        Value::Text(serde_json::to_string(&self.0).expect("stored types have no map keys but text").into())
    }

    fn from_value(value: Value<'_>) -> Result<Self> {
        serde_json::from_str(&value.text()?).map(Self).map_err(unreadable)
    }
}
