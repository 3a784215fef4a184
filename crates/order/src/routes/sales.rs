use std::sync::Arc;
use std::time::Duration;

use axum::Json;
use axum::extract::State;
use sellout_contract::{Page, Sale, SaleId, SaleState, SaleTerms, Time};
use sellout_db::{Db, Rows, Tx};
use sellout_runtime::Loader;
use sellout_runtime::web::{Admin, Body, Named, Paging, Problem, Query};
use tokio::time::{Instant, sleep};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::{Shop, WithShop};
use crate::rules::{Answer, Command, DrawKey, SaleAction, no_such_sale};
use crate::store::{self, SaleRow};

const WAIT_FOR_STOCK: Duration = Duration::from_secs(1);
const LOOK_EVERY: Duration = Duration::from_millis(2);

pub(super) fn routes() -> OpenApiRouter<Arc<Shop>> {
    OpenApiRouter::new()
        .routes(routes!(list_sales))
        .routes(routes!(get_sale))
        .routes(routes!(put_sale))
        .routes(routes!(pause_sale))
        .routes(routes!(resume_sale))
        .routes(routes!(end_sale))
}

/// A whole crowd watches one sale, and shares each read of it.
pub(crate) fn sale_loader(db: &Db) -> Loader<SaleId, Sale> {
    Loader::reading(db, |tx: &mut Tx<'_>, ids: Vec<SaleId>| {
        let sales: Vec<SaleRow> = tx.find(ids)?.into_iter().collect();
        Ok(store::sale_views(tx, &sales)?.into_iter().map(|sale| (sale.id.clone(), sale)).collect())
    })
}

/// List sales
#[utoipa::path(get, path = "/api/sales", tag = "Sales", params(Paging), security(()),
    responses((status = 200, description = "A page of sales", body = Page<Sale>)))]
async fn list_sales(State(shop): WithShop, Query(paging): Query<Paging>) -> Result<Json<Page<Sale>>, Problem> {
    let (after, limit) = (paging.after_name()?, paging.limit);
    let read = move |tx: &mut Tx<'_>| {
        let sales = store::sales(tx, after.as_ref(), limit + 1)?;
        store::sale_views(tx, &sales)
    };
    Ok(Json(Page::of(shop.db.read(read).await?, limit, |sale| sale.id.to_cursor())))
}

/// Get a sale
#[utoipa::path(get, path = "/api/sales/{id}", tag = "Sales", params(("id" = String, Path)), security(()),
    responses((status = 200, description = "The sale", body = Sale)))]
async fn get_sale(State(shop): WithShop, Named(id): Named<SaleId>) -> Result<Json<Sale>, Problem> {
    shop.sale(&id).await.map(Json)
}

/// Create or change a sale
///
/// Its units are set aside from stock. The answer waits up to a second for that, and says `preparing` if it takes longer.
#[utoipa::path(put, path = "/api/admin/sales/{id}", tag = "Sales", params(("id" = String, Path)), request_body = SaleTerms,
    responses((status = 200, description = "The sale", body = Sale)))]
async fn put_sale(
    State(shop): WithShop,
    _: Admin,
    Named(id): Named<SaleId>,
    Body(terms): Body<SaleTerms>,
) -> Result<Json<Sale>, Problem> {
    shop.manage(id.clone(), SaleAction::Put(terms, DrawKey::random())).await?;
    let deadline = Instant::now() + WAIT_FOR_STOCK;
    loop {
        let sale = shop.sale(&id).await?;
        if sale.state != SaleState::Preparing || Instant::now() >= deadline {
            return Ok(Json(sale));
        }
        sleep(LOOK_EVERY).await;
    }
}

/// Pause a sale
#[utoipa::path(post, path = "/api/admin/sales/{id}/pause", tag = "Sales", params(("id" = String, Path)),
    responses((status = 200, description = "The sale", body = Sale)))]
async fn pause_sale(State(shop): WithShop, _: Admin, Named(id): Named<SaleId>) -> Result<Answer, Problem> {
    shop.manage(id, SaleAction::Pause).await
}

/// Resume a sale
#[utoipa::path(post, path = "/api/admin/sales/{id}/resume", tag = "Sales", params(("id" = String, Path)),
    responses((status = 200, description = "The sale", body = Sale)))]
async fn resume_sale(State(shop): WithShop, _: Admin, Named(id): Named<SaleId>) -> Result<Answer, Problem> {
    shop.manage(id, SaleAction::Resume).await
}

/// End a sale for good
///
/// What it has not sold goes back to stock, and so does whatever comes back later.
#[utoipa::path(post, path = "/api/admin/sales/{id}/end", tag = "Sales", params(("id" = String, Path)),
    responses((status = 200, description = "The sale", body = Sale)))]
async fn end_sale(State(shop): WithShop, _: Admin, Named(id): Named<SaleId>) -> Result<Answer, Problem> {
    shop.manage(id, SaleAction::End).await
}

impl Shop {
    async fn manage(&self, id: SaleId, action: SaleAction) -> Result<Answer, Problem> {
        let answer = self.writer.submit(Command::Sale(id.clone(), action)).await?;
        // An admin who is told that the sale is open can count on it: any gate that was in use has lapsed by then.
        if matches!(&answer, Answer::Sale(sale) if matches!(sale.state, SaleState::Open | SaleState::Preparing)) {
            let stored: Rows<SaleRow> = self.db.read(|tx| tx.find([id])).await?;
            let left =
                stored.iter().filter_map(|sale| sale.gated_until).map(|until| until.millis() - Time::now().millis());
            sleep(Duration::from_millis(left.sum::<i64>().max(0).unsigned_abs())).await;
        }
        Ok(answer)
    }

    async fn sale(&self, id: &SaleId) -> Result<Sale, Problem> {
        Ok(self.sales.load(vec![id.clone()]).await?.get(id).cloned().ok_or_else(|| no_such_sale(id))?)
    }
}
