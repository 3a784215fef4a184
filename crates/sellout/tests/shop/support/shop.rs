//! A running shop, and what its admin and buyers do.

use serde_json::{Value, json};

use super::{Answer, Client, Deployment, SECRET, Traffic, cart, eventually, internal_port, sign};

/// Of every item that the tests make, in sales too. It earns 19 points.
pub(crate) const PRICE: i64 = 1999;

pub(crate) struct Shop {
    pub(crate) deployment: Deployment,
    pub(crate) anyone: Client,
    pub(crate) admin: Client,
    audited: bool,
}

impl Shop {
    pub(crate) async fn open() -> Self {
        Self::open_with(&[]).await
    }

    /// `settings` are environment variables.
    pub(crate) async fn open_with(settings: &[(&str, &str)]) -> Self {
        Self::on(Deployment::under_test(settings).await)
    }

    pub(crate) fn on(deployment: Deployment) -> Self {
        let anyone = deployment.gateways();
        Self { deployment, admin: anyone.as_admin(), anyone, audited: false }
    }

    /// As a load balancer would, once a gateway has died.
    pub(crate) fn use_running_gateways(&mut self) {
        self.anyone = self.deployment.gateways();
        self.admin = self.anyone.as_admin();
    }

    pub(crate) async fn traffic(&self) -> Traffic {
        Traffic::start(self, self.deployment.gateway_urls()).await
    }

    /// Runs `sellout audit --json`, and gives its exit code and report.
    pub(crate) fn audit_command(&self, args: &[&str]) -> (i32, Value) {
        let output = self.deployment.command(&["audit", "--json"]).args(args).output().unwrap();
        (output.status.code().unwrap(), serde_json::from_slice(&output.stdout).unwrap_or_default())
    }

    pub(crate) fn buyer(&self, name: &str) -> Client {
        self.anyone.bearing(&sign(json!({"sub": name}), SECRET))
    }

    /// The shop's payment system.
    pub(crate) fn provider(&self) -> Client {
        self.anyone.bearing(&sign(json!({"sub": "provider", "roles": ["PAYMENTS"]}), SECRET))
    }

    pub(crate) async fn pay(&self, order: &str, payment_id: &str, amount: i64) -> Answer {
        self.provider()
            .post(&format!("/api/admin/orders/{order}/payments"), json!({"payment_id": payment_id, "amount": amount}))
            .await
    }

    pub(crate) async fn item(&self, sku: &str, units: i64) {
        self.admin.put(&format!("/api/admin/items/{sku}"), json!({"name": sku, "price": PRICE})).await.ok();
        self.restock(sku, units).await.ok();
    }

    pub(crate) async fn restock(&self, sku: &str, delta: i64) -> Answer {
        self.admin.post("/api/admin/stock", json!({"adjustments": [{"sku": sku, "delta": delta}]})).await
    }

    pub(crate) async fn credit(&self, buyers: &[impl AsRef<str>], amount: i64) {
        let credits: Vec<_> = buyers.iter().map(|buyer| json!({"buyer": buyer.as_ref(), "amount": amount})).collect();
        self.admin.post("/api/admin/credits", json!({"credits": credits})).await.ok();
    }

    /// Stocks the item `drop`, and puts all of it in the sale `drop`.
    pub(crate) async fn sale(&self, units: i64, mut terms: Value) {
        self.item("drop", units).await;
        terms["items"] = json!([{"sku": "drop", "price": PRICE, "quantity": units}]);
        self.put_sale(terms).await;
    }

    /// Returns the sale `drop` once stock has answered.
    pub(crate) async fn put_sale(&self, terms: Value) -> Value {
        self.admin.put("/api/admin/sales/drop", terms).await.ok();
        let prepared =
            async || Some(self.anyone.get("/api/sales/drop").await.ok()).filter(|sale| sale["state"] != "preparing");
        eventually("the sale to be prepared", prepared).await
    }

    /// Asks for one unit of the sale `drop`, with a fresh key.
    pub(crate) async fn buy(&self, buyer: &str) -> Answer {
        self.buyer(buyer).post("/api/sales/drop/orders", cart(&[("drop", 1)])).await
    }

    /// Asks for one unit of the sale `drop`, always with the same key.
    pub(crate) async fn buy_once(&self, buyer: &str) -> Answer {
        self.buyer(buyer).keyed("once").post("/api/sales/drop/orders", cart(&[("drop", 1)])).await
    }

    pub(crate) async fn order(&self, buyer: &str, lines: &[(&str, i64)]) -> Answer {
        self.buyer(buyer).post("/api/orders", cart(lines)).await
    }

    /// The order once it is paid or cancelled, as its status and any reason: `PAID`, `CANCELLED by_buyer`.
    pub(crate) async fn fate(&self, order: &str) -> String {
        let order = self.admin.get(&format!("/api/orders/{order}?wait=60s")).await.ok();
        [&order["status"], &order["reason"]].iter().filter_map(|word| word.as_str()).collect::<Vec<_>>().join(" ")
    }

    pub(crate) async fn available(&self, sku: &str) -> i64 {
        self.anyone.get(&format!("/api/items/{sku}")).await.ok()["available"].as_i64().unwrap()
    }

    /// Balance and points.
    pub(crate) async fn wallet(&self, buyer: &str) -> (i64, i64) {
        let me = self.buyer(buyer).get("/api/me").await.ok();
        (me["balance"].as_i64().unwrap(), me["points"].as_i64().unwrap())
    }

    /// The remaining and held units of the first item in the sale `drop`.
    pub(crate) async fn left(&self) -> (i64, i64) {
        let item = &self.anyone.get("/api/sales/drop").await.ok()["items"][0];
        (item["remaining"].as_i64().unwrap(), item["held"].as_i64().unwrap())
    }

    /// Waits until the audit finds nothing unsettled, and gives the statuses that orders have with their counts.
    pub(crate) async fn settle(&self) -> Value {
        let quiet = async || {
            let report = Some(self.admin.get("/api/admin/audit").await).filter(|answer| answer.status != 503)?.ok();
            assert_eq!(report["ok"], true, "{report:#}");
            let stats = Some(self.admin.get("/api/admin/stats").await).filter(|answer| answer.status != 503)?.ok();
            let on_hold = self.admin.get("/api/orders?status=STOCK_CONFIRMED").await.body["data"]
                .as_array()?
                .iter()
                .filter(|order| order["pay_by"].is_string())
                .count();
            let is_pending = stats["orders"]["CREATED"] != 0 || stats["orders"]["STOCK_CONFIRMED"] != on_hold;
            (report["unsettled"] == 0 && stats["outbox_pending"] == 0 && !is_pending).then_some(stats)
        };
        let stats = eventually("the shop to settle", quiet).await;
        stats["orders"].as_object().unwrap().clone().into_iter().filter(|(_, count)| count != 0).collect()
    }

    /// Waits until a gateway has this value for a setting, and gives all that it shows.
    pub(crate) async fn setting_becomes(&self, key: &str, value: Value) -> Value {
        let mut shown = Value::Null;
        for url in self.deployment.gateway_urls() {
            let admin = Client::new([url]).as_admin();
            let has_it = async || {
                Some(admin.get("/api/admin/settings").await.ok()).filter(|all| all["settings"][key]["value"] == value)
            };
            shown = eventually(&format!("{key} to be {value}"), has_it).await;
        }
        shown
    }

    /// Waits for a line in the log that has all these words.
    pub(crate) async fn logs(&self, words: &[&str]) -> String {
        let has_them = |line: &&str| words.iter().all(|word| line.contains(word));
        eventually(&format!("{words:?} in the log"), async || {
            self.deployment.log().lines().find(has_them).map(String::from)
        })
        .await
    }

    /// The sum of a series over all processes.
    pub(crate) async fn metric(&self, series: &str) -> f64 {
        let mut sum = 0.0;
        for node in &self.deployment.nodes {
            let text = internal_port(node).get("/metrics").await.ok();
            sum += text
                .as_str()
                .unwrap()
                .lines()
                .filter_map(|line| line.strip_prefix(series)?.trim().parse::<f64>().ok())
                .sum::<f64>();
        }
        sum
    }

    /// Checks that each of these receipts is for an order that exists and is paid.
    pub(crate) async fn assert_paid(&self, receipts: &[String]) {
        let paid = self.admin.list("/api/orders?status=PAID&limit=1000").await;
        let paid: std::collections::HashSet<_> = paid.iter().map(|order| order["id"].as_str().unwrap()).collect();
        let lost: Vec<_> = receipts.iter().filter(|receipt| !paid.contains(receipt.as_str())).collect();
        assert!(lost.is_empty(), "acknowledged, but not paid: {lost:?}");
    }

    /// Every test ends here.
    pub(crate) async fn close(mut self) {
        self.settle().await;
        assert_eq!(self.admin.get("/api/admin/stats").await.ok()["dead_letters"], 0);
        self.audited = true;
    }
}

impl Drop for Shop {
    fn drop(&mut self) {
        assert!(self.audited || std::thread::panicking(), "a test must end with `shop.close()`");
    }
}
