use std::sync::Arc;
use std::time::Duration;

use axum::Json;
use axum::extract::State;
use sellout_contract::{Caller, Cart, Code, Order, OrderId, Page, SaleId, Span};
use sellout_runtime::web::{Admin, Body, Buyer, Key, Named, Paging, Problem, Query, Signed};
use serde::Deserialize;
use tokio::time::{Instant, sleep_until};
use utoipa::IntoParams;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::{Shop, WithShop};
use crate::rules::{Answer, Command, PlacedOrder, Placement, Step, no_such_order};
use crate::store::{self, OrderFilter};

const LONGEST_WAIT: Duration = Duration::from_mins(1);
/// Only this process's commits wake a waiter, so it also looks for those of other instances.
const LOOK_AGAIN_AFTER: Duration = Duration::from_millis(100);

pub(super) fn routes() -> OpenApiRouter<Arc<Shop>> {
    OpenApiRouter::new()
        .routes(routes!(place_sale_order))
        .routes(routes!(place_order, list_orders))
        .routes(routes!(get_order, undo_order))
        .routes(routes!(cancel_order))
}

/// Order from a sale
///
/// The answer is a receipt: its units are the buyer's, provided they pay.
#[utoipa::path(post, path = "/api/sales/{id}/orders", tag = "Orders", params(("id" = String, Path), Key), request_body = Cart,
    responses((status = 201, description = "Accepted", body = Order), (status = 200, description = "A repeat", body = Order)))]
async fn place_sale_order(
    State(shop): WithShop,
    Buyer(buyer): Buyer,
    Named(sale): Named<SaleId>,
    Key(key): Key,
    Body(cart): Body<Cart>,
) -> Result<Answer, Problem> {
    shop.writer.submit(Command::Place(Placement::in_sale(buyer, &key, cart, sale))).await
}

/// Order from the catalogue
///
/// The order is stored as `CREATED`. Stock is then deducted and the buyer charged: follow it with `?wait`.
#[utoipa::path(post, path = "/api/orders", tag = "Orders", params(Key), request_body = Cart, responses(
    (status = 201, description = "Accepted", body = PlacedOrder), (status = 200, description = "A repeat", body = PlacedOrder)))]
async fn place_order(
    State(shop): WithShop,
    Buyer(buyer): Buyer,
    Key(key): Key,
    Body(cart): Body<Cart>,
) -> Result<Answer, Problem> {
    let precheck = shop.stock.precheck(&cart).await;
    shop.writer.submit(Command::Place(Placement::ordinary(buyer, &key, cart, precheck, shop.hold))).await
}

/// List orders
#[utoipa::path(get, path = "/api/orders", tag = "Orders", params(OrderFilter, Paging),
    responses((status = 200, description = "A page of orders", body = Page<Order>)))]
async fn list_orders(
    State(shop): WithShop,
    Signed(caller): Signed,
    Query(mut filter): Query<OrderFilter>,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<Order>>, Problem> {
    let (after, limit) = (paging.after()?, paging.limit);
    if !caller.is_staff() && *filter.buyer.get_or_insert_with(|| caller.id.clone()) != caller.id {
        return Ok(Json(Page { data: Vec::new(), next: None }));
    }
    let orders = shop.db.read(move |tx| store::orders(tx, &filter, after, limit + 1)).await?;
    Ok(Json(Page::of(orders, limit, |order| order.id.to_string()).map(Order::from)))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Wait {
    /// Answer once the order is paid, cancelled or awaits an external payment, or after this long: at most `60s`.
    #[serde(default)]
    #[param(inline, required = false)]
    wait: Span,
}

/// Get an order
#[utoipa::path(get, path = "/api/orders/{id}", tag = "Orders", params(("id" = String, Path), Wait),
    responses((status = 200, description = "The order", body = Order)))]
async fn get_order(
    State(shop): WithShop,
    Signed(caller): Signed,
    Named(id): Named<OrderId>,
    Query(Wait { wait: Span(wait) }): Query<Wait>,
) -> Result<Json<Order>, Problem> {
    if wait > LONGEST_WAIT {
        return Err(Code::Invalid.because(format!("wait: must be at most {LONGEST_WAIT:?}")).into());
    }
    shop.answered_order(&caller, id, wait).await.map(Json)
}

/// Cancel an unpaid order
#[utoipa::path(post, path = "/api/orders/{id}/cancel", tag = "Orders", params(("id" = String, Path)),
    responses((status = 200, description = "The order", body = Order)))]
async fn cancel_order(
    State(shop): WithShop,
    Buyer(buyer): Buyer,
    Named(id): Named<OrderId>,
) -> Result<Answer, Problem> {
    shop.writer.submit(Command::Advance(id, Step::BuyerCancels(buyer))).await
}

/// Cancel an order, or refund it if it is paid
///
/// For admins. Its units, money and points go back, and its record stays. An external payment becomes a refund due.
#[utoipa::path(delete, path = "/api/orders/{id}", tag = "Orders", params(("id" = String, Path)),
    responses((status = 200, description = "The order", body = Order)))]
async fn undo_order(State(shop): WithShop, Admin(admin): Admin, Named(id): Named<OrderId>) -> Result<Answer, Problem> {
    shop.writer.submit(Command::Advance(id, Step::AdminCancels(admin))).await
}

impl Shop {
    /// The order once it waits for no service, or as it stands after `wait`.
    pub(super) async fn answered_order(&self, caller: &Caller, id: OrderId, wait: Duration) -> Result<Order, Problem> {
        let (deadline, mut watch) = (Instant::now() + wait, self.waiters.watch(id));
        loop {
            let order = self.order_for(caller, id).await?;
            if order.awaits().is_none() || Instant::now() >= deadline || self.stopping.is_cancelled() {
                return Ok(order);
            }
            tokio::select! {
                () = watch.settled() => {}
                () = sleep_until(deadline.min(Instant::now() + LOOK_AGAIN_AFTER)) => {}
            }
        }
    }

    /// Another buyer's order looks like one that does not exist.
    async fn order_for(&self, caller: &Caller, id: OrderId) -> Result<Order, Problem> {
        let found = self.orders.load(vec![id]).await?;
        let visible = found.get(&id).filter(|order| caller.may_see_orders_of(&order.buyer));
        Ok(visible.ok_or_else(|| no_such_order(id))?.clone().into())
    }
}
