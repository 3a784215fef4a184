//! Rate, errors and duration for each role and route, and a span for each request.

use std::sync::{Arc, OnceLock};
use std::time::{Instant, SystemTime};

use axum::http::{Method, StatusCode};
use axum::response::Response;
use futures_util::FutureExt;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::histogram::Histogram;
use prometheus_client::registry::Registry;
use sellout_contract::{Refusal, TraceParent};

use super::trace::ABANDONED;
use super::{Histograms, Metrics, Span, SpanKind, Tracer, durations, within_trace};

/// Clients choose their methods and paths, so any others share one label.
const METHODS: [&str; 5] = ["GET", "POST", "PUT", "DELETE", "other"];
const UNKNOWN_ROUTE: &str = "unknown";
/// The last is for a client that hung up before the answer.
const STATUSES: [&str; 5] = ["2xx", "3xx", "4xx", "5xx", "abandoned"];

type Labels = Vec<(&'static str, String)>;

#[derive(Clone)]
pub(super) struct RequestMetrics {
    counts: Family<Labels, Counter>,
    durations: Histograms<Labels>,
}

/// One role's routes.
pub struct RequestMeter {
    role: &'static str,
    metrics: RequestMetrics,
    tracer: Tracer,
    routes: matchit::Router<RouteSeries>,
    unknown: RouteSeries,
}

/// Each method's series are made at its first request, and kept, so that counting takes no look-up by label.
struct RouteSeries {
    template: String,
    by_method: [OnceLock<Arc<Series>>; METHODS.len()],
}

struct Series {
    method: &'static str,
    route: String,
    counts: [Counter; STATUSES.len()],
    duration: Histogram,
    tracer: Tracer,
}

/// A request that is being answered. It is counted when it is dropped, answered or not.
pub struct Visit {
    series: Arc<Series>,
    context: TraceParent,
    parent: Option<TraceParent>,
    began: Instant,
    status: Option<StatusCode>,
    failure: Option<Refusal>,
}

impl RequestMetrics {
    pub(super) fn register(registry: &mut Registry) -> Self {
        let metrics = Self { counts: Family::default(), durations: Family::new_with_constructor(durations) };
        registry.register("http_requests", "Requests that were answered", metrics.counts.clone());
        registry.register("http_request_duration_seconds", "Time until the answer", metrics.durations.clone());
        metrics
    }
}

impl RequestMeter {
    pub fn new(
        role: &'static str,
        metrics: &Metrics,
        tracer: Tracer,
        templates: impl IntoIterator<Item = String>,
    ) -> Self {
        let mut routes = matchit::Router::new();
        for template in templates {
            routes.insert(template.clone(), RouteSeries::new(template)).expect("routes do not overlap");
        }
        Self {
            role,
            metrics: metrics.requests.clone(),
            tracer,
            routes,
            unknown: RouteSeries::new(UNKNOWN_ROUTE.to_owned()),
        }
    }

    /// Without a `parent` the request begins a trace.
    pub fn begin(&self, method: &Method, path: &str, parent: Option<TraceParent>, sampled: bool) -> Visit {
        let method = METHODS.iter().position(|known| known == method).unwrap_or(METHODS.len() - 1);
        let route = self.routes.at(path).map_or(&self.unknown, |found| found.value);
        let series = route.by_method[method].get_or_init(|| self.series(METHODS[method], &route.template)).clone();
        Visit::new(series, parent, sampled)
    }

    /// For a path that only Sellout's own services can ask for, and which has no parameter.
    pub(crate) fn begin_call(&self, method: &Method, path: &str, parent: Option<TraceParent>, sampled: bool) -> Visit {
        Visit::new(self.series(if method == Method::GET { "GET" } else { "POST" }, path), parent, sampled)
    }

    /// Every status starts at 0, so that a rate shows the first error too.
    fn series(&self, method: &'static str, route: &str) -> Arc<Series> {
        let labels = vec![("role", self.role.to_owned()), ("method", method.to_owned()), ("route", route.to_owned())];
        let count = |status: &str| {
            self.metrics.counts.get_or_create_owned(&[&labels[..], &[("status", status.to_owned())]].concat())
        };
        let (counts, duration) = (STATUSES.map(count), self.metrics.durations.get_or_create_owned(&labels));
        Arc::new(Series { method, route: route.to_owned(), counts, duration, tracer: self.tracer.clone() })
    }
}

impl RouteSeries {
    fn new(template: String) -> Self {
        Self { template, by_method: Default::default() }
    }
}

impl Visit {
    fn new(series: Arc<Series>, parent: Option<TraceParent>, sampled: bool) -> Self {
        let context = TraceParent { sampled, ..parent.map_or_else(TraceParent::root, TraceParent::child) };
        Self { series, context, parent, began: Instant::now(), status: None, failure: None }
    }

    pub fn context(&self) -> TraceParent {
        self.context
    }

    pub fn began(&self) -> Instant {
        self.began
    }

    pub fn attend(self, answer: impl Future<Output = Response>) -> impl Future<Output = Response> {
        within_trace(self.context, answer).map(move |response| self.end_with(response))
    }

    fn end_with(mut self, mut response: Response) -> Response {
        // Taken out, so that a failure is logged only by the role where it arose.
        (self.status, self.failure) = (Some(response.status()), response.extensions_mut().remove());
        response
    }

    fn error(&self) -> Option<String> {
        match (&self.failure, self.status) {
            (Some(refusal), _) => Some(refusal.to_string()),
            (None, Some(status)) => status.is_server_error().then(|| status.to_string()),
            (None, None) => Some(ABANDONED.to_owned()),
        }
    }
}

impl Drop for Visit {
    fn drop(&mut self) {
        let (&Self { context, parent, status, .. }, took) = (&*self, self.began.elapsed());
        let Series { method, route, counts, duration, tracer } = &*self.series;
        counts[status.map_or(STATUSES.len() - 1, |status| usize::from(status.as_u16() / 100).clamp(2, 5) - 2)].inc();
        duration.observe(took.as_secs_f64());
        if let Some(Refusal { detail, .. }) = &self.failure {
            tracing::warn!(method, route, cause = &**detail, trace_id = %context.trace, "a request failed");
        }
        tracer.record(context, || {
            let mut span =
                Span::since(SystemTime::now() - took, context, context, SpanKind::Server, format!("{method} {route}"));
            span.tags.extend(status.map(|status| ("http.response.status_code", status.as_u16().to_string())));
            Span { parent, error: self.error(), ..span }
                .tagged("http.request.method", method)
                .tagged("http.route", route)
        });
    }
}
