//! Spans, each recorded whole once its work is done.
//!
//! A batch serves many traces at once, so no span belongs to a thread. Each request, command and event carries its
//! own context, and one that is not sampled costs only that.

use std::fmt::Display;
use std::sync::Arc;
use std::time::SystemTime;

use axum::http::{HeaderMap, HeaderName};
use sellout_contract::{Event, TraceParent};

pub const TRACEPARENT: HeaderName = HeaderName::from_static("traceparent");

pub(super) const ABANDONED: &str = "the caller did not wait for it";

tokio::task_local! {
    static CURRENT: TraceParent;
}

/// The span of the request that this task is answering.
pub fn current_trace() -> Option<TraceParent> {
    CURRENT.try_get().ok()
}

pub fn within_trace<F: Future>(context: TraceParent, work: F) -> impl Future<Output = F::Output> {
    CURRENT.scope(context, work)
}

pub fn traceparent_in(headers: &HeaderMap) -> Option<TraceParent> {
    headers.get(TRACEPARENT)?.to_str().ok()?.parse().ok()
}

#[derive(Clone, Debug)]
pub struct Span {
    pub context: TraceParent,
    pub parent: Option<TraceParent>,
    pub name: String,
    pub kind: SpanKind,
    pub start: SystemTime,
    pub end: SystemTime,
    pub tags: Vec<(&'static str, String)>,
    pub error: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SpanKind {
    Server,
    Client,
    Producer,
    Consumer,
    Internal,
}

impl Span {
    /// One that ends now.
    pub fn since(start: SystemTime, context: TraceParent, parent: TraceParent, kind: SpanKind, name: String) -> Self {
        Self { context, parent: Some(parent), name, kind, start, end: SystemTime::now(), tags: Vec::new(), error: None }
    }

    pub fn tagged(mut self, name: &'static str, value: impl ToString) -> Self {
        self.tags.push((name, value.to_string()));
        self
    }

    pub(crate) fn about(mut self, event: &Event) -> Self {
        self.tags.extend(event.order().map(|order| ("order.id", order.to_string())));
        self.tagged("cloudevents.event_id", event.id())
    }
}

/// Takes one role's spans. It never waits for a collector.
#[derive(Clone, Default)]
pub struct Tracer(Option<Arc<dyn Fn(Span) + Send + Sync>>);

impl Tracer {
    pub fn new(export: impl Fn(Span) + Send + Sync + 'static) -> Self {
        Self(Some(Arc::new(export)))
    }

    pub fn is_on(&self) -> bool {
        self.0.is_some()
    }

    /// `describe` is called only if `context` is sampled.
    pub fn record(&self, context: TraceParent, describe: impl FnOnce() -> Span) {
        if let Some(export) = self.0.as_ref().filter(|_| context.sampled) {
            export(describe());
        }
    }

    /// Runs `work` as a child of the current request's span.
    pub async fn child<T, E: Display>(
        &self,
        name: &str,
        kind: SpanKind,
        work: impl AsyncFnOnce(TraceParent) -> Result<T, E>,
    ) -> Result<T, E> {
        let parent = current_trace().unwrap_or_else(TraceParent::root);
        let context = parent.child();
        let begun = || Span {
            error: Some(ABANDONED.to_owned()),
            ..Span::since(SystemTime::now(), context, parent, kind, name.to_owned())
        };
        let mut open = Open(self, parent.sampled.then(|| Box::new(begun())));
        let outcome = work(context).await;
        open.1.iter_mut().for_each(|span| span.error = outcome.as_ref().err().map(E::to_string));
        outcome
    }
}

/// Records its span even if the caller hangs up, because the work goes on and its own spans need their parent.
struct Open<'a>(&'a Tracer, Option<Box<Span>>);

impl Drop for Open<'_> {
    fn drop(&mut self) {
        if let Some(span) = self.1.take() {
            self.0.record(span.context, || Span { end: SystemTime::now(), ..*span });
        }
    }
}
