//! Each sale's orders, refusals and latency, second by second, for the console's charts.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::{Duration, Instant};

use arc_swap::ArcSwap;
use axum::http::StatusCode;
use parking_lot::Mutex;
use sellout_contract::{CheckIn, SaleId, Time, Traffic};
use serde::Serialize;
use utoipa::ToSchema;

const SECONDS_KEPT: usize = 120;
/// Four for each doubling, from a microsecond to a minute.
const BUCKETS: usize = 104;

pub(crate) struct Pulse {
    counters: ArcSwap<HashMap<SaleId, Arc<Counters>, foldhash::fast::FixedState>>,
    counted_since: Mutex<Instant>,
    history: Mutex<VecDeque<(Time, BTreeMap<SaleId, Sample>)>>,
}

struct Counters {
    orders: AtomicU32,
    refusals: AtomicU32,
    latencies: [AtomicU32; BUCKETS],
}

#[derive(Clone, Copy, Serialize, ToSchema)]
pub(crate) struct Sample {
    at: Time,
    /// New orders a second.
    orders: f64,
    refusals: f64,
    #[schema(required)]
    p50_ms: Option<f64>,
    #[schema(required)]
    p99_ms: Option<f64>,
}

impl Pulse {
    pub(crate) fn new() -> Self {
        Self { counters: ArcSwap::default(), counted_since: Instant::now().into(), history: Mutex::default() }
    }

    pub(crate) fn count(&self, sale: &SaleId, status: StatusCode, took: Duration) {
        match self.counters.load().get(sale) {
            Some(counters) => counters.count(status, took),
            // Only these show that the sale exists, so made-up names take no memory.
            None if [StatusCode::CREATED, StatusCode::CONFLICT].contains(&status) => {
                self.change(|all| _ = all.entry(sale.clone()).or_insert_with(Counters::new));
                self.counters.load().get(sale).inspect(|counters| counters.count(status, took));
            }
            None => {}
        }
    }

    /// What this gateway has seen since the last call.
    pub(crate) fn take(&self) -> BTreeMap<SaleId, Traffic> {
        let seconds = std::mem::replace(&mut *self.counted_since.lock(), Instant::now()).elapsed().as_secs_f64();
        let mut seen: BTreeMap<_, _> =
            self.counters.load().iter().map(|(sale, counters)| (sale.clone(), counters.take(seconds))).collect();
        seen.retain(|_, traffic| !traffic.latencies.is_empty());
        seen
    }

    /// Adds one second of all gateways to the history, and forgets the sales that have left it.
    pub(crate) fn remember(&self, gateways: &[CheckIn]) {
        let (mut sums, at) = (BTreeMap::<_, Traffic>::new(), Time::now());
        for (sale, traffic) in gateways.iter().flat_map(|gateway| &gateway.sales) {
            let sum = sums.entry(sale.clone()).or_default();
            (sum.orders, sum.refusals) = (sum.orders + traffic.orders, sum.refusals + traffic.refusals);
            traffic.latencies.iter().for_each(|(within, rate)| *sum.latencies.entry(*within).or_default() += rate);
        }
        let mut history = self.history.lock();
        history.push_front((at, sums.into_iter().map(|(sale, sum)| (sale, Sample::of(at, &sum))).collect()));
        for sale in history.get(SECONDS_KEPT).iter().flat_map(|(_, oldest)| oldest.keys()) {
            if history.range(..SECONDS_KEPT).all(|(_, sales)| !sales.contains_key(sale)) {
                self.change(|all| _ = all.remove(sale));
            }
        }
        history.truncate(SECONDS_KEPT);
    }

    pub(crate) fn of(&self, sale: &SaleId) -> Vec<Sample> {
        let sample = |(at, sales): &(Time, BTreeMap<_, Sample>)| {
            sales.get(sale).copied().unwrap_or_else(|| Sample::of(*at, &Traffic::default()))
        };
        self.history.lock().iter().rev().map(sample).collect()
    }

    fn change(&self, change: impl Fn(&mut HashMap<SaleId, Arc<Counters>, foldhash::fast::FixedState>)) {
        crate::change_copy(&self.counters, change);
    }
}

impl Counters {
    fn new() -> Arc<Self> {
        Arc::new(Self { orders: 0.into(), refusals: 0.into(), latencies: std::array::from_fn(|_| 0.into()) })
    }

    fn count(&self, status: StatusCode, took: Duration) {
        if status != StatusCode::OK {
            (if status.is_success() { &self.orders } else { &self.refusals }).fetch_add(1, Ordering::Relaxed);
        }
        let bucket = ((took.as_secs_f32() * 1e6).log2() * 4.0).ceil() as usize;
        self.latencies[bucket.min(BUCKETS - 1)].fetch_add(1, Ordering::Relaxed);
    }

    fn take(&self, seconds: f64) -> Traffic {
        let rate = |count: &AtomicU32| f64::from(count.swap(0, Ordering::Relaxed)) / seconds;
        let mut latencies = BTreeMap::new();
        for (bucket, rate) in self.latencies.iter().map(rate).enumerate().filter(|(_, rate)| *rate > 0.0) {
            *latencies.entry((bucket as f64 / 4.0).exp2() as u64).or_default() += rate;
        }
        Traffic { orders: rate(&self.orders), refusals: rate(&self.refusals), latencies }
    }
}

impl Sample {
    fn of(at: Time, traffic: &Traffic) -> Self {
        let [p50_ms, p99_ms] = [0.5, 0.99].map(|share| {
            let mut left = share * traffic.latencies.values().sum::<f64>();
            let is_reached = |(_, rate): &(&u64, &f64)| {
                left -= **rate;
                left <= 0.0
            };
            traffic.latencies.iter().find(is_reached).map(|(micros, _)| *micros as f64 / 1000.0)
        });
        Self { at, orders: traffic.orders, refusals: traffic.refusals, p50_ms, p99_ms }
    }
}
