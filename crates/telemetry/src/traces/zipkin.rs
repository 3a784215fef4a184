//! Zipkin's v2 JSON. Its server takes no OTLP, and OpenTelemetry's own exporter for it is deprecated.

use std::time::{Duration, SystemTime};

use axum::http::Request;
use axum::http::header::CONTENT_TYPE;
use opentelemetry::trace::{SpanId, SpanKind, Status};
use opentelemetry_http::{HttpClient, HttpError};
use opentelemetry_sdk::error::{OTelSdkError, OTelSdkResult};
use opentelemetry_sdk::trace::{SpanData, SpanExporter};
use serde::Serialize;

use super::client::CollectorClient;

#[derive(Debug)]
pub(super) struct Zipkin {
    pub(super) client: CollectorClient,
    pub(super) service: String,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct ZipkinSpan<'a> {
    trace_id: String,
    id: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    parent_id: Option<String>,
    name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    kind: Option<&'static str>,
    /// Both in microseconds.
    timestamp: u128,
    duration: u128,
    local_endpoint: Endpoint<'a>,
    tags: std::collections::BTreeMap<String, String>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Endpoint<'a> {
    service_name: &'a str,
}

impl SpanExporter for Zipkin {
    async fn export(&self, spans: Vec<SpanData>) -> OTelSdkResult {
        self.send(spans).await.map_err(|error| OTelSdkError::InternalFailure(error.to_string()))
    }
}

impl Zipkin {
    async fn send(&self, spans: Vec<SpanData>) -> Result<(), HttpError> {
        let body = serde_json::to_vec(&spans.into_iter().map(|span| self.translate(span)).collect::<Vec<_>>())?;
        let request = Request::post(&self.client.url).header(CONTENT_TYPE, "application/json").body(body.into())?;
        let status = self.client.send_bytes(request).await?.status();
        if status.is_success() { Ok(()) } else { Err(status.to_string().into()) }
    }

    fn translate(&self, span: SpanData) -> ZipkinSpan<'_> {
        let micros = |end: SystemTime, start| end.duration_since(start).unwrap_or(Duration::ZERO).as_micros();
        let tags = span.attributes.iter().map(|tag| (tag.key.to_string(), tag.value.to_string()));
        let error = if let Status::Error { description } = span.status { Some(description.into()) } else { None };
        ZipkinSpan {
            trace_id: span.span_context.trace_id().to_string(),
            id: span.span_context.span_id().to_string(),
            parent_id: (span.parent_span_id != SpanId::INVALID).then(|| span.parent_span_id.to_string()),
            name: span.name.to_lowercase(),
            kind: match span.span_kind {
                SpanKind::Server => Some("SERVER"),
                SpanKind::Client => Some("CLIENT"),
                SpanKind::Producer => Some("PRODUCER"),
                SpanKind::Consumer => Some("CONSUMER"),
                SpanKind::Internal => None,
            },
            timestamp: micros(span.start_time, SystemTime::UNIX_EPOCH),
            duration: micros(span.end_time, span.start_time).max(1),
            local_endpoint: Endpoint { service_name: &self.service },
            tags: tags.chain(error.map(|error| ("error".to_owned(), error))).collect(),
        }
    }
}
