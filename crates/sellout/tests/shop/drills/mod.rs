//! Each defence, hit for real in the split system while orders flow. `cargo xtask drill` shows what they report.

mod broker;
mod buyers;
mod database;
mod nacos;
mod processes;
mod redis;

use std::time::{Duration, Instant};

use crate::support::*;

/// More than [`Traffic`] has on its way in a healthy shop.
const A_FEW: i64 = 20;

struct Drill {
    traffic: Traffic,
    shop: Shop,
    report: Report,
}

/// Written when it is dropped, so that a miss is reported too.
struct Report {
    fault: String,
    expected: &'static str,
    observed: Vec<String>,
    /// The longest, if the fault came several times.
    recovery: Option<Duration>,
}

impl Drill {
    async fn begin(fault: impl Into<String>, expected: &'static str, shop: Shop) -> Self {
        let report = Report { fault: fault.into(), expected, observed: Vec::new(), recovery: None };
        Self { traffic: shop.traffic().await, shop, report }
    }

    fn saw(&mut self, what: impl ToString) {
        self.report.observed.push(what.to_string());
    }

    async fn figure(&self, pointer: &str) -> Option<i64> {
        self.shop.admin.get("/api/admin/stats").await.body.pointer(pointer)?.as_i64()
    }

    /// Times from when `restore` begins until every figure is back to normal.
    async fn recover(&mut self, restore: impl AsyncFnOnce(&mut Shop)) {
        let began = Instant::now();
        restore(&mut self.shop).await;
        let is_normal = async || {
            let stats = self.shop.admin.get("/api/admin/stats").await.body;
            let figure = |pointer| stats.pointer(pointer).and_then(Value::as_i64);
            let unawarded = figure("/orders/PAID")? - figure("/points_issued")? / 19;
            let behind =
                [figure("/orders/CREATED")?, figure("/orders/STOCK_CONFIRMED")?, figure("/outbox_pending")?, unawarded];
            let mut is_whole = behind.iter().all(|behind| *behind <= A_FEW);
            for node in self.shop.deployment.nodes.iter().filter(|node| node.process.id().is_some()) {
                let readiness = internal_port(node).get("/readyz").await;
                is_whole &= readiness.status == 200 && !readiness.body["breakers"].to_string().contains("open");
            }
            is_whole.then_some(())
        };
        eventually("the figures to be back to normal", is_normal).await;
        self.traffic.brings(1).await;
        self.report.recovery = self.report.recovery.max(Some(began.elapsed()));
    }

    /// For a fault that buyers must not notice at all.
    async fn end_unnoticed(self) {
        self.end(0..1).await;
    }

    /// Checks every receipt and the number of 503s, and audits.
    async fn end(self, expected_503s: impl std::ops::RangeBounds<usize>) {
        let Self { mut traffic, shop, mut report } = self;
        traffic.flows().await;
        let (unavailable, receipts) = (traffic.finish(&shop).await, traffic.receipts().len());
        shop.close().await;
        report.observed.push(format!(
            "{unavailable} answers were 503; all {receipts} receipts were paid and awarded once; the audit passed"
        ));
        assert!(expected_503s.contains(&unavailable), "buyers were given {unavailable} 503s");
    }
}

impl Drop for Report {
    fn drop(&mut self) {
        let Some(folder) = std::env::var_os("SELLOUT_DRILL_REPORTS") else { return };
        self.observed.extend(std::thread::panicking().then(|| "MISS: see the failure above".to_owned()));
        let recovery = self.recovery.map_or("-".to_owned(), |took| format!("{:.1} s", took.as_secs_f64()));
        let cells = [&self.fault, self.expected, &self.observed.join("; "), &recovery];
        std::fs::write(std::path::Path::new(&folder).join(std::thread::current().name().unwrap()), cells.join("\t"))
            .ok();
    }
}
