//! Every other way to keep the shop busy.

use std::time::Instant;

use anyhow::{Context, Result, ensure};
use sellout_testbed::{run, wait_until};
use serde_json::{Value, json};

use super::baseline::Counter;
use super::crowd::Crowd;
use super::market::Market;
use super::rates::number;
use super::{Figures, Lab, meanwhile, median};
use crate::shop::fetch;

const WEBHOOK_SECRET: &str = "whsec_c2VsbG91dCBzaWducyBpdHMgYmVuY2htYXJrcw==";
/// What the console's live view of a sale asks for.
const CONSOLE: [&str; 4] = [
    "GET /api/sales/hot",
    "GET /api/admin/sales/hot/pulse",
    "GET /api/orders?sale=hot&sort=newest&limit=5",
    "GET /api/admin/health",
];

impl Lab {
    /// The shops take short turns, because the machine's speed drifts by more than what is measured.
    pub(super) fn watched(&self) -> Result<Figures> {
        let collector = Counter::start()?;
        let traced = self.one_machine(&[("SELLOUT_TRACING__ZIPKIN_URL", &collector.sink())])?;
        let markets = [self.one_machine(&[])?, traced, self.one_machine(&[])?];
        let metrics = format!("http://{}/metrics", markets[1].shop.nodes[0].internal);
        let chores: [&dyn Fn() -> Result<()>; 3] = [&|| Ok(()), &|| fetch(&metrics, &[]).map(drop), &|| {
            CONSOLE.iter().try_for_each(|request| markets[2].shop.time(request).map(drop))
        }];
        let short = |market: &Market| Ok(market.hot_sale()?.with(256, 2));
        let crowds = markets.iter().map(short).collect::<Result<Vec<_>>>()?;
        let mut shares = [Vec::new(), Vec::new()];
        for _ in 0..5 {
            let rate = |at: usize| meanwhile(|| Ok(markets[at].settle(&crowds[at])?.0), chores[at]);
            let [with_traces, plain, with_console] = [rate(1)?, rate(0)?, rate(2)?];
            shares[0].push(100.0 * with_traces / plain);
            shares[1].push(100.0 * with_console / plain);
        }
        let [with_traces, with_console] = shares.map(median);
        Ok(Figures::default()
            .with("With 1% of traces and a scrape each second, % of the rate", with_traces)
            .with("With a console open, % of the rate", with_console))
    }

    pub(super) fn features(&self) -> Result<Figures> {
        let market = self.one_machine(&[])?;
        let sales = market.sales(&Vec::from_iter((0..101).map(|number| format!("sale-{number}"))), &json!({}))?;
        let repeats = market.load_test("--profile repeat-buyers --duration 5s")?;
        let mut figures = Figures::default()
            .with("101 sales at once: settled a second", market.settle(&sales)?.0)
            .with("Repeat buyers: answers a second", number(&repeats, "/answered/per_second")?);

        let (burst, order) = (market.hot_sale()?, &market.shop.ask("GET /api/orders?limit=1")?["data"][0]);
        let (order, owner) = order["id"].as_str().zip(order["buyer"].as_str()).context("there is no order")?;
        let admin = [market.shop.token("operator", &["ADMIN"])?];
        for (name, path, tokens) in [
            ("A sale", "/api/sales/hot".to_owned(), &market.tokens[..]),
            ("20 sales", "/api/sales?limit=20".to_owned(), &market.tokens),
            ("20 items", "/api/items?limit=20".to_owned(), &market.tokens),
            ("One's own orders", "/api/orders".to_owned(), &market.tokens),
            ("A balance", format!("/api/admin/buyers/{owner}"), &admin),
            ("An order", format!("/api/orders/{order}"), &admin),
        ] {
            let readers = Crowd::new(tokens, &[format!("GET {path}")])?.with(256, 2);
            let alone = readers.press(&market.shop.url())?;
            ensure!(alone.refused == 0.0, "{path} was refused");
            let (burst, few) = (burst.with(256, 3), readers.with(8, 2));
            let mut p99_ms = 0.0_f64;
            let read = || few.press(&market.shop.url()).map(|rush| p99_ms = p99_ms.max(rush.p99_ms));
            meanwhile(|| market.settle(&burst), read)?;
            figures = figures
                .with(format!("{name}: reads a second"), alone.rate())
                .with(format!("{name}: p99 in a burst, ms"), p99_ms);
        }
        drop(market);
        Ok(figures.with("Card payments a second", self.payments()?).with("Webhooks a second", self.webhooks()?))
    }

    fn payments(&self) -> Result<f64> {
        let market = self.one_machine(&[])?;
        market.sales(&["card".to_owned()], &json!({"payment": "external"}))?.press(&market.shop.url())?;
        let orders = run(&mut market.shop.command("export orders"))?;
        let report = |id: &str| {
            format!(
                "POST /api/admin/orders/{id}/payments {}",
                json!({"payment_id": format!("pay_{}", fastrand::u64(..)), "amount": 1999})
            )
        };
        let reports: Vec<_> = orders.lines().skip(1).filter_map(|order| order.split(',').next()).map(report).collect();
        let shop = Crowd::new(&[market.shop.token("storefront", &["PAYMENTS"])?], &reports)?.with(256, 3);
        let rush = shop.press(&market.shop.url())?;
        ensure!(rush.refused == 0.0 && rush.answered < reports.len() as f64, "payments were refused or repeated");
        Ok(rush.rate())
    }

    /// From the first order until the endpoint has taken an `order.paid` for each.
    fn webhooks(&self) -> Result<f64> {
        let endpoint = Counter::start()?;
        let market = self.one_machine(&[
            ("SELLOUT_WEBHOOKS__SINK__URL", &endpoint.sink()),
            ("SELLOUT_WEBHOOKS__SINK__SECRET", WEBHOOK_SECRET),
            ("SELLOUT_WEBHOOKS__SINK__EVENTS", "order.paid"),
        ])?;
        let (crowd, began) = (market.hot_sale()?.with(256, 4), Instant::now());
        market.settle(&crowd)?;
        let paid = market.paid_when_quiet()?;
        wait_until("the webhooks", || Ok((endpoint.taken()? >= paid).then_some(())))?;
        Ok(paid / began.elapsed().as_secs_f64())
    }

    pub(super) fn queue(&self) -> Result<Figures> {
        let mut figures = Figures::default();
        for profile in ["queue", "holds"] {
            let report = self.one_machine(&[])?.load_test(&format!("--profile {profile} --duration 5s"))?;
            figures = figures.with(format!("{profile}: settled a second"), number(&report, "/settled/per_second")?);
            for figure in report["figures"].as_array().map_or(&[] as &[Value], Vec::as_slice) {
                figures = figures.with(figure["meaning"].as_str().unwrap_or_default(), number(figure, "/value")?);
            }
        }
        Ok(figures)
    }
}
