//! Starts and stops what every service has: a writer, a relay, an inbox and a few routes.

use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::Duration;

use axum::extract::State;
use axum::routing::get;
use axum::{Json, Router};
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::registry::Registry;
use sellout_bus::Bus;
use sellout_contract::{Service, ServiceStats};
use sellout_db::{Db, Tx};
use tokio::runtime::Handle;
use tokio_util::sync::CancellationToken;

use crate::inbox::Inbox;
use crate::outbox::{self, Outbox, Relay};
use crate::web::{self, Problem};
use crate::writer::Committer;
use crate::{Chores, Controls, Machine, Peer, Writer, dead_letters, stored_counts};

/// The tables that every service has.
pub const TABLES_V1: &str = include_str!("../migrations/0001_service.sql");

const READY_WITHIN: Duration = Duration::from_secs(2);

/// What the services of one process share.
pub struct Host {
    bus: Arc<dyn Bus>,
    controls: Arc<Controls>,
    queue_capacity: usize,
    stopping: CancellationToken,
    duplicates: Family<[(&'static str, &'static str); 1], Counter>,
}

impl Host {
    /// `stopping` is cancelled when the process begins to stop, which ends long waits early.
    pub fn new(
        bus: Arc<dyn Bus>,
        controls: Arc<Controls>,
        queue_capacity: usize,
        stopping: CancellationToken,
        metrics: &mut Registry,
    ) -> Self {
        let duplicates = Family::default();
        metrics.register("duplicate_events", "Events that were heard again and changed nothing", duplicates.clone());
        Self { bus, controls, queue_capacity, stopping, duplicates }
    }

    pub fn bus(&self) -> Arc<dyn Bus> {
        self.bus.clone()
    }

    pub fn stopping(&self) -> CancellationToken {
        self.stopping.clone()
    }

    pub fn start<M: Machine>(&self, service: Service, db: &Db, machine: M) -> Started<M> {
        let (machine, writer) = (Arc::new(machine), Writer::new(self.queue_capacity));
        let tasks = Tasks { runtime: Handle::current(), stop: CancellationToken::new() };
        let relay = Relay::start(service, db.clone(), self.bus.clone(), writer.chores(), tasks.clone());

        let duplicates = self.duplicates.get_or_create_owned(&[("role", service.into())]);
        let committer = Committer::new(service, machine.clone(), db.clone(), Outbox::new(relay.clone()), duplicates);
        let queue = writer.clone();
        let thread = thread::Builder::new().name(format!("{service}-writer")).spawn(move || committer.run(&queue));

        let inbox = Arc::new(Inbox { service, machine, writer: writer.clone() });
        self.bus.subscribe(inbox.clone());
        let routes = Router::new().route("/internal/stats", get(stats)).with_state(db.clone());
        let (bus, controls) = (self.bus.clone(), self.controls.clone());
        let routes = routes.route("/internal/controls", get(async move || Json(controls.report())));
        let routes = routes.route("/internal/holding", get(async move || Json(bus.holding(service).await)));
        let routes = routes.merge(dead_letters::routes(db.clone(), inbox));
        Started { service, writer, routes, relay, tasks, thread: thread.expect("a thread can be started") }
    }
}

/// A service whose write path runs, and which has yet to add its own routes.
pub struct Started<M: Machine> {
    pub writer: Writer<M>,
    service: Service,
    routes: Router,
    relay: Relay,
    tasks: Tasks,
    thread: JoinHandle<()>,
}

impl<M: Machine> Started<M> {
    /// Runs `task` until the service stops.
    pub fn spawn(&self, task: impl Future<Output = ()> + Send + 'static) {
        self.tasks.spawn(task);
    }

    pub fn serve(self, routes: Router) -> Running {
        let Self { service, writer, relay, tasks, thread, .. } = self;
        let (peer, probe) = (Peer::new(web::with_fallbacks(routes.merge(self.routes))), Probe(writer.chores()));
        let finish = Box::new(move || {
            writer.close();
            thread.join().ok();
        });
        Running { service, peer, probe, relay, tasks, finish }
    }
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

async fn stats(State(db): State<Db>) -> Result<Json<ServiceStats>, Problem> {
    let read = |tx: &mut Tx<'_>| {
        let backlog = outbox::backlog(tx)?;
        Ok(ServiceStats { counts: stored_counts(tx)?, backlog, dead_letters: dead_letters::count(tx)? })
    };
    Ok(Json(db.read(read).await?))
}
