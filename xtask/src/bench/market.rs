//! A shop with buyers and goods in it, and what a crowd does there.

use std::fs;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use sellout_testbed::{run, wait_until};
use serde_json::{Value, json};

use super::crowd::{Crowd, Rush};
use crate::shop::Shop;

pub(super) const BUYERS: usize = 100_000;
const PLENTY: u64 = 1_000_000_000;

pub(super) struct Market {
    pub(super) shop: Shop,
    pub(super) tokens: Vec<String>,
}

/// Spread over the whole index, as real names are, and the same in every run.
pub(super) fn buyer(number: usize) -> String {
    format!("buyer-{}", fastrand::Rng::with_seed(number as u64).u64(..10_u64.pow(12)))
}

impl Market {
    pub(super) fn open(shop: Shop) -> Result<Self> {
        let tokens = (0..BUYERS).map(|number| shop.token(&buyer(number), &[])).collect::<Result<_>>()?;
        let market = Self { shop, tokens };
        market.import_credits()?;
        Ok(market)
    }

    /// Gives the seconds that it took.
    pub(super) fn import_credits(&self) -> Result<f64> {
        let rows = (0..BUYERS).map(|number| format!("{},1000000.00\n", buyer(number)));
        self.import("credits --again", "buyer,amount\n".to_owned() + &rows.collect::<String>())
    }

    pub(super) fn import_items(&self, skus: impl Iterator<Item = String>) -> Result<f64> {
        let rows = skus.map(|sku| format!("{sku},The {sku},19.99,{PLENTY}\n"));
        self.import("items", "sku,name,price,stock\n".to_owned() + &rows.collect::<String>())
    }

    fn import(&self, what: &str, file: String) -> Result<f64> {
        fs::write(self.shop.folder.path().join("file.csv"), file)?;
        self.time_command(&format!("import {what} file.csv"))
    }

    pub(super) fn time_command(&self, arguments: &str) -> Result<f64> {
        let began = Instant::now();
        run(&mut self.shop.command(arguments))?;
        Ok(began.elapsed().as_secs_f64())
    }

    /// Opens sales of one item each, which is called as its sale is. `terms` replace the usual ones.
    pub(super) fn sales(&self, names: &[String], terms: &Value) -> Result<Crowd> {
        self.import_items(names.iter().cloned())?;
        let open = |name: &String| {
            let item = json!({"sku": name, "price": 1999, "quantity": terms.get("quantity").unwrap_or(&json!(PLENTY))});
            let sale = json!({"items": [item], "per_buyer": PLENTY, "payment": terms["payment"].as_str().unwrap_or("balance")});
            self.shop.ask(&format!("PUT /api/admin/sales/{name} {sale}"))?;
            let is_open = || Ok((self.shop.ask(&format!("GET /api/sales/{name}"))?["state"] == "open").then_some(()));
            wait_until("the sale to open", is_open)?;
            Ok(format!("POST /api/sales/{name}/orders {}", json!({"lines": [{"sku": name, "quantity": 1}]})))
        };
        Crowd::new(&self.tokens, &names.iter().map(open).collect::<Result<Vec<_>>>()?)
    }

    pub(super) fn hot_sale(&self) -> Result<Crowd> {
        self.sales(&["hot".to_owned()], &json!({}))
    }

    /// Of one to five lines.
    pub(super) fn carts(&self, skus: usize) -> Result<Crowd> {
        self.import_items((0..skus).map(|number| format!("item-{number}")))?;
        let line = |_| json!({"sku": format!("item-{}", fastrand::usize(..skus)), "quantity": fastrand::u8(1..=3)});
        let cart =
            |_| format!("POST /api/orders {}", json!({"lines": Vec::from_iter((0..fastrand::u8(1..=5)).map(line))}));
        Crowd::new(&self.tokens, &Vec::from_iter((0..20_011).map(cart)))
    }

    /// Orders a second, from the first request until the last order is paid and has its points.
    pub(super) fn settle(&self, crowd: &Crowd) -> Result<(f64, Rush)> {
        let before = self.paid_when_quiet()?;
        let rush = crowd.press(&self.shop.url())?;
        let paid = self.paid_when_quiet()? - before;
        ensure!(rush.refused == 0.0, "{} orders were refused", rush.refused);
        ensure!(paid >= rush.answered, "{} orders were acknowledged, and {paid} paid", rush.answered);
        Ok((paid / rush.began.elapsed().as_secs_f64(), rush))
    }

    /// Waits until no order is unpaid and no event is in an outbox, and the points have come.
    pub(super) fn paid_when_quiet(&self) -> Result<f64> {
        wait_until("orders to settle", || {
            let stats = self.shop.ask("GET /api/admin/stats")?;
            let orders = &stats["orders"];
            let paid = orders["PAID"].as_f64().context("the order service does not answer")?;
            // Every order is worth at least 19 points.
            let has_points = stats["points_issued"].as_f64() >= Some(19.0 * paid);
            let is_quiet = [&orders["CREATED"], &orders["STOCK_CONFIRMED"], &stats["outbox_pending"]] == [0; 3];
            Ok((is_quiet && has_points).then_some(paid))
        })
    }

    /// Runs `sellout bench` on this shop, and gives its report.
    pub(super) fn load_test(&self, options: &str) -> Result<Value> {
        let report = run(&mut self.shop.command(&format!("bench --json --url {} {options}", self.shop.url())))?;
        Ok(serde_json::from_str(&report)?)
    }
}
