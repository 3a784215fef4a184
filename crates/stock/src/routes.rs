use axum::Json;
use axum::extract::State;
use sellout_contract::{Holder, Page, StockAdjustments};
use sellout_runtime::ledger::{Adjusted, Adjustment, EntryView, Ledger};
use sellout_runtime::web::{Admin, Body, Idempotent, Key, Named, Paging, Problem, Query};
use utoipa::openapi::OpenApi;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::Stock;

pub(crate) fn public() -> OpenApiRouter<Ledger<Stock>> {
    OpenApiRouter::new().routes(routes!(adjust_stock)).routes(routes!(stock_ledger))
}

pub fn openapi() -> OpenApi {
    public().into_openapi()
}

/// Add or remove stock
///
/// All adjustments apply, or none.
#[utoipa::path(post, path = "/api/admin/stock", tag = "Items", params(Key), request_body = StockAdjustments, responses(
    (status = 201, description = "Applied", body = Adjusted), (status = 200, description = "A repeat", body = Adjusted)))]
async fn adjust_stock(
    State(ledger): State<Ledger<Stock>>,
    Admin(admin): Admin,
    Key(key): Key,
    Body(StockAdjustments { adjustments }): Body<StockAdjustments>,
) -> Result<Idempotent<Adjusted>, Problem> {
    ledger.adjust(Adjustment::new(admin, &key, adjustments.iter().map(|row| (Holder::from(&row.sku), row.delta)))).await
}

/// Explain an item's stock
#[utoipa::path(get, path = "/api/admin/ledgers/stock/{sku}", tag = "Books", params(("sku" = String, Path), Paging),
    responses((status = 200, description = "Its entries, oldest first", body = Page<EntryView>)))]
async fn stock_ledger(
    State(ledger): State<Ledger<Stock>>,
    _: Admin,
    Named(sku): Named<Holder>,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<EntryView>>, Problem> {
    ledger.history(sku, paging).await
}
