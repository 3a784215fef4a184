//! Metrics that are read when they are scraped. One that cannot be had is left out, and so is never stale.

use std::sync::atomic::AtomicU64;
use std::time::Duration;

use futures_util::future::join_all;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::registry::Registry;
use sellout_contract::{OrdersWaiting, Service, ServiceStats, Time};
use sellout_runtime::{BreakerState, Controls, Peer};
use serde::de::DeserializeOwned;
use tokio::runtime::Handle;
use tokio::time::timeout;

const READ_WITHIN: Duration = Duration::from_secs(2);

type Labels = Vec<(&'static str, String)>;

#[derive(Default)]
pub struct Readings(pub Registry);

impl Readings {
    /// `services` are those of `roles` that have a database.
    pub async fn take(roles: &[&'static str], services: &[(Service, Peer)], controls: &Controls) -> Self {
        let mut readings = Self::default();
        let order = services.iter().find(|(service, _)| *service == Service::Order);
        let (stats, waiting) = tokio::join!(
            join_all(services.iter().map(async |(service, peer)| (*service, ask(peer, "/internal/stats").await))),
            async { ask(&order?.1, "/internal/waiting").await }
        );
        readings.of_services(&stats);
        readings.of_orders(&waiting.unwrap_or(Vec::new()));
        readings.of_controls(controls);
        readings.of_process();
        readings.of_runtime();
        let version = ("version", env!("CARGO_PKG_VERSION").to_owned());
        let running = roles.iter().map(|role| ([label("role", role), vec![version.clone()]].concat(), 1.0));
        readings.gauges("sellout_role_info", "The roles that this process runs", running);
        readings
    }

    fn of_services(&mut self, all: &[(Service, Option<ServiceStats>)]) {
        let each = |figure: fn(&ServiceStats) -> f64| {
            all.iter().filter_map(move |(service, stats)| Some((label("role", service), figure(stats.as_ref()?))))
        };
        let is_up = all.iter().map(|(service, stats)| (label("role", service), stats.is_some().into()));
        self.gauges("sellout_database_up", "Whether the role can read its database", is_up);
        let pending = each(|stats| stats.backlog.outbox_pending() as f64);
        self.gauges("sellout_outbox_pending", "Events that wait in the outbox", pending);
        self.gauges(
            "sellout_outbox_age_seconds",
            "The age of the oldest of them",
            each(|stats| age(stats.backlog.oldest())),
        );
        self.gauges("sellout_dead_letters", "Events that are parked", each(|stats| stats.dead_letters as f64));
    }

    fn of_orders(&mut self, all: &[OrdersWaiting]) {
        let each = |figure: fn(&OrdersWaiting) -> f64| {
            all.iter().map(move |orders| (label("receiver", orders.receiver), figure(orders)))
        };
        self.gauges(
            "sellout_orders_waiting",
            "Orders that wait for a service's answer",
            each(|orders| orders.count as f64),
        );
        self.gauges(
            "sellout_orders_waiting_age_seconds",
            "The age of the oldest of them",
            each(|orders| age(orders.since)),
        );
    }

    fn of_controls(&mut self, controls: &Controls) {
        let report = controls.report();
        let open = report
            .breakers
            .iter()
            .map(|(name, state)| (label("breaker", name), matches!(state, BreakerState::Open).into()));
        self.gauges("sellout_breaker_open", "Whether the breaker is open", open);
        let hits = report.rules.iter().map(|(name, rule)| (label("rule", name), rule.hits as f64));
        self.counters("sellout_limit_hits", "What each limit has refused, skipped or delayed", hits);
        let left_out = alone(Some(crate::logs::lines_left_out()));
        self.counters("sellout_log_lines_left_out", "Log lines that came too fast to be written", left_out);
        self.counters(
            "sellout_spans_dropped",
            "Spans that no collector took",
            alone(Some(crate::traces::spans_dropped())),
        );
    }

    fn of_process(&mut self) {
        let process = metrics_process::collector::collect();
        self.counters(
            "process_cpu_seconds",
            "User and system time",
            process.cpu_seconds_total.map(|used| (Vec::new(), used)),
        );
        self.gauges("process_resident_memory_bytes", "Resident memory", alone(process.resident_memory_bytes));
        self.gauges("process_open_fds", "Open files and connections", alone(process.open_fds));
        self.gauges("process_max_fds", "The limit on them", alone(process.max_fds));
        self.gauges("process_threads", "Threads", alone(process.threads));
        self.gauges("process_start_time_seconds", "When the process started", alone(process.start_time_seconds));
    }

    fn of_runtime(&mut self) {
        let (tokio, count) = (Handle::current().metrics(), |count: usize| alone(Some(count as u64)));
        let busy: Duration = (0..tokio.num_workers()).map(|worker| tokio.worker_total_busy_duration(worker)).sum();
        self.gauges("tokio_workers", "Threads that run tasks", count(tokio.num_workers()));
        self.gauges("tokio_alive_tasks", "Tasks, which are mostly connections", count(tokio.num_alive_tasks()));
        self.gauges("tokio_global_queue_depth", "Tasks that wait for any worker", count(tokio.global_queue_depth()));
        self.counters("tokio_busy_seconds", "Time that the workers spent on tasks", [(Vec::new(), busy.as_secs_f64())]);
    }

    fn gauges(&mut self, name: &str, help: &str, series: impl IntoIterator<Item = (Labels, f64)>) {
        let family = Family::<Labels, Gauge<f64, AtomicU64>>::default();
        series.into_iter().for_each(|(labels, value)| _ = family.get_or_create(&labels).set(value));
        self.0.register(name, help, family);
    }

    fn counters(&mut self, name: &str, help: &str, series: impl IntoIterator<Item = (Labels, f64)>) {
        let family = Family::<Labels, Counter<f64, AtomicU64>>::default();
        series.into_iter().for_each(|(labels, value)| _ = family.get_or_create(&labels).inc_by(value));
        self.0.register(name, help, family);
    }
}

async fn ask<T: DeserializeOwned>(service: &Peer, path: &str) -> Option<T> {
    timeout(READ_WITHIN, service.get(path)).await.ok()?.ok()
}

fn label(name: &'static str, value: impl ToString) -> Labels {
    vec![(name, value.to_string())]
}

fn alone(value: Option<u64>) -> Option<(Labels, f64)> {
    value.map(|value| (Vec::new(), value as f64))
}

fn age(since: Option<Time>) -> f64 {
    since.map_or(0.0, |since| Time::now().since(since).as_secs_f64())
}
