//! What the gateways need to share and have no database for: admins' actions, the console's settings, and each other.
//!
//! It is kept here because this is the one service without which there is no shop to run.

mod actions;
mod overrides;
mod roll;

use std::sync::Arc;

use axum::Router;
use axum::routing::post;
use sellout_db::Db;
use sellout_runtime::Chores;
use utoipa::openapi::OpenApi;
use utoipa_axum::router::OpenApiRouter;

struct Office {
    db: Db,
    chores: Chores,
    gateways: roll::Gateways,
}

type WithOffice = axum::extract::State<Arc<Office>>;

fn public() -> OpenApiRouter<Arc<Office>> {
    OpenApiRouter::new().routes(utoipa_axum::routes!(actions::list_actions))
}

pub(crate) fn openapi() -> OpenApi {
    public().into_openapi()
}

pub(crate) fn router(db: Db, chores: Chores) -> Router {
    Router::from(public())
        .route("/internal/record", post(actions::record))
        .route("/internal/override", post(overrides::change))
        .route("/internal/check-in", post(roll::check_in))
        .with_state(Arc::new(Office { db, chores, gateways: roll::Gateways::default() }))
}
