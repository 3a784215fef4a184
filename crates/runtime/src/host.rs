//! Starts and stops what every service has: a writer, a relay, an inbox and a few routes.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::Duration;

use axum::Router;
use futures_util::{FutureExt, TryFutureExt};
use sellout_bus::Bus;
use sellout_contract::Service;
use sellout_db::{Db, give_way};
use tokio::runtime::Handle;
use tokio_util::sync::CancellationToken;
use tower::ServiceExt;
use utoipa::openapi::OpenApi;

use crate::inbox::Inbox;
use crate::observe::{CommitMeter, Metrics, RequestMeter, Tracer, current_trace};
use crate::outbox::{self, Outbox, Relay};
use crate::status::Status;
use crate::web;
use crate::writer::Committer;
use crate::{Chores, Controls, Machine, Peer, Writer, dead_letters};

/// The tables that every service has.
pub const TABLES_V1: &str = include_str!("../migrations/0001_service.sql");

/// There each batch also costs several round trips.
const PATIENCE_WITH_A_SERVER: u32 = 3;
const READY_WITHIN: Duration = Duration::from_secs(2);

/// What the services of one process share.
pub struct Host {
    pub bus: Arc<dyn Bus>,
    pub controls: Arc<Controls>,
    pub queue_capacity: usize,
    /// Cancelled when the process begins to stop, which ends long waits early.
    pub stopping: CancellationToken,
    pub metrics: Metrics,
    /// A service that has none is not traced.
    pub tracers: BTreeMap<Service, Tracer>,
}

impl Host {
    pub fn start<M: Machine>(&self, service: Service, db: &Db, machine: M) -> Started<M> {
        let tracer = self.tracers.get(&service).cloned().unwrap_or_default();
        let meter = CommitMeter::new(service, &self.metrics, tracer.clone());
        let (machine, writer) =
            (Arc::new(machine), Writer::new(self.queue_capacity, meter.queue.clone(), tracer.clone()));
        let tasks = Tasks { runtime: Handle::current(), stop: CancellationToken::new() };
        let relay = Relay::start(service, db.clone(), self.bus.clone(), writer.chores(), tasks.clone(), tracer);

        let committer = Committer::new(service, machine.clone(), db.clone(), Outbox::new(relay.clone()), meter);
        let queue = writer.clone();
        let thread = thread::Builder::new().name(format!("{service}-writer")).spawn(move || {
            if !M::IS_AWAITED {
                give_way();
            }
            committer.run(&queue);
        });

        let patience = M::PATIENCE * if db.is_shared() { PATIENCE_WITH_A_SERVER } else { 1 };
        let inbox = Arc::new(Inbox { service, machine, writer: writer.clone(), patience });
        self.bus.subscribe(inbox.clone());
        let status = Status {
            service,
            db: db.clone(),
            bus: self.bus.clone(),
            controls: self.controls.clone(),
            probe: Probe(writer.chores()),
        };
        let routes = status.routes().merge(dead_letters::routes(db.clone(), inbox));
        let (metrics, thread) = (self.metrics.clone(), thread.expect("a thread can be started"));
        Started { service, writer, routes, metrics, relay, tasks, thread }
    }
}

/// A service whose write path runs, and which has yet to add its own routes.
pub struct Started<M: Machine> {
    pub writer: Writer<M>,
    service: Service,
    routes: Router,
    metrics: Metrics,
    relay: Relay,
    tasks: Tasks,
    thread: JoinHandle<()>,
}

impl<M: Machine> Started<M> {
    /// Runs `task` until the service stops.
    pub fn spawn(&self, task: impl Future<Output = ()> + Send + 'static) {
        self.tasks.spawn(task);
    }

    pub fn tracer(&self) -> Tracer {
        self.writer.tracer.clone()
    }

    /// `api` describes those of `routes` that are public.
    pub fn serve(self, routes: Router, api: OpenApi) -> Running {
        let paths = api.paths.paths.into_keys().chain(dead_letters::PATHS.map(String::from));
        let meter = RequestMeter::new(self.service.into(), &self.metrics, self.tracer(), paths);
        let Self { service, writer, relay, tasks, thread, .. } = self;
        let (peer, probe) = (metered(web::with_fallbacks(routes.merge(self.routes)), meter), Probe(writer.chores()));
        let finish = Box::new(move || {
            writer.close();
            thread.join().ok();
        });
        Running { service, peer, probe, relay, tasks, finish }
    }
}

fn metered(routes: Router, meter: RequestMeter) -> Peer {
    Peer::from_boxing_fn(move |request| {
        let (path, parent) = (request.uri().path(), current_trace());
        let begin = if path.starts_with("/internal/") { RequestMeter::begin_call } else { RequestMeter::begin };
        let visit = begin(&meter, request.method(), path, parent, parent.is_some_and(|parent| parent.sampled));
        visit.attend(routes.clone().oneshot(request).unwrap_or_else(|never| match never {})).boxed()
    })
}

pub struct Running {
    pub service: Service,
    /// How others in this process call it.
    pub peer: Peer,
    pub probe: Probe,
    relay: Relay,
    tasks: Tasks,
    finish: Box<dyn FnOnce() + Send + Sync>,
}

impl Running {
    /// Whether every event that it has published has been delivered.
    pub fn is_idle(&self) -> bool {
        self.relay.is_idle()
    }

    /// Commits what is queued, then closes. Events that are still in the outbox go out after the next start.
    pub async fn stop(self) {
        self.tasks.stop.cancel();
        tokio::task::spawn_blocking(self.finish).await.ok();
    }
}

/// Tells whether a service can do its own job.
#[derive(Clone)]
pub struct Probe(Chores);

impl Probe {
    /// Sends a small write down the write path.
    pub async fn check(&self) -> Result<(), String> {
        let probe = tokio::time::timeout(READY_WITHIN, self.0.run(outbox::touch)).await;
        probe.map_err(|_| "its database does not answer".to_owned())?.map_err(|error| error.to_string())
    }
}

/// A service's background tasks, which any thread may add to.
#[derive(Clone)]
pub(crate) struct Tasks {
    runtime: Handle,
    stop: CancellationToken,
}

impl Tasks {
    pub(crate) fn spawn(&self, task: impl Future<Output = ()> + Send + 'static) {
        self.runtime.spawn(self.stop.clone().run_until_cancelled_owned(task));
    }
}
