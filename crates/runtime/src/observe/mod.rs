//! What a running role tells of itself: metrics, spans and log lines. Where they go is the binary's choice.

mod commits;
mod requests;
mod trace;

use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::histogram::Histogram;
use prometheus_client::registry::Registry;

pub(crate) use self::commits::CommitMeter;
use self::commits::CommitMetrics;
pub use self::requests::RequestMeter;
use self::requests::RequestMetrics;
pub use self::trace::{Span, SpanKind, TRACEPARENT, Tracer, current_trace, traceparent_in, within_trace};

const SECONDS: [f64; 14] = [0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 10.0, 60.0];

type Histograms<Labels> = Family<Labels, Histogram, fn() -> Histogram>;

/// The metrics that the roles of one process share, each under its own label.
#[derive(Clone)]
pub struct Metrics {
    requests: RequestMetrics,
    commits: CommitMetrics,
}

impl Metrics {
    pub fn register(registry: &mut Registry) -> Self {
        Self { requests: RequestMetrics::register(registry), commits: CommitMetrics::register(registry) }
    }
}

fn durations() -> Histogram {
    Histogram::new(SECONDS)
}
