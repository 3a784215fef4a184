//! Exports spans through OpenTelemetry's batch processor, whose queue is bounded and drops what does not fit.

mod client;
mod zipkin;

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use axum::http::Uri;
use opentelemetry::trace::{self, SpanContext, SpanId, Status, TraceFlags, TraceId, TraceState};
use opentelemetry::{InstrumentationScope, KeyValue};
use opentelemetry_otlp::{Protocol, WithExportConfig, WithHttpConfig};
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::trace::{BatchConfigBuilder, BatchSpanProcessor, SpanData, SpanExporter, SpanProcessor};
use sellout_runtime::observe::{Span, SpanKind, Tracer};

use self::client::CollectorClient;
use self::zipkin::Zipkin;

/// For each role and collector. A span that waits takes about 1 KiB.
const SPANS_WAITING: usize = 4096;
const EXPORT_EVERY: Duration = Duration::from_millis(500);
const FLUSH_WITHIN: Duration = Duration::from_secs(2);

/// Full endpoint URLs.
pub struct Collectors {
    pub zipkin: Option<Uri>,
    pub otlp: Option<Uri>,
}

pub struct Exporters {
    zipkin: Option<CollectorClient>,
    otlp: Option<CollectorClient>,
    processors: Vec<Arc<BatchSpanProcessor>>,
}

impl Exporters {
    pub fn new(Collectors { zipkin, otlp }: Collectors) -> Result<Self> {
        let client = |setting, url: Option<Uri>| {
            url.map(|url| CollectorClient::new(setting, url))
                .transpose()
                .with_context(|| format!("`{setting}` cannot be used"))
        };
        Ok(Self {
            zipkin: client("tracing.zipkin_url", zipkin)?,
            otlp: client("tracing.otlp_url", otlp)?,
            processors: Vec::new(),
        })
    }

    /// Each role is a service of its own, in one process too.
    pub fn tracer_for(&mut self, role: &str) -> Result<Tracer> {
        let (service, mut own) = (format!("sellout-{role}"), Vec::new());
        if let Some(client) = self.zipkin.clone() {
            own.push(processor(Zipkin { client, service: service.clone() }, &service));
        }
        if let Some(client) = self.otlp.clone() {
            let exporter = opentelemetry_otlp::SpanExporter::builder().with_http().with_protocol(Protocol::HttpBinary);
            own.push(processor(
                exporter.with_endpoint(client.url.to_string()).with_http_client(client).build()?,
                &service,
            ));
        }
        if own.is_empty() {
            return Ok(Tracer::default());
        }
        self.processors.extend(own.iter().cloned());
        Ok(Tracer::new(move |span| {
            let spans = std::iter::repeat_n(span_data(span), own.len());
            own.iter().zip(spans).for_each(|(processor, span)| processor.on_end(span));
        }))
    }

    /// Sends the spans that wait, if the collectors take them quickly.
    pub async fn finish(self) {
        let flush = |processor: Arc<BatchSpanProcessor>| {
            tokio::task::spawn_blocking(move || processor.shutdown_with_timeout(FLUSH_WITHIN))
        };
        futures_util::future::join_all(self.processors.into_iter().map(flush)).await;
    }
}

fn processor(exporter: impl SpanExporter + 'static, service: &str) -> Arc<BatchSpanProcessor> {
    let batches = BatchConfigBuilder::default().with_max_queue_size(SPANS_WAITING).with_scheduled_delay(EXPORT_EVERY);
    let mut processor = BatchSpanProcessor::builder(exporter).with_batch_config(batches.build()).build();
    processor.set_resource(&Resource::builder().with_service_name(service.to_owned()).build());
    Arc::new(processor)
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
