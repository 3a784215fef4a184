//! The top rates beside their baselines, and how the shop behaves below and above them.

use anyhow::{Context, Result, ensure};
use sellout_testbed::{Backends, Database, RabbitMq, Shape, run};
use serde_json::{Value, json};

use super::baseline::{self, Counter};
use super::crowd::{Crowd, Rush};
use super::market::Market;
use super::{Figures, Lab};
use crate::shop::Shop;

const OTHER_CAUSE: &str = "some requests were refused for another cause";

impl Lab {
    pub(super) fn on_one_machine(&self, crowd: fn(&Market) -> Result<Crowd>) -> Result<Figures> {
        let (rate, figures) = top_rate(self.one_machine(&[])?, crowd)?;
        Ok(figures.beside(rate, baseline::transactions_on_postgres()?))
    }

    pub(super) fn split<Server: Database>(&self, baseline: fn() -> Result<f64>) -> Result<Figures> {
        let (rate, figures) = {
            let (server, rabbitmq) = (Server::start()?, RabbitMq::start(0)?);
            // The baseline goes without TLS too.
            let backends = Backends { database: Some(server.url() + "?sslmode=disable"), broker: Some(rabbitmq.url()) };
            top_rate(Market::open(Shop::start(&self.binary, Shape::Split(1), &backends, &[])?)?, Market::hot_sale)?
        };
        Ok(figures.beside(rate, baseline()?))
    }

    pub(super) fn refuse(&self) -> Result<Figures> {
        let market = self.one_machine(&[])?;
        let crowd = market.sales(&["gone".to_owned()], &json!({"quantity": 1}))?;
        let rush = crowd.press(&market.shop.url())?;
        ensure!(rush.answered - rush.refused == 1.0, "one unit went to {} buyers", rush.answered - rush.refused);
        ensure!(market.shop.refusals("sold_out")? + market.shop.refusals("all_held")? >= rush.refused, "{OTHER_CAUSE}");
        let figures = Figures::of("Refusals a second", rush.rate(), &rush, &market)?;
        drop(market);
        Ok(figures.beside(rush.rate(), Counter::start()?.refusals_of(&crowd)?))
    }

    pub(super) fn latency(&self) -> Result<Figures> {
        let half = (top_rate(self.one_machine(&[])?, Market::hot_sale)?.0 / 2.0).round();
        let report = self.one_machine(&[])?.load_test(&format!("--rate {half} --duration 15s"))?;
        Ok(Figures::default()
            .with("Arrivals a second", half)
            .with("Settled a second", number(&report, "/settled/per_second")?)
            .with("Accepted: p99, ms", number(&report, "/accepted_latency_ms/p99")?)
            .with("Paid: p99, ms", number(&report, "/paid_latency_ms/p99")?))
    }

    pub(super) fn overload(&self) -> Result<Figures> {
        let (top, market) = (top_rate(self.one_machine(&[])?, Market::hot_sale)?.0, self.one_machine(&[])?);
        let rush = market.hot_sale()?.with(10_000, 15).press(&market.shop.url())?;
        let settled = market.paid_when_quiet()? / rush.began.elapsed().as_secs_f64();
        ensure!(market.shop.refusals("overloaded")? >= rush.refused, "{OTHER_CAUSE}");
        let figures = Figures::of("Answers a second", rush.rate(), &rush, &market)?
            .with("Refusals a second", rush.refused / rush.seconds)
            .with("Settled, % of the top rate", 100.0 * settled / top);
        drop(market);

        let options = format!("--rate {:.0} --connections 10000 --duration 15s", 2.0 * top);
        let report = self.one_machine(&[])?.load_test(&options)?;
        Ok(figures
            .with("At twice the top rate: settled, % of it", 100.0 * number(&report, "/settled/per_second")? / top)
            .with("At twice the top rate: refusals a second", number(&report, "/refused/per_second")?)
            .with("At twice the top rate: receipts' p50, ms", number(&report, "/accepted_latency_ms/p50")?)
            .with("At twice the top rate: unsent a second", number(&report, "/unsent")? / 15.0))
    }
}

/// The books are audited before the figure counts.
pub(super) fn top_rate(market: Market, crowd: fn(&Market) -> Result<Crowd>) -> Result<(f64, Figures)> {
    let (rate, rush) = market.settle(&crowd(&market)?)?;
    let figures = Figures::of("Settled a second", rate, &rush, &market)?;
    run(&mut market.shop.command("audit"))?;
    Ok((rate, figures))
}

pub(super) fn number(report: &Value, pointer: &str) -> Result<f64> {
    report.pointer(pointer).and_then(Value::as_f64).with_context(|| format!("{report} has no {pointer}"))
}

impl Figures {
    pub(super) fn of(name: &str, rate: f64, rush: &Rush, market: &Market) -> Result<Self> {
        let peak = market.shop.memory_mib("VmHWM")?;
        Ok(Self::default().with(name, rate).with("p99, ms", rush.p99_ms).with("Peak memory, MiB", peak))
    }

    fn beside(self, rate: f64, baseline: f64) -> Self {
        self.with("Baseline, a second", baseline).with("Times the baseline", rate / baseline)
    }
}
