//! Logouts. Each gateway keeps a copy of them, and asks for the new ones.

use axum::extract::State;
use axum::routing::post;
use axum::{Json, Router};
use sellout_contract::{Revocation, RevocationRange, Time};
use sellout_db::{Db, Rows, Tx, row};
use sellout_runtime::Chores;
use sellout_runtime::web::{Body, Problem};

row! {
    struct Revoked in "revocations" {
        token: i64;
        expires_at: Time,
        revoked_at: Time,
    }
}

pub(crate) fn routes(db: Db, chores: Chores) -> Router {
    Router::new()
        .route("/internal/revoke", post(revoke).with_state(chores))
        .route("/internal/revocations", post(list).with_state(db))
}

async fn revoke(State(chores): State<Chores>, Body(revocation): Body<Revocation>) -> Result<Json<()>, Problem> {
    let Revocation { token, expires_at, .. } = revocation;
    let store = move |tx: &mut Tx<'_>| {
        let revoked_at = Time::now();
        tx.execute("DELETE FROM {revocations} WHERE expires_at < ?", &[&revoked_at])?;
        let mut stored: Rows<Revoked> = tx.lock([token])?;
        stored.put(Revoked { token, expires_at, revoked_at });
        stored.save(tx)
    };
    Ok(Json(chores.run(store).await?))
}

async fn list(State(db): State<Db>, Body(range): Body<RevocationRange>) -> Result<Json<Vec<Revocation>>, Problem> {
    const AFTER: &str = "WHERE revoked_at >= ? AND (revoked_at > ? OR token > ?) ORDER BY revoked_at, token LIMIT ?";
    let rows = db
        .read(move |tx| tx.select(AFTER, &[&range.revoked_at, &range.revoked_at, &range.token, &range.limit]))
        .await?;
    Ok(Json(
        rows.into_iter()
            .map(|Revoked { token, expires_at, revoked_at }| Revocation { token, expires_at, revoked_at })
            .collect(),
    ))
}
