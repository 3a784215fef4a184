mod internal;
mod items;
mod orders;
mod payments;
mod queue;
mod sales;

use std::sync::Arc;

use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use axum::{Json, Router};
use sellout_contract::{BuyerId, OrderId, Place, Sale, SaleId, Sku, Span};
use sellout_db::Db;
use sellout_runtime::{Loader, Writer};
use tokio_util::sync::CancellationToken;
use utoipa::openapi::OpenApi;
use utoipa_axum::router::OpenApiRouter;

pub(crate) use self::sales::sale_loader;
use crate::machine::Orders;
use crate::rules::Answer;
use crate::stock_view::StockView;
use crate::store::{ItemRow, OrderRow};
use crate::waiters::Waiters;

/// What the routes work with.
pub(crate) struct Shop {
    pub(crate) db: Db,
    pub(crate) writer: Writer<Orders>,
    pub(crate) stock: StockView,
    pub(crate) items: Loader<Sku, ItemRow>,
    pub(crate) orders: Loader<OrderId, OrderRow>,
    pub(crate) sales: Loader<SaleId, Sale>,
    pub(crate) places: Loader<(SaleId, BuyerId), Place>,
    pub(crate) hold: Option<Span>,
    pub(crate) waiters: Arc<Waiters>,
    pub(crate) stopping: CancellationToken,
}

type WithShop = axum::extract::State<Arc<Shop>>;

fn public() -> OpenApiRouter<Arc<Shop>> {
    OpenApiRouter::new()
        .merge(orders::routes())
        .merge(sales::routes())
        .merge(queue::routes())
        .merge(payments::routes())
        .merge(items::routes())
}

pub(crate) fn openapi() -> OpenApi {
    public().into_openapi()
}

pub(crate) fn router(shop: Shop) -> Router {
    Router::from(public()).merge(internal::routes()).with_state(Arc::new(shop))
}

impl IntoResponse for Answer {
    fn into_response(self) -> Response {
        match self {
            Self::Placed(placed) => placed.into_response(),
            Self::Order(order) => Json(order).into_response(),
            Self::Reported(reported) => Json(reported).into_response(),
            Self::Place(place) => queue::with_pause(&place),
            Self::Refund(refund) => Json(refund).into_response(),
            Self::Sale(sale) => Json(sale).into_response(),
            Self::Gate(lease) => Json(lease).into_response(),
            Self::Probe(id) => Json(id).into_response(),
            Self::Done => StatusCode::NO_CONTENT.into_response(),
        }
    }
}
