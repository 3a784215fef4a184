//! Events that can never succeed as things stand. They are kept, with the cause, until an admin replays or discards
//! them, so that they neither block the others nor get lost.

use std::sync::Arc;

use axum::extract::State;
use axum::http::StatusCode;
use axum::routing::{delete, get, post};
use axum::{Json, Router};
use sellout_bus::Letter;
use sellout_contract::{Code, DeadLetter, DeadLetterId, OrderId, Page, Serials, Service, Time};
use sellout_db::{Db, Result, Rows, Tx, row};
use xxhash_rust::xxh3::xxh3_64;

use crate::inbox::Inbox;
use crate::web::{Admin, Body, Named, Paging, Problem, Query};
use crate::{Chores, Machine};

row! {
    struct Parked in "dead_letters" {
        id: DeadLetterId;
        /// A letter that is delivered again after a crash is recognised by this, and parked once.
        digest: i64,
        event_type: String,
        cause: String,
        body: String,
        parked_at: Time,
    }
}

pub(crate) async fn keep(service: Service, chores: &Chores, letters: Vec<Letter>) -> Result<()> {
    let Some(first) = letters.first() else { return Ok(()) };
    tracing::warn!(role = %service, count = letters.len(), cause = first.cause, "parking events as dead letters");
    chores.run(move |tx| park(tx, &letters)).await
}

pub fn park(tx: &mut Tx<'_>, letters: &[Letter]) -> Result<()> {
    let (mut serials, parked_at) = (Serials::default(), Time::now());
    letters.iter().try_for_each(|Letter { event_type, body, cause }| {
        let digest = (xxh3_64(event_type.as_bytes()) ^ xxh3_64(body.as_bytes())).cast_signed();
        if !tx.column::<i64>("SELECT id FROM {dead_letters} WHERE digest = ?", &[&digest])?.is_empty() {
            return Ok(());
        }
        let (event_type, body, cause) = (event_type.clone(), body.clone(), cause.clone());
        tx.insert([&Parked { id: serials.next(parked_at), digest, event_type, cause, body, parked_at }])
    })
}

pub(crate) fn count(tx: &mut Tx<'_>) -> Result<i64> {
    Ok(tx.column("SELECT COUNT(*) FROM {dead_letters}", &[])?.pop().unwrap_or(0))
}

struct Letters<M: Machine> {
    db: Db,
    inbox: Arc<Inbox<M>>,
}

pub(crate) const PATHS: [&str; 3] =
    ["/api/admin/dead-letters", "/api/admin/dead-letters/{id}", "/api/admin/dead-letters/{id}/replay"];

/// One service's letters. The gateway joins them into the admin's list.
pub(crate) fn routes<M: Machine>(db: Db, inbox: Arc<Inbox<M>>) -> Router {
    let [all, one, again] = PATHS;
    Router::new()
        .route(all, get(list))
        .route(one, delete(discard))
        .route(again, post(replay))
        .route("/internal/parked", post(about_order))
        .with_state(Arc::new(Letters { db, inbox }))
}

async fn about_order<M: Machine>(
    State(letters): State<Arc<Letters<M>>>,
    Body(order): Body<OrderId>,
) -> Result<Json<Option<DeadLetterId>>, Problem> {
    const MENTIONING: &str = "SELECT id FROM {dead_letters} WHERE body LIKE ? LIMIT 1";
    let mut found = letters.db.read(move |tx| tx.column(MENTIONING, &[&format!("%{order}%")])).await?;
    Ok(Json(found.pop()))
}

async fn list<M: Machine>(
    State(letters): State<Arc<Letters<M>>>,
    _: Admin,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<DeadLetter>>, Problem> {
    let (after, limit) = (paging.after::<DeadLetterId>()?.unwrap_or_default(), paging.limit);
    let read = move |tx: &mut Tx<'_>| tx.select("WHERE id > ? ORDER BY id LIMIT ?", &[&after, &(limit + 1)]);
    let page = Page::of(letters.db.read(read).await?, limit, |parked: &Parked| parked.id.to_string());
    let service = letters.inbox.service;
    Ok(Json(page.map(|Parked { id, event_type, cause, body, parked_at, .. }| DeadLetter {
        id,
        service,
        event_type,
        cause,
        body,
        parked_at,
    })))
}

async fn replay<M: Machine>(
    State(letters): State<Arc<Letters<M>>>,
    _: Admin,
    Named(id): Named<DeadLetterId>,
) -> Result<StatusCode, Problem> {
    let still_fails = |letter: Letter| Code::WrongState.because(format!("it still fails: {}", letter.cause));
    let parked = letters.find(id).await?;
    if let Some(command) = letters.inbox.machine.take_back(&parked.body) {
        letters.inbox.writer.submit(command).await?;
        return letters.delete(id).await;
    }
    let event = Letter::or_event(&parked.event_type, &parked.body, "").map_err(still_fails)?;
    match letters.inbox.apply(vec![&event]).await?.pop() {
        Some(letter) => Err(still_fails(letter).into()),
        None => letters.delete(id).await,
    }
}

async fn discard<M: Machine>(
    State(letters): State<Arc<Letters<M>>>,
    _: Admin,
    Named(id): Named<DeadLetterId>,
) -> Result<StatusCode, Problem> {
    letters.find(id).await?;
    letters.delete(id).await
}

impl<M: Machine> Letters<M> {
    async fn find(&self, id: DeadLetterId) -> Result<Parked, Problem> {
        let found: Rows<Parked> = self.db.read(move |tx| tx.find([id])).await?;
        Ok(found.into_iter().next().ok_or_else(|| Code::NotFound.because(format!("there is no dead letter {id}")))?)
    }

    async fn delete(&self, id: DeadLetterId) -> Result<StatusCode, Problem> {
        self.inbox.writer.chores().run(move |tx| tx.execute("DELETE FROM {dead_letters} WHERE id = ?", &[&id])).await?;
        Ok(StatusCode::NO_CONTENT)
    }
}
