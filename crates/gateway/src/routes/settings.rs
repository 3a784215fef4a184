use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use futures_util::future::join_all;
use sellout_contract::Service;
use sellout_runtime::ControlsReport;
use sellout_runtime::web::Admin;
use serde::Serialize;
use utoipa::ToSchema;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::{Front, WithFront};
use crate::SettingsReport;

#[derive(Serialize, ToSchema)]
struct InForce {
    #[serde(flatten)]
    settings: SettingsReport,
    #[serde(flatten)]
    controls: ControlsReport,
}

pub(super) fn routes() -> OpenApiRouter<Arc<Front>> {
    OpenApiRouter::new().routes(routes!(get_settings))
}

/// Get the settings in force, with each rule's hits and each breaker's state
///
/// The settings and rate limits are this gateway's. The flow rules and the precheck's breaker are those of one instance
/// of their service, and are left out while it is down.
#[utoipa::path(get, path = "/api/admin/settings", tag = "Books", responses((status = 200, description = "What is in force", body = InForce)))]
async fn get_settings(State(front): WithFront, _: Admin) -> Json<InForce> {
    let others = [Service::Order, Service::Stock]
        .map(|service| front.peers[service].get::<ControlsReport>("/internal/controls"));
    let mut controls = ControlsReport::default();
    for report in join_all(others).await.into_iter().flatten().chain([front.controls.report()]) {
        controls.rules.extend(report.rules);
        controls.breakers.extend(report.breakers);
    }
    Json(InForce { settings: SettingsReport::clone(&front.settings.in_force.load()), controls })
}
