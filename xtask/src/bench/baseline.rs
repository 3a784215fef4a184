//! The usual designs, whose scripts are in `xtask/bench`.

use std::cell::Cell;
use std::fs;
use std::path::PathBuf;
use std::process::Command;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use sellout_testbed::{Database, MySql, Nginx, Postgres, Redis, mysql, project_file, psql, run};

use super::crowd::Crowd;
use crate::shop::fetch;

/// Too few leave the disk idle, and too many fight over the stock's row. The best of these counts.
const CLIENTS: [u32; 3] = [2, 4, 8];
const MYSQL_STATEMENTS: &str = "--number-of-queries=70000";

pub(super) fn script(name: &str) -> PathBuf {
    project_file("xtask/bench").join(name)
}

/// Baseline A: orders a second, at one transaction each.
pub(super) fn transactions_on_postgres() -> Result<f64> {
    let server = Postgres::start()?;
    psql(&server.url(), &fs::read_to_string(script("tables.sql"))?)?;
    best_of(|clients| {
        let mut pgbench = Command::new(Postgres::tool("pgbench")?);
        pgbench.args(["--no-vacuum", "--protocol=prepared", "--time=3", &format!("--client={clients}"), "--file"]);
        let report = run(pgbench.arg(script("order.postgres.sql")).arg(server.url() + "?sslmode=disable"))?;
        let rate = report.split("tps = ").nth(1).and_then(|rest| rest.split(' ').next());
        Ok(rate.context("pgbench gave no rate")?.parse()?)
    })
}

pub(super) fn transactions_on_mysql() -> Result<f64> {
    let server = MySql::start()?;
    mysql(&server.url(), &fs::read_to_string(script("tables.sql"))?)?;
    let orders = || anyhow::Ok(mysql(&server.url(), "SELECT COUNT(*) FROM charges")?.parse::<f64>()?);
    best_of(|clients| {
        let mut slap = Command::new("mysqlslap");
        slap.args(["--no-defaults", "--host=127.0.0.1", "--user=root", "--create-schema=shop", "--delimiter=;"]);
        slap.args([format!("--port={}", server.port.number), format!("--concurrency={clients}")]);
        slap.args(["--skip-ssl", MYSQL_STATEMENTS, "--query"]).arg(script("order.mysql.sql"));
        let (before, began) = (orders()?, Instant::now());
        run(&mut slap)?;
        let seconds = began.elapsed().as_secs_f64();
        Ok((orders()? - before) / seconds)
    })
}

fn best_of(rate_with: impl Fn(u32) -> Result<f64>) -> Result<f64> {
    CLIENTS.into_iter().try_fold(0.0, |best, clients| Ok(rate_with(clients)?.max(best)))
}

/// Baseline B: a count of units in Redis, behind nginx. It has none left.
pub(super) struct Counter {
    nginx: Nginx,
    _redis: Redis,
    asked: Cell<f64>,
}

impl Counter {
    pub(super) fn start() -> Result<Self> {
        let redis = Redis::start_with("appendonly yes\nappendfsync always", &[])?;
        let digest = redis.load_script(&fs::read_to_string(script("counter.lua"))?)?;
        let conf = fs::read_to_string(script("counter.conf"))?;
        let conf = conf.replace("@REDIS@", &redis.port.number.to_string()).replace("@SCRIPT@", &digest);
        let nginx = Nginx::start(|port| vec![("nginx.conf", conf.replace("@LISTEN@", &port.to_string()))])?;
        Ok(Self { nginx, _redis: redis, asked: Cell::default() })
    }

    /// Takes whatever is posted to it.
    pub(super) fn sink(&self) -> String {
        format!("http://{}/sink", self.nginx.port)
    }

    /// The requests that it has had, less those that asked this.
    pub(super) fn taken(&self) -> Result<f64> {
        let (status, _) = fetch(&format!("http://{}/status", self.nginx.port), &[])?;
        let requests = status.lines().nth(2).and_then(|counts| counts.split_whitespace().last());
        self.asked.update(|asked| asked + 1.0);
        Ok(requests.context("nginx gave no count")?.parse::<f64>()? - self.asked.get())
    }

    pub(super) fn refusals_of(&self, crowd: &Crowd) -> Result<f64> {
        let rush = crowd.press(&format!("http://{}", self.nginx.port))?;
        // A script that fails is refused too, but is logged.
        ensure!(rush.refused == rush.answered && !self.nginx.log().contains("[error]"), "{}", self.nginx.log());
        Ok(rush.rate())
    }
}
