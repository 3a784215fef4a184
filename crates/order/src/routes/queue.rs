use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use axum::http::header::RETRY_AFTER;
use axum::response::{AppendHeaders, IntoResponse, Response};
use sellout_contract::{BuyerId, Place, SaleId, Wish};
use sellout_runtime::web::{Body, Buyer, Named, Problem};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::{Shop, WithShop};
use crate::rules::{Answer, Command, Joining, not_in_queue};

pub(super) fn routes() -> OpenApiRouter<Arc<Shop>> {
    OpenApiRouter::new().routes(routes!(join_queue, get_place, leave_queue))
}

/// Join a sale's queue
///
/// All who join before the start have the same chance. Joining again keeps the place, and may change the lines.
#[utoipa::path(post, path = "/api/sales/{id}/queue", tag = "Queues", params(("id" = String, Path)), request_body = Wish,
    responses((status = 200, description = "Your place", body = Place)))]
async fn join_queue(
    State(shop): WithShop,
    Buyer(buyer): Buyer,
    Named(sale): Named<SaleId>,
    Body(Wish { lines }): Body<Wish>,
) -> Result<Response, Problem> {
    match shop.writer.submit(Command::Join(Joining::new(sale.clone(), buyer.clone(), lines))).await? {
        Answer::Place(place) => Ok(with_pause(&place)),
        _ => shop.place(sale, buyer).await,
    }
}

/// Look at your place
///
/// Once it says `admitted`, order from the sale before `turn_ends_at`.
#[utoipa::path(get, path = "/api/sales/{id}/queue", tag = "Queues", params(("id" = String, Path)),
    responses((status = 200, description = "Your place", body = Place)))]
async fn get_place(
    State(shop): WithShop,
    Buyer(buyer): Buyer,
    Named(sale): Named<SaleId>,
) -> Result<Response, Problem> {
    shop.place(sale, buyer).await
}

/// Leave the queue, or give up your turn
#[utoipa::path(delete, path = "/api/sales/{id}/queue", tag = "Queues", params(("id" = String, Path)),
    responses((status = 200, description = "Your place", body = Place)))]
async fn leave_queue(
    State(shop): WithShop,
    Buyer(buyer): Buyer,
    Named(sale): Named<SaleId>,
) -> Result<Response, Problem> {
    shop.writer.submit(Command::Leave(sale.clone(), buyer.clone())).await?;
    shop.place(sale, buyer).await
}

impl Shop {
    async fn place(&self, sale: SaleId, buyer: BuyerId) -> Result<Response, Problem> {
        let key = (sale, buyer);
        let found = self.places.load(vec![key.clone()]).await?;
        Ok(with_pause(found.get(&key).ok_or_else(not_in_queue)?))
    }
}

pub(super) fn with_pause(place: &Place) -> Response {
    (AppendHeaders(place.ask_again_in.map(|seconds| (RETRY_AFTER, seconds))), Json(place)).into_response()
}
