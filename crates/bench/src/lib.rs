//! Load-tests the whole chain over real HTTP, as a crowd of buyers would, and audits the books afterwards.

mod crowd;
mod profile;
mod report;
mod shop;

use std::num::{NonZeroU32, NonZeroUsize};
use std::time::{Duration, Instant};

use anyhow::Result;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

pub use crate::profile::{Profile, Scenario};
pub use crate::report::Report;
pub use crate::shop::Shop;

/// How hard a crowd presses, and for how long.
#[derive(Clone, Copy, Debug)]
pub struct Load {
    pub connections: NonZeroUsize,
    /// Requests a second that arrive whether or not earlier ones are answered. `None` is as fast as answers come.
    pub rate: Option<NonZeroU32>,
    pub until: Until,
}

#[derive(Clone, Copy, Debug)]
pub enum Until {
    Elapsed(Duration),
    Requests(u64),
}

/// Stocks the shop, sends the crowd, waits for its orders to settle, and audits.
pub async fn run(shop: &Shop, scenario: &Scenario, load: Load) -> Result<Report> {
    let setting_up = ProgressBar::new_spinner().with_message("Stocking the shop").with_finish(ProgressFinish::AndClear);
    setting_up.enable_steady_tick(Duration::from_millis(100));
    let script = scenario.prepare(shop).await?;
    let before = shop.settled().await?;
    drop(setting_up);

    let style = ProgressStyle::with_template("{wide_bar:.green} {percent:>3}%  {msg}")?;
    let progress = ProgressBar::no_length().with_style(style).with_finish(ProgressFinish::AndClear);
    let (began, tally) = crowd::send(shop, script, load, &progress).await?;
    let pressed = began.elapsed();

    progress.set_message("settling");
    let after = shop.settled().await?;
    let settled_at = Instant::now();
    progress.set_message("auditing");
    let audit = shop.audit().await?;
    Ok(Report::new(&tally, pressed, after - before, settled_at - began, audit))
}
