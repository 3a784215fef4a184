//! What the `queue` and `holds` profiles do in a second sale, beside their crowd of ordinary winners.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use axum::http::Method;
use indicatif::ProgressBar;
use sellout_contract::{Sale, Time};
use serde_json::{Value, json};
use tokio::time::sleep;

use crate::profile::{PRICE, Script};
use crate::report::Figure;
use crate::shop::wait_for;
use crate::{Load, Shop, Until, crowd};

const QUEUED_UNITS: i64 = 10_000;
/// Slow enough for a small machine to have placed all the holds before they are due.
const HOLDS_PER_SECOND: f64 = 5000.0;
const LEAD: Duration = Duration::from_secs(1);

pub(crate) struct SecondSale<'a> {
    pub(crate) shop: &'a Shop,
    pub(crate) name: String,
    pub(crate) buyers: usize,
    pub(crate) load: Load,
    pub(crate) progress: &'a ProgressBar,
}

impl SecondSale<'_> {
    /// Fills the queue, and measures further joins, its start, and looks at one's place.
    pub(crate) async fn queue(&self) -> Result<Vec<Figure>> {
        let starting = |at: Time| json!({"queue": {"turn": "10m"}, "starts_at": at});
        self.shop.open_sale_with(&self.name, PRICE, QUEUED_UNITS, starting(Time::LATEST)).await?;
        let more = self.buyers.div_ceil(5);
        let mut script = Script::for_one_unit(self.shop, &self.name, "queue", self.buyers + more)?;
        let filling = self.rate_of(&script, Until::Requests(self.buyers as u64)).await?;
        script.skip(self.buyers);
        let joining = self.rate_of(&script, Until::Requests(more as u64)).await?;

        let start = Time::now().after(LEAD);
        self.shop.put_sale(&self.name, PRICE, QUEUED_UNITS, starting(start)).await?;
        let first_turns = self.seen(|sale| sale.items[0].held > 0).await?.since(start);
        let all_turns = self
            .seen(|sale| sale.items[0].remaining == 0 || sale.queue.as_ref().is_some_and(|queue| queue.waiting == 0))
            .await?;
        script.method = Method::GET;
        Ok(vec![
            Figure::new("joins_per_second", format!("Joins a second, until {} wait", self.buyers), filling),
            Figure::new("further_joins_per_second", "Joins a second after that", joining),
            Figure::new(
                "looks_per_second",
                "Looks at one's place a second",
                self.rate_of(&script, self.load.until).await?,
            ),
            Figure::new(
                "first_turns_ms",
                "Milliseconds from the start to the first turns",
                first_turns.as_millis() as u64,
            ),
            Figure::new("all_turns_ms", "And until every unit is in a turn", all_turns.since(start).as_millis() as u64),
        ])
    }

    /// Shortens the hold as orders come in, so that all end together. Returns when that is near, and says when.
    pub(crate) async fn place_holds(&self) -> Result<Time> {
        let script = Script::for_one_unit(self.shop, &self.name, "orders", self.buyers)?;
        let end = Time::now().after(2 * LEAD + Duration::from_secs_f64(self.buyers as f64 / HOLDS_PER_SECOND));
        let terms =
            || json!({"payment": "external", "hold": format!("{}ms", end.since(Time::now()).as_millis().max(1))});
        self.shop.open_sale_with(&self.name, PRICE, self.buyers as i64, terms()).await?;
        tokio::select! {
            placed = self.rate_of(&script, Until::Requests(self.buyers as u64)) => placed.map(drop)?,
            failure = self.keep_putting(terms) => failure?,
        }
        sleep(end.since(Time::now()).saturating_sub(LEAD)).await;
        Ok(end)
    }

    pub(crate) async fn expiry(&self, end: Time) -> Result<Vec<Figure>> {
        let took = self.seen(|sale| sale.items[0].held == 0).await?.since(end).as_millis() as u64;
        Ok(vec![Figure::new(
            "holds_back_ms",
            format!("Milliseconds until {} holds that ended together are back on sale", self.buyers),
            took,
        )])
    }

    async fn keep_putting(&self, terms: impl Fn() -> Value) -> Result<()> {
        loop {
            self.shop.put_sale(&self.name, PRICE, self.buyers as i64, terms()).await?;
            sleep(Duration::from_millis(20)).await;
        }
    }

    async fn rate_of(&self, script: &Script, until: Until) -> Result<u64> {
        let (began, tally): (Instant, _) =
            crowd::send(self.shop, script, Load { until, rate: None, ..self.load }, self.progress).await?;
        ensure!(
            tally.failed == 0 && tally.refused.is_empty(),
            "{} requests failed, and these were refused: {:?}",
            tally.failed,
            tally.refused
        );
        Ok((tally.answered.len() as f64 / began.elapsed().as_secs_f64()) as u64)
    }

    /// When the sale first looks like this, by the shop's clock.
    async fn seen(&self, is_so: impl Fn(&Sale) -> bool) -> Result<Time> {
        wait_for("the sale to move", async || {
            Ok(Some(self.shop.sale(&self.name).await?).filter(&is_so).map(|sale| sale.now))
        })
        .await
    }
}
