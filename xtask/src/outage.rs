//! A benchmark: the broker is down until about a million events wait, and then comes back.

use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use sellout_testbed::{Database, Process, psql, wait_until};

use crate::stack::Stack;

const SAMPLE_EVERY: Duration = Duration::from_secs(5);
const DRAIN_WITHIN: Duration = Duration::from_mins(10);

pub(crate) fn run(mut stack: Stack, seconds: u64) -> Result<()> {
    let mut crowd =
        Process::start(stack.shop.command(&format!("bench --duration {seconds}s --url {}", stack.shop.url())))?;
    wait_until("the first order", || Ok((Sample::take(&stack)?.accepted > 0).then_some(())))?;
    stack.rabbitmq.crash();

    println!("{:>8}{:>12}{:>12}{:>12}{:>12}", "seconds", "accepted/s", "paid/s", "in outbox", "MiB");
    let (began, mut last, mut is_back) = (Instant::now(), Sample::take(&stack)?, false);
    while !is_back || last.paid < last.accepted {
        ensure!(began.elapsed() < Duration::from_secs(seconds) + DRAIN_WITHIN, "the backlog does not drain");
        if !is_back && began.elapsed().as_secs() >= seconds {
            stack.rabbitmq.restart()?;
            is_back = true;
            println!("The broker is back.");
        }
        sleep(SAMPLE_EVERY);
        let now = Sample::take(&stack)?;
        let [accepted, paid] = [now.accepted - last.accepted, now.paid - last.paid]
            .map(|more| more as f64 / (now.at - last.at).as_secs_f64());
        println!(
            "{:>8}{accepted:>12.0}{paid:>12.0}{:>12}{:>12}",
            began.elapsed().as_secs(),
            now.waiting,
            now.resident_mib
        );
        last = now;
    }
    let status = crowd.wait_for_exit()?;
    println!("\n{}", crowd.output());
    ensure!(status.success(), "the crowd's orders were not all settled and audited");
    Ok(())
}

struct Sample {
    at: Instant,
    accepted: i64,
    paid: i64,
    waiting: i64,
    /// Of all Sellout's processes together.
    resident_mib: i64,
}

impl Sample {
    fn take(stack: &Stack) -> Result<Self> {
        let sum = |what: &str, from: &str| {
            anyhow::Ok(
                psql(&stack.postgres.url(), &format!("SELECT COALESCE(SUM({what}), 0) FROM sellout_order.{from}"))?
                    .parse()?,
            )
        };
        Ok(Self {
            at: Instant::now(),
            accepted: sum("amount", "counts")?,
            paid: sum("amount", "counts WHERE name = 'PAID'")?,
            waiting: sum("events", "outbox")?,
            resident_mib: stack.shop.memory_mib("VmRSS")? as i64,
        })
    }
}
