use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use futures_util::future::join_all;
use sellout_contract::{Code, Service};
use sellout_runtime::ControlsReport;
use sellout_runtime::web::{Admin, Body, Named, Problem};
use serde::{Deserialize, Serialize};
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

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct NewValue {
    /// A number, or text such as `500ms`.
    value: serde_json::Value,
}

pub(super) fn routes() -> OpenApiRouter<Arc<Front>> {
    OpenApiRouter::new().routes(routes!(get_settings)).routes(routes!(override_setting, reset_setting))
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

/// Change a limit or a breaker's threshold
///
/// It is stored, wins over every other source, and reaches every instance within 3 s.
#[utoipa::path(put, path = "/api/admin/settings/{key}", tag = "Books", params(("key" = String, Path)), request_body = NewValue,
    responses((status = 204, description = "It is stored")))]
async fn override_setting(
    State(front): WithFront,
    _: Admin,
    Named(key): Named<String>,
    Body(NewValue { value }): Body<NewValue>,
) -> Result<StatusCode, Problem> {
    front.store_override(key, Some(value.as_str().map_or_else(|| value.to_string(), String::from))).await
}

/// Go back to a setting's configured value
#[utoipa::path(delete, path = "/api/admin/settings/{key}", tag = "Books", params(("key" = String, Path)),
    responses((status = 204, description = "It is stored")))]
async fn reset_setting(State(front): WithFront, _: Admin, Named(key): Named<String>) -> Result<StatusCode, Problem> {
    front.store_override(key, None).await
}

impl Front {
    async fn store_override(&self, key: String, value: Option<String>) -> Result<StatusCode, Problem> {
        (self.settings.check_override)(&key, value.as_deref()).map_err(|cause| Code::Invalid.because(cause))?;
        self.controls.adopt(self.peers[Service::Order].post("/internal/override", &(key, value)).await?);
        Ok(StatusCode::NO_CONTENT)
    }
}
