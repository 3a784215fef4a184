use std::sync::Arc;
use std::time::Duration;

use axum::Json;
use axum::extract::State;
use sellout_contract::{Order, OrderId, Page, PaymentId, PaymentReport, RefundDue};
use sellout_runtime::web::{Body, Cashier, Named, Paging, Problem, Query, Signed};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::{Shop, WithShop};
use crate::rules::{Answer, Command, Reported};
use crate::store;

/// A payment can overtake its order's deduction, and should not be sent back for that.
const WAIT_FOR_STOCK: Duration = Duration::from_secs(2);

pub(super) fn routes() -> OpenApiRouter<Arc<Shop>> {
    OpenApiRouter::new()
        .routes(routes!(report_payment))
        .routes(routes!(extend_hold))
        .routes(routes!(list_refunds_due))
        .routes(routes!(finish_refund))
}

/// Report a payment
///
/// For admins and the `PAYMENTS` role. One that is late, a second one or of the wrong amount is stored as a refund due.
#[utoipa::path(post, path = "/api/admin/orders/{id}/payments", tag = "Payments", params(("id" = String, Path)), request_body = PaymentReport,
    responses((status = 200, description = "What came of it, the first time", body = Reported)))]
async fn report_payment(
    State(shop): WithShop,
    Cashier(cashier): Cashier,
    Named(id): Named<OrderId>,
    Body(report): Body<PaymentReport>,
) -> Result<Answer, Problem> {
    shop.answered_order(&cashier, id, WAIT_FOR_STOCK).await?;
    shop.writer.submit(Command::TakePayment(id, report, cashier.id)).await
}

/// Extend a hold, for a payment that is in progress
///
/// For its buyer, admins and the `PAYMENTS` role. It adds the hold's own length to `pay_by`. Asking again adds nothing.
#[utoipa::path(post, path = "/api/orders/{id}/extend", tag = "Payments", params(("id" = String, Path)),
    responses((status = 200, description = "The order", body = Order)))]
async fn extend_hold(
    State(shop): WithShop,
    Signed(caller): Signed,
    Named(id): Named<OrderId>,
) -> Result<Answer, Problem> {
    shop.writer.submit(Command::ExtendHold(id, caller)).await
}

/// List the payments that have yet to be given back
#[utoipa::path(get, path = "/api/admin/refunds-due", tag = "Payments", params(Paging),
    responses((status = 200, description = "A page of them, by `payment_id`", body = Page<RefundDue>)))]
async fn list_refunds_due(
    State(shop): WithShop,
    _: Cashier,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<RefundDue>>, Problem> {
    let (after, limit) = (paging.after_name()?, paging.limit);
    let due = shop.db.read(move |tx| store::refunds_due(tx, after, limit + 1)).await?;
    Ok(Json(Page::of(due, limit, |due| due.payment_id.to_cursor())))
}

/// Say that a payment has been given back
#[utoipa::path(post, path = "/api/admin/refunds-due/{payment_id}/done", tag = "Payments", params(("payment_id" = String, Path)),
    responses((status = 200, description = "The refund", body = RefundDue)))]
async fn finish_refund(
    State(shop): WithShop,
    Cashier(cashier): Cashier,
    Named(id): Named<PaymentId>,
) -> Result<Answer, Problem> {
    shop.writer.submit(Command::FinishRefund(id, cashier.id)).await
}
