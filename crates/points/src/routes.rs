use axum::Json;
use axum::extract::State;
use sellout_contract::{Holder, Page};
use sellout_runtime::ledger::{EntryView, Ledger};
use sellout_runtime::web::{Admin, Named, Paging, Problem, Query};
use utoipa::openapi::OpenApi;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::Points;

pub(crate) fn public() -> OpenApiRouter<Ledger<Points>> {
    OpenApiRouter::new().routes(routes!(points_ledger))
}

pub fn openapi() -> OpenApi {
    public().into_openapi()
}

/// Explain a buyer's points
#[utoipa::path(get, path = "/api/admin/ledgers/points/{buyer}", tag = "Books", params(("buyer" = String, Path), Paging),
    responses((status = 200, description = "Their entries, oldest first", body = Page<EntryView>)))]
async fn points_ledger(
    State(ledger): State<Ledger<Points>>,
    _: Admin,
    Named(buyer): Named<Holder>,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<EntryView>>, Problem> {
    ledger.history(buyer, paging).await
}
