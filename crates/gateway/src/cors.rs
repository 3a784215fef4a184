//! Lets the pages of listed origins call the API. Tokens travel in a header, so cookies are never allowed.

use axum::http::header::*;
use axum::http::{Method, StatusCode};
use axum::response::{IntoResponse, Response};

pub(crate) struct Verdict {
    is_configured: bool,
    allowed_origin: Option<HeaderValue>,
    is_preflight: bool,
}

impl Verdict {
    pub(crate) fn of(method: &Method, headers: &HeaderMap, origins: &[String]) -> Self {
        let is_listed = |origin: &&HeaderValue| origins.iter().any(|listed| listed == "*" || *origin == listed);
        let allowed_origin = if origins.is_empty() { None } else { headers.get(ORIGIN).filter(is_listed).cloned() };
        let is_preflight = method == Method::OPTIONS && headers.contains_key(ACCESS_CONTROL_REQUEST_METHOD);
        Self { is_configured: !origins.is_empty(), allowed_origin, is_preflight }
    }

    /// The whole answer, if the browser is only asking.
    pub(crate) fn preflight(&self) -> Option<Response> {
        let allowed = [
            (ACCESS_CONTROL_ALLOW_METHODS, "GET, POST, PUT, DELETE"),
            (ACCESS_CONTROL_ALLOW_HEADERS, "authorization, content-type, idempotency-key, traceparent, tracestate"),
            (ACCESS_CONTROL_MAX_AGE, "600"),
        ];
        (self.is_preflight && self.allowed_origin.is_some()).then(|| (StatusCode::NO_CONTENT, allowed).into_response())
    }

    pub(crate) fn mark(self, headers: &mut HeaderMap) {
        if self.is_configured {
            headers.append(VARY, HeaderValue::from_static("origin"));
        }
        if let Some(origin) = self.allowed_origin {
            headers.insert(ACCESS_CONTROL_ALLOW_ORIGIN, origin);
            headers.insert(
                ACCESS_CONTROL_EXPOSE_HEADERS,
                HeaderValue::from_static("idempotent-replayed, retry-after, trace-id"),
            );
        }
    }
}
