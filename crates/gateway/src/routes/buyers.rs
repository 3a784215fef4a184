use std::collections::BTreeMap;
use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use sellout_contract::{BuyerId, Service};
use sellout_runtime::web::{Admin, Buyer, Named};
use serde::Serialize;
use utoipa::ToSchema;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::{Front, WithFront};

/// A figure is null while its service is down.
#[derive(Serialize, ToSchema)]
struct Wallet {
    buyer: BuyerId,
    #[schema(required)]
    balance: Option<i64>,
    #[schema(required)]
    points: Option<i64>,
}

pub(super) fn routes() -> OpenApiRouter<Arc<Front>> {
    OpenApiRouter::new().routes(routes!(get_me)).routes(routes!(get_buyer))
}

/// Get your balance and points
#[utoipa::path(get, path = "/api/me", tag = "Buyers", responses((status = 200, description = "The buyer", body = Wallet)))]
async fn get_me(State(front): WithFront, Buyer(buyer): Buyer) -> Json<Wallet> {
    Json(front.wallet(buyer).await)
}

/// Get a buyer's balance and points
#[utoipa::path(get, path = "/api/admin/buyers/{id}", tag = "Buyers", params(("id" = String, Path)),
    responses((status = 200, description = "The buyer", body = Wallet)))]
async fn get_buyer(State(front): WithFront, _: Admin, Named(buyer): Named<BuyerId>) -> Json<Wallet> {
    Json(front.wallet(buyer).await)
}

impl Front {
    async fn wallet(&self, buyer: BuyerId) -> Wallet {
        let amount_in = async |book: Service| {
            let amounts: BTreeMap<BuyerId, i64> = self.peers[book].post("/internal/balances", &[&buyer]).await.ok()?;
            amounts.get(&buyer).copied()
        };
        let (balance, points) = tokio::join!(amount_in(Service::Account), amount_in(Service::Points));
        Wallet { buyer, balance, points }
    }
}
