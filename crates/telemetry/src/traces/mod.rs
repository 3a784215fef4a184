//! Exports spans through OpenTelemetry's SDK.

mod client;
mod lane;
mod zipkin;

use std::sync::Arc;

use anyhow::{Context, Result};
use axum::http::Uri;
use opentelemetry::trace::{self, SpanContext, SpanId, Status, TraceFlags, TraceId, TraceState};
use opentelemetry::{InstrumentationScope, KeyValue};
use opentelemetry_otlp::{Protocol, WithExportConfig, WithHttpConfig};
use opentelemetry_sdk::trace::SpanData;
use sellout_runtime::observe::{Span, SpanKind, Tracer};

use self::client::CollectorClient;
use self::lane::Lane;
pub(crate) use self::lane::spans_dropped;
use self::zipkin::Zipkin;

pub struct Exporters {
    zipkin: Option<CollectorClient>,
    otlp: Option<CollectorClient>,
    lanes: Vec<Arc<Lane>>,
}

impl Exporters {
    /// Takes the full URLs of the endpoints.
    pub fn new(zipkin: Option<Uri>, otlp: Option<Uri>) -> Result<Self> {
        let client = |setting, url: Option<Uri>| {
            url.map(|url| CollectorClient::new(setting, url))
                .transpose()
                .with_context(|| format!("`{setting}` cannot be used"))
        };
        Ok(Self {
            zipkin: client("tracing.zipkin_url", zipkin)?,
            otlp: client("tracing.otlp_url", otlp)?,
            lanes: Vec::new(),
        })
    }

    /// Each role is a service of its own, in one process too.
    pub fn tracer_for(&mut self, role: &str) -> Result<Tracer> {
        let (service, mut own) = (format!("sellout-{role}"), Vec::new());
        if let Some(client) = self.zipkin.clone() {
            own.push(Lane::open(Zipkin { client, service: service.clone() }, &service));
        }
        if let Some(client) = self.otlp.clone() {
            let exporter = opentelemetry_otlp::SpanExporter::builder().with_http().with_protocol(Protocol::HttpBinary);
            own.push(Lane::open(
                exporter.with_endpoint(client.url.to_string()).with_http_client(client).build()?,
                &service,
            ));
        }
        if own.is_empty() {
            return Ok(Tracer::default());
        }
        self.lanes.extend(own.iter().cloned());
        Ok(Tracer::new(move |span| {
            let spans = std::iter::repeat_n(span_data(span), own.len());
            own.iter().zip(spans).for_each(|(lane, span)| lane.offer(span));
        }))
    }

    /// Sends the spans that wait, if the collectors take them quickly.
    pub async fn finish(self) {
        let flush = |lane: Arc<Lane>| tokio::task::spawn_blocking(move || lane.flush());
        futures_util::future::join_all(self.lanes.into_iter().map(flush)).await;
    }
}

fn span_data(Span { context, parent, name, kind, start, end, tags, error }: Span) -> SpanData {
    let (trace, span) = (TraceId::from_bytes(context.trace.0), SpanId::from_bytes(context.span));
    SpanData {
        span_context: SpanContext::new(trace, span, TraceFlags::SAMPLED, false, TraceState::NONE),
        parent_span_id: parent.map_or(SpanId::INVALID, |parent| SpanId::from_bytes(parent.span)),
        parent_span_is_remote: parent.is_some() && matches!(kind, SpanKind::Server | SpanKind::Consumer),
        span_kind: match kind {
            SpanKind::Server => trace::SpanKind::Server,
            SpanKind::Client => trace::SpanKind::Client,
            SpanKind::Producer => trace::SpanKind::Producer,
            SpanKind::Consumer => trace::SpanKind::Consumer,
            SpanKind::Internal => trace::SpanKind::Internal,
        },
        name: name.into(),
        start_time: start,
        end_time: end.max(start),
        attributes: tags.into_iter().map(|(name, value)| KeyValue::new(name, value)).collect(),
        dropped_attributes_count: 0,
        events: Default::default(),
        links: Default::default(),
        status: error.map_or(Status::Unset, Status::error),
        instrumentation_scope: InstrumentationScope::builder("sellout").build(),
    }
}
