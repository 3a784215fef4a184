//! One role's spans on their way to one collector. What does not fit or does not arrive is dropped, and counted.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};
use std::time::Duration;

use opentelemetry_sdk::Resource;
use opentelemetry_sdk::error::OTelSdkResult;
use opentelemetry_sdk::trace::{BatchConfigBuilder, BatchSpanProcessor, SpanData, SpanExporter, SpanProcessor};

/// Each takes about 1 KiB.
const SPANS_WAITING: usize = 4096;
const EXPORT_EVERY: Duration = Duration::from_millis(500);
const FLUSH_WITHIN: Duration = Duration::from_secs(2);

static DROPPED: AtomicU64 = AtomicU64::new(0);

pub(crate) fn spans_dropped() -> u64 {
    DROPPED.load(Ordering::Relaxed)
}

pub(super) struct Lane {
    processor: BatchSpanProcessor,
    /// The processor would drop the excess too, but tells nobody.
    waiting: Arc<AtomicUsize>,
}

#[derive(Debug)]
struct Counted<E> {
    exporter: E,
    waiting: Arc<AtomicUsize>,
}

impl Lane {
    pub(super) fn open(exporter: impl SpanExporter + 'static, service: &str) -> Arc<Self> {
        let batches =
            BatchConfigBuilder::default().with_max_queue_size(SPANS_WAITING).with_scheduled_delay(EXPORT_EVERY);
        let waiting = Arc::<AtomicUsize>::default();
        let exporter = Counted { exporter, waiting: waiting.clone() };
        let mut processor = BatchSpanProcessor::builder(exporter).with_batch_config(batches.build()).build();
        processor.set_resource(&Resource::builder().with_service_name(service.to_owned()).build());
        Arc::new(Self { processor, waiting })
    }

    pub(super) fn offer(&self, span: SpanData) {
        let one_more = |waiting| (waiting < SPANS_WAITING).then_some(waiting + 1);
        match self.waiting.try_update(Ordering::Relaxed, Ordering::Relaxed, one_more) {
            Ok(_) => self.processor.on_end(span),
            Err(_) => _ = DROPPED.fetch_add(1, Ordering::Relaxed),
        }
    }

    pub(super) fn flush(&self) {
        self.processor.shutdown_with_timeout(FLUSH_WITHIN).ok();
    }
}

impl<E: SpanExporter> SpanExporter for Counted<E> {
    async fn export(&self, spans: Vec<SpanData>) -> OTelSdkResult {
        let count = spans.len();
        self.waiting.fetch_sub(count, Ordering::Relaxed);
        self.exporter.export(spans).await.inspect_err(|_| _ = DROPPED.fetch_add(count as u64, Ordering::Relaxed))
    }

    fn set_resource(&mut self, resource: &Resource) {
        self.exporter.set_resource(resource);
    }
}
