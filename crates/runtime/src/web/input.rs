use std::fmt::Display;
use std::str::FromStr;

use axum::body::{Bytes, to_bytes};
use axum::extract::{FromRequest, FromRequestParts, RawPathParams, Request};
use axum::http::request::Parts;
use axum::http::{HeaderMap, Method};
use sellout_contract::limits::{MAX_PAGE_ROWS, between};
use sellout_contract::{Code, IdempotencyKey, Refusal};
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use utoipa::IntoParams;

use super::Problem;

/// Room for the rows of the largest file.
const MAX_CALL_BYTES: usize = 256 << 20;

/// A JSON body.
pub struct Body<T>(pub T);

/// The one parameter in a route's path.
pub struct Named<T>(pub T);

pub struct Query<T>(pub T);

pub struct Key(pub IdempotencyKey);

#[derive(Debug, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Paging {
    #[serde(default = "default_limit", deserialize_with = "between::<1, MAX_PAGE_ROWS, _>")]
    #[param(default = 100, minimum = 1, maximum = 1000)]
    pub limit: i64,
    /// The `next` of the page before.
    after: Option<String>,
}

fn default_limit() -> i64 {
    100
}

impl Paging {
    pub fn after<T: FromStr>(&self) -> Result<Option<T>, Refusal> {
        self.cursor(|cursor| cursor.parse().ok())
    }

    /// Reads what a name's `to_cursor` wrote.
    pub fn after_name<T: FromStr>(&self) -> Result<Option<T>, Refusal> {
        self.cursor(|cursor| String::from_utf8(hex::decode(cursor).ok()?).ok()?.parse().ok())
    }

    fn cursor<T>(&self, read: fn(&str) -> Option<T>) -> Result<Option<T>, Refusal> {
        let read = |cursor| read(cursor).ok_or_else(|| Code::Invalid.because("after: must be the `next` of a page"));
        self.after.as_deref().filter(|cursor| !cursor.is_empty()).map(read).transpose()
    }
}

/// The gateway has already held the body to its route's own limit.
pub async fn whole_body(body: axum::body::Body) -> Result<Bytes, Refusal> {
    let whole = to_bytes(body, MAX_CALL_BYTES).await;
    whole.map_err(|error| Code::Malformed.because(format!("the body could not be read: {error}")))
}

pub fn parse_json<T: DeserializeOwned>(json: &[u8]) -> Result<T, Refusal> {
    // Tracking the path costs time, so only a body that has failed is read again to say why.
    serde_json::from_slice(json).map_err(|first| {
        if let Err(error) = serde_json::from_slice::<IgnoredAny>(json) {
            return Code::Malformed.because(format!("the body is not JSON: {error}"));
        }
        let located = serde_path_to_error::deserialize::<_, T>(&mut serde_json::Deserializer::from_slice(json));
        let code = if str::from_utf8(json).is_ok() { Code::Invalid } else { Code::Malformed };
        code.because(located.err().map_or_else(|| first.to_string(), |error| error.to_string()))
    })
}

impl<S: Sync, T: DeserializeOwned> FromRequest<S> for Body<T> {
    type Rejection = Problem;

    async fn from_request(request: Request, _: &S) -> Result<Self, Problem> {
        Ok(Self(parse_json(&whole_body(request.into_body()).await?)?))
    }
}

impl<S: Send + Sync, T: FromStr<Err: Display>> FromRequestParts<S> for Named<T> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, Problem> {
        // A name that cannot exist is simply not found, unless the caller wants to make it.
        let code = if parts.method == Method::PUT { Code::Invalid } else { Code::NotFound };
        let params =
            RawPathParams::from_request_parts(parts, state).await.map_err(|error| code.because(error.to_string()))?;
        let (name, value) = params.iter().next().expect("the route has a parameter");
        Ok(Self(value.parse().map_err(|error| code.because(format!("{name}: {error}")))?))
    }
}

impl<S: Sync, T: DeserializeOwned> FromRequestParts<S> for Query<T> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Problem> {
        let query = axum::extract::Query::try_from_uri(&parts.uri);
        Ok(Self(query.map_err(|error| Code::Invalid.because(error.body_text()))?.0))
    }
}

impl<S: Sync> FromRequestParts<S> for Key {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Problem> {
        Ok(Self::of(&parts.headers)?)
    }
}

impl Key {
    pub fn of(headers: &HeaderMap) -> Result<Self, Refusal> {
        IdempotencyKey::new(headers.get("idempotency-key").map_or(&[], |value| value.as_bytes())).map(Self)
    }
}

impl IntoParams for Key {
    fn into_params(
        _: impl Fn() -> Option<utoipa::openapi::path::ParameterIn>,
    ) -> Vec<utoipa::openapi::path::Parameter> {
        use utoipa::PartialSchema;
        use utoipa::openapi::{Required, path};

        let description = "Unique to this request, up to 255 bytes. Send the same key again to repeat it safely.";
        let header = path::ParameterBuilder::new().name("Idempotency-Key").parameter_in(path::ParameterIn::Header);
        vec![header.required(Required::True).description(Some(description)).schema(Some(String::schema())).build()]
    }
}
