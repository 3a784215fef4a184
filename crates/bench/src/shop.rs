//! The shop under test, as its admin sees it.

use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use axum::http::{Method, Uri};
use futures_util::{StreamExt, TryStreamExt, stream};
use sellout_contract::limits::MAX_BULK_ROWS;
use sellout_contract::{AuditReport, Code, Order, OrderId, Refusal, Role, Sale, SaleState, Stats, Status};
use sellout_gateway::Tokens;
use sellout_runtime::Peer;
use serde_json::{Value, json};
use tokio::time::{Instant, sleep};

const TOKEN_TTL: Duration = Duration::from_hours(6);
const GIVE_UP_AFTER: Duration = Duration::from_mins(2);
const LOOK_EVERY: Duration = Duration::from_millis(10);

pub struct Shop {
    pub(crate) url: Uri,
    tokens: Tokens,
    admin: Peer,
}

impl Shop {
    /// `tokens` has to sign with the shop's secret, because every buyer needs a token of their own.
    pub fn new(url: Uri, tokens: Tokens) -> Result<Self> {
        let admin = tokens.issue(&"bench".parse().map_err(anyhow::Error::msg)?, &[Role::Admin], TOKEN_TTL)?.token;
        Ok(Self { admin: Peer::http(&url)?.bearing(&admin)?, url, tokens })
    }

    pub(crate) fn token_for(&self, buyer: &str) -> Result<String> {
        Ok(self.tokens.issue(&buyer.parse().map_err(anyhow::Error::msg)?, &[], TOKEN_TTL)?.token)
    }

    pub async fn credit(&self, buyers: &[String], amount: i64) -> Result<()> {
        for buyers in buyers.chunks(MAX_BULK_ROWS) {
            let credits: Vec<_> = buyers.iter().map(|buyer| json!({"buyer": buyer, "amount": amount})).collect();
            self.admin(Method::POST, "credits", json!({"credits": credits})).await?;
        }
        Ok(())
    }

    pub(crate) async fn stock(&self, skus: &[String], price: i64, units: i64) -> Result<()> {
        let put = async |sku: &String| {
            self.admin(Method::PUT, &format!("items/{sku}"), json!({"name": sku, "price": price})).await.map(drop)
        };
        stream::iter(skus).map(put).buffer_unordered(32).try_collect::<()>().await?;
        let adjustments: Vec<_> = skus.iter().map(|sku| json!({"sku": sku, "delta": units})).collect();
        self.admin(Method::POST, "stock", json!({"adjustments": adjustments})).await.map(drop)
    }

    pub(crate) async fn empty_stock(&self, skus: &[String]) -> Result<()> {
        let removal = async |sku: &String| {
            let item = self.admin.get::<Value>(&format!("/api/items/{sku}")).await;
            let Some(item) = unless_missing(item.map_err(Into::into))? else { return Ok(None) };
            let available = item["available"].as_i64().context("stock does not answer")?;
            anyhow::Ok(Some(json!({"sku": sku, "delta": -available})))
        };
        let adjustments: Vec<_> = stream::iter(skus).map(removal).buffer_unordered(32).try_collect().await?;
        let adjustments: Vec<_> = adjustments.into_iter().flatten().collect();
        if !adjustments.is_empty() {
            self.admin(Method::POST, "stock", json!({"adjustments": adjustments})).await?;
        }
        Ok(())
    }

    pub(crate) async fn end_sale(&self, name: &str) -> Result<()> {
        unless_missing(self.admin(Method::POST, &format!("sales/{name}/end"), json!({})).await).map(drop)
    }

    /// The sale and its one item are both called `name`.
    pub async fn open_sale(&self, name: &str, price: i64, units: i64, per_buyer: i64) -> Result<()> {
        self.open_sale_with(name, price, units, json!({"per_buyer": per_buyer})).await
    }

    pub(crate) async fn open_sale_with(&self, name: &str, price: i64, units: i64, terms: Value) -> Result<()> {
        self.stock(&[name.to_owned()], price, units).await?;
        self.put_sale(name, price, units, terms).await?;
        let prepared = async || Ok(Some(self.sale(name).await?.state).filter(|state| *state != SaleState::Preparing));
        let state = wait_for("stock to be set aside", prepared).await?;
        ensure!(state != SaleState::Rejected, "the sale is {state}");
        Ok(())
    }

    pub(crate) async fn put_sale(&self, name: &str, price: i64, units: i64, mut terms: Value) -> Result<()> {
        terms["items"] = json!([{"sku": name, "price": price, "quantity": units}]);
        self.admin(Method::PUT, &format!("sales/{name}"), terms).await.map(drop)
    }

    pub async fn sale(&self, name: &str) -> Result<Sale> {
        Ok(self.admin.get(&format!("/api/sales/{name}")).await?)
    }

    /// Waits until no order is unpaid and no event is in an outbox, and gives the number of paid orders.
    pub(crate) async fn settled(&self) -> Result<i64> {
        let quiet = async || {
            let stats: Stats = self.admin.get("/api/admin/stats").await?;
            let orders = stats.orders.filter(|_| stats.outbox_pending == Some(0));
            let orders =
                orders.filter(|orders| orders.iter().all(|(status, count)| !status.is_pending() || *count == 0));
            Ok(orders.and_then(|orders| orders.get(&Status::Paid).copied()))
        };
        wait_for("the shop's orders to settle", quiet).await
    }

    pub(crate) async fn audit(&self) -> Result<AuditReport> {
        self.admin.get("/api/admin/audit").await.context("the audit could not be run")
    }

    pub(crate) async fn is_paid_in_time(&self, order: OrderId) -> bool {
        self.admin
            .get(&format!("/api/orders/{order}?wait=10s"))
            .await
            .is_ok_and(|order: Order| order.status == Status::Paid)
    }

    pub(crate) fn path_to(&self, route: &str) -> Result<Uri> {
        Ok(format!("{}{route}", self.url.path().trim_end_matches('/')).parse()?)
    }

    pub(crate) async fn admin(&self, method: Method, route: &str, body: Value) -> Result<Value> {
        let mut request = Peer::request(method.clone(), &format!("/api/admin/{route}"), body.to_string())?;
        request.headers_mut().insert("idempotency-key", fastrand::u64(..).into());
        self.admin.ask(request).await.with_context(|| format!("{method} /api/admin/{route} failed"))
    }
}

/// A test that was cut short has not made all its sales and items.
fn unless_missing(answer: Result<Value>) -> Result<Option<Value>> {
    match answer {
        Err(error) if error.downcast_ref().is_some_and(|refusal: &Refusal| refusal.code == Code::NotFound) => Ok(None),
        other => other.map(Some),
    }
}

pub(crate) async fn wait_for<T>(what: &str, look: impl AsyncFn() -> Result<Option<T>>) -> Result<T> {
    let deadline = Instant::now() + GIVE_UP_AFTER;
    while Instant::now() < deadline {
        if let Some(found) = look().await? {
            return Ok(found);
        }
        sleep(LOOK_EVERY).await;
    }
    bail!("waited {GIVE_UP_AFTER:?} for {what}")
}
