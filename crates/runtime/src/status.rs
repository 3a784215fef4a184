//! The internal routes by which every service says how it stands.

use std::sync::Arc;

use axum::extract::State;
use axum::routing::{get, post};
use axum::{Json, Router};
use sellout_bus::Bus;
use sellout_contract::{Holding, Overrides, Service, ServiceStats};
use sellout_db::{Db, Tx};

use crate::web::{Body, Problem};
use crate::{Controls, ControlsReport, Probe, backlog, dead_letters, stored_counts};

pub(crate) struct Status {
    pub(crate) service: Service,
    pub(crate) db: Db,
    pub(crate) bus: Arc<dyn Bus>,
    pub(crate) controls: Arc<Controls>,
    pub(crate) probe: Probe,
}

type WithStatus = State<Arc<Status>>;

impl Status {
    pub(crate) fn routes(self) -> Router {
        Router::new()
            .route("/internal/stats", get(stats))
            .route("/internal/holding", get(holding))
            .route("/internal/condition", get(condition))
            .route("/internal/controls", get(controls))
            .route("/internal/overrides", post(adopt))
            .with_state(Arc::new(self))
    }
}

async fn stats(State(status): WithStatus) -> Result<Json<ServiceStats>, Problem> {
    let read = |tx: &mut Tx<'_>| {
        Ok(ServiceStats { backlog: backlog(tx)?, counts: stored_counts(tx)?, dead_letters: dead_letters::count(tx)? })
    };
    Ok(Json(status.db.read(read).await?))
}

async fn holding(State(status): WithStatus) -> Json<Holding> {
    Json(status.bus.holding(status.service).await)
}

/// Whether this instance can do its own job, and what is wrong. Only orders can be taken without the broker.
async fn condition(State(status): WithStatus) -> Json<(bool, Option<String>)> {
    let (database, broker) = (status.probe.check().await.err(), status.bus.trouble());
    Json((database.is_none() && (broker.is_none() || status.service == Service::Order), database.or(broker)))
}

async fn controls(State(status): WithStatus) -> Json<ControlsReport> {
    Json(status.controls.report())
}

async fn adopt(State(status): WithStatus, Body(overrides): Body<Overrides>) -> Json<()> {
    status.controls.adopt(overrides);
    Json(())
}
