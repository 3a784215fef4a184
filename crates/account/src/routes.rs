use std::sync::Arc;

use axum::extract::State;
use axum::routing::post;
use axum::{Json, Router};
use sellout_contract::limits::{MAX_BULK_ROWS, one_to, signed_amount};
use sellout_contract::{BuyerId, Credentials, Holder, Page, User, UserTerms};
use sellout_runtime::ledger::{Adjusted, Adjustment, EntryView, Ledger};
use sellout_runtime::web::{Admin, Body, Idempotent, Key, Named, Paging, Problem, Query};
use serde::Deserialize;
use utoipa::ToSchema;
use utoipa::openapi::OpenApi;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::Balances;
use crate::users::Users;

struct Accounts {
    ledger: Ledger<Balances>,
    users: Users,
}

type WithAccounts = State<Arc<Accounts>>;

fn public() -> OpenApiRouter<Arc<Accounts>> {
    OpenApiRouter::new()
        .routes(routes!(credit))
        .routes(routes!(balance_ledger))
        .routes(routes!(put_user))
        .routes(routes!(list_users))
}

pub fn openapi() -> OpenApi {
    public().into_openapi()
}

pub(crate) fn router(ledger: Ledger<Balances>, users: Users) -> Router {
    Router::from(public()).route("/internal/login", post(log_in)).with_state(Arc::new(Accounts { ledger, users }))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Credits {
    #[serde(deserialize_with = "one_to::<MAX_BULK_ROWS, _, _>")]
    #[schema(min_items = 1, max_items = 10_000)]
    credits: Vec<Credit>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Credit {
    buyer: BuyerId,
    /// In minor units. A negative amount debits.
    #[serde(deserialize_with = "signed_amount")]
    #[schema(example = 5000)]
    amount: i64,
}

/// Credit or debit buyers
///
/// All credits apply, or none.
#[utoipa::path(post, path = "/api/admin/credits", tag = "Buyers", params(Key), request_body = Credits, responses(
    (status = 201, description = "Applied", body = Adjusted), (status = 200, description = "A repeat", body = Adjusted)))]
async fn credit(
    State(accounts): WithAccounts,
    Admin(admin): Admin,
    Key(key): Key,
    Body(Credits { credits }): Body<Credits>,
) -> Result<Idempotent<Adjusted>, Problem> {
    let rows = credits.iter().map(|credit| (Holder::from(&credit.buyer), credit.amount));
    accounts.ledger.adjust(Adjustment::new(admin, &key, rows)).await
}

/// Explain a buyer's balance
#[utoipa::path(get, path = "/api/admin/ledgers/account/{buyer}", tag = "Books", params(("buyer" = String, Path), Paging),
    responses((status = 200, description = "Their entries, oldest first", body = Page<EntryView>)))]
async fn balance_ledger(
    State(accounts): WithAccounts,
    _: Admin,
    Named(buyer): Named<Holder>,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<EntryView>>, Problem> {
    accounts.ledger.history(buyer, paging).await
}

/// Create a login, or change its password and roles
#[utoipa::path(put, path = "/api/admin/users/{name}", tag = "Buyers", params(("name" = String, Path)), request_body = UserTerms,
    responses((status = 200, description = "The user", body = User)))]
async fn put_user(
    State(accounts): WithAccounts,
    _: Admin,
    Named(name): Named<BuyerId>,
    Body(terms): Body<UserTerms>,
) -> Result<Json<User>, Problem> {
    accounts.users.put(name, terms).await.map(Json)
}

/// List logins
#[utoipa::path(get, path = "/api/admin/users", tag = "Buyers", params(Paging),
    responses((status = 200, description = "A page of users", body = Page<User>)))]
async fn list_users(
    State(accounts): WithAccounts,
    _: Admin,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<User>>, Problem> {
    let users = accounts.users.list(paging.after_name()?, paging.limit + 1).await?;
    Ok(Json(Page::of(users, paging.limit, |user| user.name.to_cursor())))
}

async fn log_in(State(accounts): WithAccounts, Body(credentials): Body<Credentials>) -> Result<Json<User>, Problem> {
    accounts.users.verify(credentials).await.map(Json)
}
