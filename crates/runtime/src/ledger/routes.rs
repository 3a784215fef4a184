//! What others can ask of a ledger.

use std::collections::BTreeMap;

use axum::extract::State;
use axum::routing::{get, post};
use axum::{Json, Router};
use sellout_contract::{
    AdjustmentId, Cause, Entry, EntryRange, EntryState, Finding, Holder, ImportPreview, LedgerImport, Page, Time,
};
use sellout_db::{Db, Tx};
use serde::Serialize;
use utoipa::ToSchema;

use super::store::{self, Balance, EntryRow};
use super::{Adjustment, Book, Bookkeeper, Command};
use crate::web::{Body, Idempotent, Paging, Problem};
use crate::{Loader, Writer};

/// A running ledger, for its service's routes.
pub struct Ledger<B: Book> {
    db: Db,
    writer: Writer<Bookkeeper<B>>,
    balances: Loader<Holder, Balance>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, ToSchema)]
pub struct Adjusted {
    /// Stands beside each change in the ledger.
    pub id: AdjustmentId,
    /// How many SKUs or buyers it changed.
    pub holders: usize,
}

/// One change to a quantity or balance, which is the sum of all its entries' `net`.
#[derive(Serialize, ToSchema)]
#[schema(as = LedgerEntry)]
pub struct EntryView {
    cause: Cause,
    /// The id of the order or adjustment, or of the sale's lot.
    id: String,
    at: Time,
    state: EntryState,
    /// The change that was asked for.
    amount: i64,
    /// The part of it that stands.
    net: i64,
    /// The sale, or the admin who made the adjustment.
    note: Option<String>,
}

impl<B: Book> Ledger<B> {
    pub(super) fn new(db: &Db, writer: Writer<Bookkeeper<B>>) -> Self {
        Self { db: db.clone(), writer, balances: Loader::of_rows(db) }
    }

    pub async fn adjust(&self, adjustment: Adjustment) -> Result<Idempotent<Adjusted>, Problem> {
        Ok(self.writer.submit(Command::Adjust(adjustment)).await?.expect("an adjustment has an answer"))
    }

    pub async fn history(&self, holder: Holder, paging: Paging) -> Result<Json<Page<EntryView>>, Problem> {
        let (after, limit) = (paging.after()?.unwrap_or(0), paging.limit);
        let entries = self.db.scan(move |tx| store::history(tx, &holder, after, limit + 1)).await?;
        let view = |EntryRow { serial, cause, state, amount, net, note, recorded_at, .. }| EntryView {
            cause,
            id: cause.id(serial),
            at: recorded_at,
            state,
            amount,
            net,
            note,
        };
        Ok(Json(Page::of(entries, limit, |entry| entry.serial.to_string()).map(view)))
    }
}

impl<B: Book> Clone for Ledger<B> {
    fn clone(&self) -> Self {
        Self { db: self.db.clone(), writer: self.writer.clone(), balances: self.balances.clone() }
    }
}

pub(super) fn internal<B: Book>(ledger: Ledger<B>) -> Router {
    Router::new()
        .route("/internal/balances", post(balances))
        .route("/internal/entries", post(entries))
        .route("/internal/import", post(import))
        .route("/internal/import-preview", post(preview_import))
        .route("/internal/warm", get(warm))
        .route("/internal/check", get(check))
        .with_state(ledger)
}

async fn balances<B: Book>(
    State(ledger): State<Ledger<B>>,
    Body(holders): Body<Vec<Holder>>,
) -> Result<Json<BTreeMap<Holder, i64>>, Problem> {
    let found = ledger.balances.load(holders.clone()).await?;
    let amount = |holder: &Holder| found.get(holder).map_or(0, |balance| balance.amount);
    Ok(Json(holders.into_iter().map(|holder| (holder.clone(), amount(&holder))).collect()))
}

async fn entries<B: Book>(
    State(ledger): State<Ledger<B>>,
    Body(range): Body<EntryRange>,
) -> Result<Json<Vec<Entry>>, Problem> {
    // Orders come in short ranges. The few entries of other causes lie scattered over the whole ledger.
    let read = move |tx: &mut Tx<'_>| store::entries(tx, range);
    let rows = if range.cause == Cause::Order { ledger.db.read(read).await } else { ledger.db.scan(read).await }?;
    Ok(Json(rows.into_iter().map(Entry::from).collect()))
}

async fn import<B: Book>(
    State(ledger): State<Ledger<B>>,
    Body(import): Body<LedgerImport>,
) -> Result<Idempotent<Adjusted>, Problem> {
    ledger.adjust(Adjustment::imported(import)?).await
}

async fn preview_import<B: Book>(
    State(ledger): State<Ledger<B>>,
    Body(import): Body<LedgerImport>,
) -> Result<Json<ImportPreview>, Problem> {
    let (holders, adjustment) =
        (import.rows.iter().map(|(holder, _)| holder.clone()).collect(), Adjustment::imported(import)?);
    Ok(Json(ledger.db.read(move |tx| store::preview(tx, holders, &adjustment)).await?))
}

async fn check<B: Book>(State(ledger): State<Ledger<B>>) -> Result<Json<Vec<Finding>>, Problem> {
    Ok(Json(ledger.db.scan(store::check::<B>).await?))
}

async fn warm<B: Book>(State(ledger): State<Ledger<B>>) -> Result<Json<i64>, Problem> {
    Ok(Json(ledger.db.scan(store::warm).await?))
}
