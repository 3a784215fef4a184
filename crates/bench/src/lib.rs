//! Load-tests the whole chain over real HTTP, as a crowd of buyers would, and audits the books afterwards.

mod crowd;
mod drop;
mod profile;
mod report;
mod shop;

use std::num::{NonZeroU32, NonZeroUsize};
use std::time::Duration;

use anyhow::Result;
use futures_util::future::try_join_all;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::drop::SecondSale;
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
    let setting_up = spinner("Stocking the shop".to_owned());
    let script = scenario.prepare(shop).await?;
    let before = shop.settled().await?;
    drop(setting_up);

    let style = ProgressStyle::with_template("{wide_bar:.green} {percent:>3}%  {msg}")?;
    let progress = ProgressBar::no_length().with_style(style).with_finish(ProgressFinish::AndClear);
    let second = SecondSale {
        shop,
        name: scenario.second_sale().unwrap_or_default(),
        buyers: scenario.buyers,
        load,
        progress: &progress,
    };
    let holds_end = if scenario.profile == Profile::Holds { Some(second.place_holds().await?) } else { None };
    let press = async {
        crowd::send(shop, &script, load, &progress).await.map(|(began, tally)| (began, began.elapsed(), tally))
    };
    let ((began, pressed, tally), expiry) =
        tokio::try_join!(press, try_join_all(holds_end.map(|end| second.expiry(end))))?;

    progress.set_message("settling");
    let (after, until_settled) = (shop.settled().await?, began.elapsed());
    let figures =
        if scenario.profile == Profile::Queue { second.queue().await? } else { expiry.into_iter().flatten().collect() };
    progress.set_message("auditing");
    Ok(Report { figures, ..Report::new(&tally, pressed, after - before, until_settled, shop.audit().await?) })
}

/// On standard error, if that is a terminal, until it is dropped.
pub fn spinner(message: String) -> ProgressBar {
    let spinner = ProgressBar::new_spinner().with_message(message).with_finish(ProgressFinish::AndClear);
    spinner.enable_steady_tick(Duration::from_millis(100));
    spinner
}
