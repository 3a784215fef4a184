//! The kinds of value that settings have, each checked as it is read.

use std::fmt::Display;
use std::net::IpAddr;
use std::str::FromStr;
use std::time::Duration;

use axum::http::Uri;
use ipnet::IpNet;
use sellout_contract::Span;
use serde::de::Error as _;
use serde::{Deserialize, Deserializer};

/// A value that is read from its text.
#[derive(Clone, Debug)]
pub(crate) struct Parsed<T>(pub(crate) T);

/// An array in a file, and comma-separated text in the environment.
#[derive(Clone, Debug)]
pub(crate) struct List<T>(pub(crate) Vec<T>);

#[derive(Clone, Copy, Debug)]
pub(crate) struct Currency(pub(crate) iso_currency::Currency);

/// A network, or one address.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Network(pub(crate) IpNet);

/// An `http` or `https` URL.
#[derive(Clone, Debug)]
pub(crate) struct WebUrl(pub(crate) Uri);

/// As a browser writes it in an `Origin` header, or `*`.
#[derive(Clone, Debug)]
pub(crate) struct Origin(pub(crate) String);

/// An `http` or `https` URL that paths are appended to.
#[derive(Clone, Debug)]
pub(crate) struct BaseUrl(pub(crate) Uri);

/// A URL with `{trace_id}` in it.
#[derive(Clone, Debug)]
pub(crate) struct TraceLink;

/// A duration that is more than zero.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "Span")]
pub(crate) struct Timeout(pub(crate) Duration);

/// More than 0, and at most 1.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "f64")]
pub(crate) struct Share(pub(crate) f64);

/// From 0 to 1.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "f64")]
pub(crate) struct Chance(pub(crate) f64);

impl<'de, T: FromStr<Err: Display>> Deserialize<'de> for Parsed<T> {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        String::deserialize(input)?.parse().map(Self).map_err(D::Error::custom)
    }
}

impl<'de, T: FromStr<Err: Display>> Deserialize<'de> for List<T> {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        #[serde(untagged, expecting = "expected a list of strings")]
        enum Written {
            Array(Vec<String>),
            Text(String),
        }

        let items = match Written::deserialize(input)? {
            Written::Array(items) => items,
            Written::Text(text) => text.split(',').map(str::to_owned).collect(),
        };
        let items = items.iter().map(|item| item.trim()).filter(|item| !item.is_empty());
        items.map(str::parse).collect::<Result<_, _>>().map(Self).map_err(D::Error::custom)
    }
}

impl FromStr for Currency {
    type Err = String;

    fn from_str(code: &str) -> Result<Self, String> {
        let currency = iso_currency::Currency::from_code(&code.to_uppercase());
        currency.map(Self).ok_or_else(|| format!("{code:?} is not an ISO 4217 code such as USD"))
    }
}

impl FromStr for Network {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let network = text.parse().or_else(|_| text.parse::<IpAddr>().map(IpNet::from));
        network.map(Self).map_err(|_| format!("{text:?} is neither an address nor a network such as 10.0.0.0/8"))
    }
}

impl FromStr for WebUrl {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let is_plain = |url: &Uri| url.authority().is_some_and(|host| !host.as_str().contains('@'));
        let url =
            text.parse().ok().filter(|url: &Uri| matches!(url.scheme_str(), Some("http" | "https")) && is_plain(url));
        url.map(Self).ok_or_else(|| "must be a URL that starts with http:// or https://, and has no login".to_owned())
    }
}

impl FromStr for BaseUrl {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let WebUrl(url) = text.parse()?;
        if url.query().is_some() { Err("must not have a query".to_owned()) } else { Ok(Self(url)) }
    }
}

impl FromStr for TraceLink {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (before, after) = text.split_once("{trace_id}").ok_or("must have {trace_id} in it")?;
        format!("{before}0{after}").parse().map(|_: WebUrl| Self)
    }
}

impl FromStr for Origin {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if text == "*" {
            return Ok(Self(text.to_owned()));
        }
        let BaseUrl(url) = text.parse()?;
        if url.path() != "/" || text.contains('*') {
            return Err(format!("{text:?} has a path or a wildcard, and an origin has neither"));
        }
        let usual_port = if url.scheme_str() == Some("https") { ":443" } else { ":80" };
        Ok(Self(text.trim_end_matches('/').trim_end_matches(usual_port).to_ascii_lowercase()))
    }
}

impl TryFrom<f64> for Share {
    type Error = &'static str;

    fn try_from(share: f64) -> Result<Self, Self::Error> {
        if share > 0.0 && share <= 1.0 { Ok(Self(share)) } else { Err("must be more than 0 and at most 1") }
    }
}

impl TryFrom<f64> for Chance {
    type Error = &'static str;

    fn try_from(chance: f64) -> Result<Self, Self::Error> {
        if (0.0..=1.0).contains(&chance) { Ok(Self(chance)) } else { Err("must be from 0 to 1") }
    }
}

impl TryFrom<Span> for Timeout {
    type Error = &'static str;

    fn try_from(Span(duration): Span) -> Result<Self, Self::Error> {
        if duration.is_zero() { Err("must be more than zero") } else { Ok(Self(duration)) }
    }
}

/// For `deserialize_with`. The library would round 0.4 to 0, and so turn a limit off.
pub(crate) fn whole<'de, T: FromStr, D: Deserializer<'de>>(input: D) -> Result<T, D::Error> {
    String::deserialize(input)?.parse().map_err(|_| D::Error::custom("must be a whole number in its range"))
}
