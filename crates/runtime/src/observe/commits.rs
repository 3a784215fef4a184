//! What is told of each batch, once it is on disk. The business figures all follow from its events.

use std::time::{Duration, SystemTime};

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;
use sellout_contract::{Data, Event, EventType, Payment, Service, Status, Time};
use strum::VariantArray;

use super::{Histograms, Metrics, Span, SpanKind, Tracer, durations};
use crate::Batch;

type Label = [(&'static str, &'static str); 1];

#[derive(Clone)]
pub(super) struct CommitMetrics {
    sizes: Histograms<Label>,
    durations: Histograms<Label>,
    duplicates: Family<Label, Counter>,
    queues: Family<Label, Gauge>,
    /// By [`Status`].
    orders: Vec<Counter>,
    settling: Histogram,
    deducted: Counter,
    deduction_refused: Counter,
}

pub(crate) struct CommitMeter {
    service: Service,
    tracer: Tracer,
    shared: CommitMetrics,
    size: Histogram,
    duration: Histogram,
    duplicates: Counter,
    pub(crate) queue: Gauge,
}

impl CommitMetrics {
    pub(super) fn register(registry: &mut Registry) -> Self {
        let (orders, deductions) = (Family::<Label, Counter>::default(), Family::<Label, Counter>::default());
        let metrics = Self {
            sizes: Family::new_with_constructor(|| Histogram::new(exponential_buckets(1.0, 2.0, 13))),
            durations: Family::new_with_constructor(durations),
            duplicates: Family::default(),
            queues: Family::default(),
            orders: Status::VARIANTS
                .iter()
                .map(|status| orders.get_or_create_owned(&[("status", status.into())]))
                .collect(),
            settling: durations(),
            deducted: deductions.get_or_create_owned(&[("outcome", "deducted")]),
            deduction_refused: deductions.get_or_create_owned(&[("outcome", "refused")]),
        };
        registry.register("batch_commands", "Commands in each batch", metrics.sizes.clone());
        registry.register(
            "commit_duration_seconds",
            "Time from a batch's begin to its commit",
            metrics.durations.clone(),
        );
        registry.register(
            "duplicate_events",
            "Events that were heard again and changed nothing",
            metrics.duplicates.clone(),
        );
        registry.register(
            "write_queue",
            "What waits for the next batch, as `capacity.queue` counts it",
            metrics.queues.clone(),
        );
        registry.register("orders", "Orders that reached each status. Every order counts as CREATED", orders);
        registry.register(
            "order_settle_seconds",
            "Time from an order's receipt until it is paid from the balance",
            metrics.settling.clone(),
        );
        registry.register("stock_deductions", "Ordinary orders that stock has decided", deductions);
        metrics
    }

    fn count(&self, event: &Event, now: Time) {
        match (event.kind, &event.data) {
            (EventType::StockDeducted, _) => _ = self.deducted.inc(),
            (EventType::StockRefused, _) => _ = self.deduction_refused.inc(),
            (EventType::OrderHoldExtended, _) => {}
            (kind, Data::Order(order)) => {
                self.orders[order.status as usize].inc();
                if kind == EventType::OrderCreated && order.status != Status::Created {
                    self.orders[Status::Created as usize].inc();
                }
                if kind == EventType::OrderPaid && order.payment == Payment::Balance {
                    self.settling.observe(now.since(order.created_at).as_secs_f64());
                }
            }
            _ => {}
        }
    }
}

impl CommitMeter {
    pub(crate) fn new(service: Service, metrics: &Metrics, tracer: Tracer) -> Self {
        let (shared, role) = (metrics.commits.clone(), [("role", service.into())]);
        Self {
            service,
            tracer,
            size: shared.sizes.get_or_create_owned(&role),
            duration: shared.durations.get_or_create_owned(&role),
            duplicates: shared.duplicates.get_or_create_owned(&role),
            queue: shared.queues.get_or_create_owned(&role),
            shared,
        }
    }

    pub(crate) fn note(&self, batch: &Batch<'_>, commands: usize, took: Duration) {
        if commands == 0 {
            return;
        }
        self.size.observe(commands as f64);
        self.duration.observe(took.as_secs_f64());
        let now = Time::now();
        batch.news().for_each(|event| self.shared.count(event, now));
        self.duplicates.inc_by(batch.duplicates().len() as u64);
        for (event, cause) in batch.sampled() {
            let (start, name) = (SystemTime::now() - took, format!("store {}", event.kind));
            let span = || Span::since(start, event.trace, cause, SpanKind::Producer, name).about(event);
            self.tracer.record(event.trace, || span().tagged("batch.commands", commands));
        }
        self.log(batch);
    }

    fn log(&self, batch: &Batch<'_>) {
        let role = <&str>::from(self.service);
        for (order_id, event) in batch.news().filter_map(|event| Some((event.order()?, event))) {
            tracing::info!(role, %order_id, trace_id = %event.trace.trace, "{}", event.kind);
        }
        for (id, trace_id) in batch.duplicates() {
            tracing::info!(role, order_id = %id, %trace_id, "ignored a duplicate event");
        }
    }
}
