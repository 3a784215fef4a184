use axum::Json;
use axum::http::header::{CONTENT_TYPE, RETRY_AFTER, WWW_AUTHENTICATE};
use axum::http::{HeaderName, HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};
use sellout_contract::{Code, Refusal, TraceId};
use sellout_db::Error;
use serde::Serialize;
use utoipa::ToSchema;

use crate::observe::current_trace;

/// Carries a refusal's code to the gateway, which counts it without reading the body.
pub const PROBLEM_CODE: HeaderName = HeaderName::from_static("sellout-problem");
pub const REPLAYED: HeaderName = HeaderName::from_static("idempotent-replayed");

/// A refusal on its way out as `application/problem+json`.
#[derive(Clone, Debug)]
pub struct Problem(pub Refusal);

#[derive(Serialize, ToSchema)]
#[schema(as = Problem)]
pub struct ProblemDetails<'a> {
    title: &'a str,
    status: u16,
    code: Code,
    /// Names the cause, for people. Its wording may change.
    detail: &'a str,
    /// Finds the request in the logs, and among the traces if it was sampled.
    #[schema(value_type = String)]
    #[serde(skip_serializing_if = "Option::is_none")]
    trace_id: Option<TraceId>,
}

impl From<Refusal> for Problem {
    fn from(refusal: Refusal) -> Self {
        Self(refusal)
    }
}

impl From<Error> for Problem {
    fn from(error: Error) -> Self {
        Self(Code::Unavailable.because(match error {
            Error::CommitUnknown(cause) => format!("the write may not have been saved ({cause}); repeat the request"),
            other => format!("the database cannot be used: {other}"),
        }))
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        let (&Refusal { code, retry_after, .. }, trace_id) = (&self.0, current_trace().map(|current| current.trace));
        let status = StatusCode::from_u16(code.http_status()).expect("every code has a valid status");
        let title = status.canonical_reason().unwrap_or_default();
        let mut response =
            Json(ProblemDetails { title, status: status.as_u16(), code, detail: &self.0.detail, trace_id })
                .into_response();
        *response.status_mut() = status;
        let headers = response.headers_mut();
        headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/problem+json"));
        headers.insert(PROBLEM_CODE, HeaderValue::from_static(code.into()));
        if let Some(seconds) = retry_after {
            headers.insert(RETRY_AFTER, seconds.into());
        }
        if code == Code::Unauthenticated {
            headers.insert(WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
        }
        if status.is_server_error() {
            // For the log.
            response.extensions_mut().insert(self.0);
        }
        response
    }
}

/// The answer to a request that has an idempotency key.
#[derive(Clone, Debug, PartialEq)]
pub struct Idempotent<T> {
    pub value: T,
    pub replayed: bool,
}

impl<T: Serialize> IntoResponse for Idempotent<T> {
    fn into_response(self) -> Response {
        let mut response = Json(self.value).into_response();
        if self.replayed {
            response.headers_mut().insert(REPLAYED, HeaderValue::from_static("true"));
        } else {
            *response.status_mut() = StatusCode::CREATED;
        }
        response
    }
}
