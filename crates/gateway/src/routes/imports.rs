//! Each import is first compared with the shop, which gives its preview and its problems. Only then is it applied.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use axum::extract::{Request, State};
use axum::response::{IntoResponse, Response};
use axum::{Extension, Json};
use sellout_contract::{
    BuyerId, Code, FileChange, FileProblem, Holder, ImportMeaning, ImportOutcome, ImportPreview, ImportReport,
    ItemTerms, LedgerImport, Refusal, Service, Sku,
};
use sellout_files::{Currency, File, ItemLine, Parsed, as_written};
use sellout_runtime::web::{Admin, Key, Problem, Query, whole_body};
use serde::Deserialize;
use serde::de::IgnoredAny;
use utoipa::IntoParams;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::{Front, WithFront};
use crate::actions::Deed;

const LISTED: usize = 100;

#[derive(Default, Deserialize, IntoParams)]
#[serde(default, deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct Options {
    /// Only say what would change.
    dry_run: bool,
    /// Give credits that have been given before. It needs an `Idempotency-Key`.
    again: bool,
    /// For a CSV file that does not show its own, such as `gb18030`.
    encoding: Option<String>,
}

/// A file beside the shop as it stands.
struct Comparison<Row> {
    file: Parsed<Row>,
    changed: usize,
    changes: Vec<FileChange>,
}

pub(super) fn routes() -> OpenApiRouter<Arc<Front>> {
    OpenApiRouter::new().routes(routes!(import_items)).routes(routes!(import_credits))
}

/// Import items from CSV or XLSX
///
/// The columns are `sku`, `name`, `price` and `stock`, which is the whole supply, sold units included. A blank changes nothing.
#[utoipa::path(post, path = "/api/admin/imports/items", tag = "Files", params(Options),
    request_body(content = String, content_type = "application/octet-stream"),
    responses((status = 200, description = "What was done, or why nothing was", body = ImportReport)))]
async fn import_items(
    State(front): WithFront,
    Admin(admin): Admin,
    Query(options): Query<Options>,
    request: Request,
) -> Result<Response, Problem> {
    let _turn = front.importing.lock().await;
    let mut compared = front.read(request, &options, |file| file.items()).await?;
    let lines = || compared.file.rows.iter().map(|(_, row)| row);
    let supplies = lines().filter_map(|row| Some((Holder::from(&row.sku), row.stock?))).collect();
    let (supplies, skus) = (
        LedgerImport { admin, rows: supplies, meaning: ImportMeaning::Supply },
        Vec::from_iter(lines().map(|row| &row.sku)),
    );
    let (catalogue, stock) = tokio::try_join!(
        front.peers[Service::Order].post("/internal/items", &skus),
        front.preview(Service::Stock, &supplies)
    )?;

    let terms = compared.with_items(&catalogue, stock, front.settings.currency);
    if !compared.is_to_apply(&options) {
        return Ok(compared.report(options.dry_run.then_some(ImportOutcome::Previewed), "item"));
    }
    // Stock first, because only it can still refuse.
    front.peers[Service::Stock].post::<IgnoredAny>("/internal/import", &supplies).await?;
    if let Err(cause) = front.peers[Service::Order].post::<()>("/internal/put-items", &terms).await {
        let detail = format!("stock is imported, but names and prices may not be ({cause}): import the file again");
        let deed = Deed(Some("It stopped halfway, and only stock is known to be imported.".to_owned()));
        return Ok((Extension(deed), Problem::from(Code::Unavailable.because(detail))).into_response());
    }
    Ok(compared.report(Some(ImportOutcome::Applied), "item"))
}

/// Import credits from CSV or XLSX
///
/// The columns are `buyer` and `amount`. The same rows a second time change nothing, unless `again` is set.
#[utoipa::path(post, path = "/api/admin/imports/credits", tag = "Files", params(Options),
    request_body(content = String, content_type = "application/octet-stream"),
    responses((status = 200, description = "What was done, or why nothing was", body = ImportReport)))]
async fn import_credits(
    State(front): WithFront,
    Admin(admin): Admin,
    Query(options): Query<Options>,
    request: Request,
) -> Result<Response, Problem> {
    let again = (options.again && !options.dry_run)
        .then(|| Key::of(request.headers()))
        .transpose()?
        .map(|key| key.0.hash().to_string());
    let _turn = front.importing.lock().await;
    let mut compared = front.read(request, &options, |file| file.credits()).await?;
    let rows = compared.file.rows.iter().map(|(_, (buyer, amount))| (Holder::from(buyer), *amount)).collect();
    let credits = LedgerImport { admin, rows, meaning: ImportMeaning::Credit { again } };
    let ImportPreview { standings, is_repeat } = front.preview(Service::Account, &credits).await?;

    if is_repeat && !(options.again && options.dry_run) && compared.file.problems.is_empty() {
        return Ok(compared.report(Some(ImportOutcome::AlreadyImported), "credit"));
    }
    compared.with_balances(standings, front.settings.currency);
    if !compared.is_to_apply(&options) {
        return Ok(compared.report(options.dry_run.then_some(ImportOutcome::Previewed), "credit"));
    }
    front.peers[Service::Account].post::<IgnoredAny>("/internal/import", &credits).await?;
    Ok(compared.report(Some(ImportOutcome::Applied), "credit"))
}

impl Front {
    async fn read<Row: Send + 'static>(
        &self,
        request: Request,
        options: &Options,
        parse: fn(&File<'_>) -> Parsed<Row>,
    ) -> Result<Comparison<Row>, Refusal> {
        let (bytes, encoding, currency) =
            (whole_body(request.into_body()).await?, options.encoding.clone(), self.settings.currency);
        let file = tokio::task::spawn_blocking(move || {
            parse(&File { bytes: &bytes, encoding: encoding.as_deref(), currency })
        })
        .await;
        Ok(Comparison {
            file: file.map_err(|_| Code::Invalid.because("the file cannot be read"))?,
            changed: 0,
            changes: Vec::new(),
        })
    }

    async fn preview(&self, ledger: Service, import: &LedgerImport) -> Result<ImportPreview, Refusal> {
        self.peers[ledger].post("/internal/import-preview", import).await
    }
}

impl Comparison<ItemLine> {
    /// Gives the names and prices that change.
    fn with_items(
        &mut self,
        catalogue: &BTreeMap<Sku, ItemTerms>,
        stock: ImportPreview,
        currency: Currency,
    ) -> Vec<(Sku, ItemTerms)> {
        let (mut standings, mut terms, money) = (stock.standings.into_iter(), Vec::new(), |terms: &ItemTerms| {
            as_written(terms.price.minor_units(), currency)
        });
        for (line, ItemLine { sku, name, price, stock }) in self.file.rows.clone() {
            let (old, stock) = (catalogue.get(&sku), stock.and_then(|wanted| Some((wanted, standings.next()?))));
            let new = name
                .or(old.map(|old| old.name.clone()))
                .zip(price.or(old.map(|old| old.price)))
                .map(|(name, price)| ItemTerms { name, price });
            let Some(new) = new.filter(|_| old.is_some() || stock.is_some()) else {
                self.object(line, format!("{sku:?} is new, so its name, price and stock must not be blank"));
                continue;
            };
            let mut details = Vec::from_iter(old.is_none().then(|| format!("new: {:?} at {}", new.name, money(&new))));
            details.extend(
                old.filter(|old| old.name != new.name).map(|old| format!("name {:?} → {:?}", old.name, new.name)),
            );
            details.extend(
                old.filter(|old| old.price != new.price).map(|old| format!("price {} → {}", money(old), money(&new))),
            );
            terms.extend((!details.is_empty()).then(|| (sku.clone(), new)));
            match stock {
                Some((wanted, (available, supply))) if wanted < supply - available => {
                    self.object(
                        line,
                        format!(
                            "stock: {} of {sku:?} are sold or in sales, and count in its whole supply",
                            supply - available
                        ),
                    );
                }
                Some((wanted, (_, supply))) if wanted != supply => details.push(format!("stock {supply} → {wanted}")),
                _ => {}
            }
            self.note(line, sku.as_str(), details.join(", "));
        }
        terms
    }
}

impl Comparison<(BuyerId, i64)> {
    fn with_balances(&mut self, standings: Vec<(i64, i64)>, currency: Currency) {
        let mut balances = HashMap::new();
        for ((line, (buyer, amount)), (stored, _)) in self.file.rows.clone().into_iter().zip(standings) {
            let (balance, last_line) = balances.entry(buyer.clone()).or_insert((stored, line));
            let [before, after] = [*balance, balance.saturating_add(amount)];
            (*balance, *last_line) = (after, line);
            let detail = (amount != 0)
                .then(|| format!("balance {} → {}", as_written(before, currency), as_written(after, currency)));
            self.note(line, buyer.as_str(), detail.unwrap_or_default());
        }
        for (buyer, (balance, line)) in balances.into_iter().filter(|(_, (balance, _))| *balance < 0) {
            self.object(line, format!("amount: would leave {buyer:?} with {}", as_written(balance, currency)));
        }
    }
}

impl<Row> Comparison<Row> {
    fn note(&mut self, line: u64, name: &str, detail: String) {
        self.changed += usize::from(!detail.is_empty());
        if !detail.is_empty() && self.changes.len() < LISTED {
            self.changes.push(FileChange { line, name: name.to_owned(), detail });
        }
    }

    fn object(&mut self, line: u64, detail: String) {
        self.file.problems.push(FileProblem { line: Some(line), detail });
    }

    fn is_to_apply(&self, options: &Options) -> bool {
        !options.dry_run && self.file.problems.is_empty() && self.changed > 0
    }

    fn report(self, outcome: Option<ImportOutcome>, noun: &str) -> Response {
        let Self { file: Parsed { rows, mut problems, read_as, ignored_columns }, changed, changes } = self;
        let (rows, problem_count) = (rows.len(), problems.len());
        let outcome =
            if problems.is_empty() { outcome.unwrap_or(ImportOutcome::Unchanged) } else { ImportOutcome::Refused };
        let all = counted(rows, noun);
        let summary = match outcome {
            ImportOutcome::Previewed => {
                format!("{changed} of {all} would make a change. Nothing has been changed yet.")
            }
            ImportOutcome::Applied => format!("Imported {all}, of which {changed} made a change."),
            ImportOutcome::Unchanged => format!("The shop already agrees with the file's {all}. Nothing was changed."),
            ImportOutcome::AlreadyImported => format!("This file of {all} was already imported. Nothing was changed."),
            ImportOutcome::Refused => {
                format!("The file has {}. Nothing was changed.", counted(problem_count, "problem"))
            }
        };
        problems.sort_by_key(|problem| problem.line);
        problems.truncate(LISTED);
        let notes =
            ignored_columns.iter().take(LISTED).map(|column| format!("The column {column:?} is ignored.")).collect();
        let deed = Deed((outcome == ImportOutcome::Applied).then(|| summary.clone()));
        let report = ImportReport { outcome, summary, read_as, rows, changed, changes, problems, problem_count, notes };
        (Extension(deed), Json(report)).into_response()
    }
}

fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
