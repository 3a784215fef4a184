use axum::Json;
use axum::extract::State;
use sellout_contract::{Action, ActionId, BuyerId, Page, Time};
use sellout_db::{Rows, Tx, row};
use sellout_runtime::web::{Admin, Body, Paging, Problem, Query};

use super::WithOffice;

row! {
    struct ActionRow in "actions" {
        id: ActionId;
        done_at: Time,
        admin: BuyerId,
        method: String,
        path: String,
        detail: Option<String>,
    }
}

/// The gateway makes the id, so a repeat stores nothing.
pub(super) async fn record(State(office): WithOffice, Body(action): Body<Action>) -> Result<Json<()>, Problem> {
    let Action { id, at, admin, method, path, detail } = action;
    let row = ActionRow { id, done_at: at, admin, method, path, detail };
    let store = move |tx: &mut Tx<'_>| {
        let stored: Rows<ActionRow> = tx.find([id])?;
        tx.insert(stored.get(&id).is_none().then_some(&row))
    };
    Ok(Json(office.chores.run(store).await?))
}

/// List what admins have changed
#[utoipa::path(get, path = "/api/admin/actions", tag = "Books", params(Paging),
    responses((status = 200, description = "A page of actions, newest first", body = Page<Action>)))]
pub(super) async fn list_actions(
    State(office): WithOffice,
    _: Admin,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<Action>>, Problem> {
    let (before, limit) = (paging.after()?.unwrap_or(ActionId::MAX), paging.limit);
    let rows =
        office.db.read(move |tx| tx.select("WHERE id < ? ORDER BY id DESC LIMIT ?", &[&before, &(limit + 1)])).await?;
    let action = |ActionRow { id, done_at, admin, method, path, detail }| Action {
        id,
        at: done_at,
        admin,
        method,
        path,
        detail,
    };
    Ok(Json(Page::of(rows, limit, |row: &ActionRow| row.id.to_string()).map(action)))
}
