//! A shop that has many orders stored, and one that has been busy for a long time.

use std::fs;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use sellout_testbed::run;

use super::crowd::Crowd;
use super::market::{BUYERS, Market, buyer};
use super::rates::{number, top_rate};
use super::{Figures, Lab, meanwhile, median};

const SOAK_MINUTES: u64 = 30;
/// Enough to store ten million orders in that time.
const SOAK_RATE: u32 = 6000;

impl Lab {
    pub(super) fn million(&self) -> Result<Figures> {
        let mut market = self.one_machine(&[])?;
        let crowd = fill(&market, 1e6)?;
        let newest = &market.shop.ask("GET /api/orders?sort=newest&limit=1")?["data"][0]["id"];
        let (order, buyer) = (newest.as_str().context("there is no order")?, buyer(7));
        let mut figures = Figures::default().with("Orders stored", market.paid_when_quiet()?);
        for path in [
            "sales".to_owned(),
            "sales/hot".to_owned(),
            "items".to_owned(),
            "orders?sort=newest".to_owned(),
            "orders?sort=newest&sale=hot".to_owned(),
            "orders?sort=newest&status=CANCELLED&sale=hot".to_owned(),
            format!("orders?sort=newest&buyer={buyer}"),
            format!("admin/buyers/{buyer}"),
            format!("admin/ledgers/account/{buyer}"),
            format!("admin/orders/{order}/timeline"),
            "admin/stats".to_owned(),
            "admin/health".to_owned(),
            "admin/refunds-due".to_owned(),
            "admin/actions".to_owned(),
        ] {
            let times = (0..3).map(|_| Ok(1e3 * market.shop.time(&format!("GET /api/{path}"))?.1));
            figures = figures.with(path.replace(order, "ID") + ", ms", median(times.collect::<Result<_>>()?));
        }
        let mut export = market.shop.command("export orders");
        let began = Instant::now();
        run(export.stdout(fs::File::create(market.shop.folder.path().join("orders.csv"))?))?;
        figures = figures
            .with("Export, s", began.elapsed().as_secs_f64())
            .with("Backup, s", market.time_command("backup copy")?);

        market.shop.restart()?;
        figures = figures
            .with("Audit, s", market.time_command("audit")?)
            .with("Peak memory from the start through the audit, MiB", market.shop.memory_mib("VmHWM")?);
        let mut audit = None;
        let audit_once = || audit.map_or_else(|| market.time_command("audit"), Ok).map(|took| audit = Some(took));
        meanwhile(|| crowd.with(8, 12).press(&market.shop.url()), audit_once)?;
        Ok(figures
            .with("Audit while 8 connections order, s", audit.context("the traffic ended at once")?)
            .with("Import of 100,000 credits, s", market.import_credits()?)
            .with(
                "Import of 100,000 items, s",
                market.import_items((0..BUYERS).map(|number| format!("new-{number}")))?,
            ))
    }

    pub(super) fn ten_million(&self) -> Result<Figures> {
        fill(&self.large()?, 1e7)?;
        let (empty, mut market) = (top_rate(self.one_machine(&[])?, Market::hot_sale)?.0, self.large()?);
        market.tokens = tokens_of_first_buyers(&market)?;
        let (stored, crowd) = (market.paid_when_quiet()?, market.hot_sale()?);
        let (rate, rush) = market.settle(&crowd.with(256, 16))?;
        let figures = Figures::of("Settled a second", rate, &rush, &market)?;

        let url = market.shop.url();
        let restart = std::thread::scope(|threads| {
            // Its connections break, so it fails.
            threads.spawn(|| crowd.with(256, 3).press(&url));
            std::thread::sleep(Duration::from_millis(2900));
            market.shop.restart()
        })?;
        Ok(figures
            .with("Ready after kill -9 under load, s", restart)
            .with("% of the rate on an empty database", 100.0 * rate / empty)
            .with("Orders stored", stored))
    }

    /// The highest of each level in every five minutes.
    pub(super) fn soak(&self) -> Result<Figures> {
        let (market, began) = (self.large()?, Instant::now());
        let mut highest = [[0.0_f64; 3]; SOAK_MINUTES as usize / 5];
        let look = || {
            let pending = number(&market.shop.ask("GET /api/admin/stats")?, "/outbox_pending")?;
            let levels = [market.shop.memory_mib("VmRSS")?, logs_mib(&self.large_folder)?, pending];
            if let Some(highest) = highest.get_mut(began.elapsed().as_secs() as usize / 300) {
                highest.iter_mut().zip(levels).for_each(|(highest, level)| *highest = highest.max(level));
            }
            Ok(())
        };
        let report = meanwhile(|| market.load_test(&format!("--rate {SOAK_RATE} --duration {SOAK_MINUTES}m")), look)?;
        let mut figures = Figures::default().with("Settled", number(&report, "/settled/total")?);
        for (level, name) in ["Memory, MiB", "Logs, MiB", "Events in outboxes"].into_iter().enumerate() {
            for (period, highest) in highest.iter().enumerate() {
                figures = figures.with(format!("{name}, until minute {}", 5 * period + 5), highest[level]);
            }
        }
        Ok(figures)
    }

    fn large(&self) -> Result<Market> {
        self.one_machine(&[("SELLOUT_DATA_DIR", &self.large_folder.to_string_lossy())])
    }
}

fn fill(market: &Market, orders: f64) -> Result<Crowd> {
    let crowd = market.hot_sale()?;
    while market.paid_when_quiet()? < orders {
        market.settle(&crowd.with(1024, 2))?;
    }
    Ok(crowd)
}

/// New buyers would share a small and warm corner of each index. These have their orders all over it.
fn tokens_of_first_buyers(market: &Market) -> Result<Vec<String>> {
    let (mut tokens, mut after) = (Vec::new(), String::new());
    while tokens.len() < BUYERS {
        let page = market.shop.ask(&format!("GET /api/orders?limit=1000&after={after}"))?;
        for buyer in page["data"].as_array().into_iter().flatten().filter_map(|order| order["buyer"].as_str()) {
            tokens.push(market.shop.token(buyer, &[])?);
        }
        after = page["next"].as_str().context("there are too few orders")?.to_owned();
    }
    Ok(tokens)
}

fn logs_mib(folder: &Path) -> Result<f64> {
    let logs = folder.read_dir()?.flatten().filter(|file| file.file_name().to_string_lossy().ends_with("-wal"));
    Ok(logs.map(|log| Ok(log.metadata()?.len() as f64)).sum::<Result<f64>>()? / f64::from(1 << 20))
}
