use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use hdrhistogram::Histogram;
use indicatif::HumanCount;
use sellout_contract::AuditReport;
use serde::Serialize;

use crate::crowd::Tally;

#[derive(Debug, Serialize)]
pub struct Report {
    /// From the first request until the last answer.
    pub seconds: f64,
    pub answered: Count,
    /// New orders that were acknowledged.
    pub accepted: Count,
    /// Orders that were paid. The rate runs until the last of their events has left its outbox.
    pub settled: Count,
    /// Repeats that were answered with their first order.
    pub replayed: Count,
    pub refused: Count,
    pub refusals: BTreeMap<String, u64>,
    /// Requests that got no answer.
    pub failed: u64,
    /// Requests that were due at a fixed rate, but found no free connection before the end.
    pub unsent: u64,
    pub latency_ms: Option<Percentiles>,
    /// The same for new orders only, which quick refusals would otherwise hide.
    pub accepted_latency_ms: Option<Percentiles>,
    /// Until the order is paid, for a sample of orders.
    pub paid_latency_ms: Option<Percentiles>,
    /// What the profile measures besides.
    pub figures: Vec<Figure>,
    pub audit: AuditReport,
}

#[derive(Debug, Serialize)]
pub struct Figure {
    name: &'static str,
    meaning: String,
    value: u64,
}

impl Figure {
    pub(crate) fn new(name: &'static str, meaning: impl Into<String>, value: u64) -> Self {
        Self { name, meaning: meaning.into(), value }
    }
}

#[derive(Debug, Serialize)]
pub struct Count {
    pub total: u64,
    pub per_second: u64,
}

#[derive(Debug, Serialize)]
pub struct Percentiles {
    pub p50: f64,
    pub p90: f64,
    pub p99: f64,
    pub p999: f64,
    pub max: f64,
}

impl Report {
    pub(crate) fn new(
        tally: &Tally,
        pressed: Duration,
        paid: i64,
        until_settled: Duration,
        audit: AuditReport,
    ) -> Self {
        let count = |total: u64, over: Duration| Count {
            total,
            per_second: (total as f64 / over.as_secs_f64()).round() as u64,
        };
        Self {
            seconds: pressed.as_secs_f64(),
            answered: count(tally.answered.len(), pressed),
            accepted: count(tally.accepted.len(), pressed),
            settled: count(paid.max(0).unsigned_abs(), until_settled),
            replayed: count(tally.replayed, pressed),
            refused: count(tally.refused.values().sum(), pressed),
            refusals: tally.refused.clone(),
            failed: tally.failed,
            unsent: tally.unsent,
            latency_ms: Percentiles::of(&tally.answered),
            accepted_latency_ms: Percentiles::of(&tally.accepted),
            paid_latency_ms: Percentiles::of(&tally.paid),
            figures: Vec::new(),
            audit,
        }
    }

    /// Every request was answered, there were receipts and all were paid, and the books agree.
    pub fn is_clean(&self) -> bool {
        self.audit.ok && self.failed == 0 && (1..=self.settled.total).contains(&self.accepted.total)
    }

    /// The refusals by code, such as `all_held 1,000, sold_out 48,000`.
    pub fn refusals_in_words(&self) -> String {
        self.refusals
            .iter()
            .map(|(code, count)| format!("{code} {}", HumanCount(*count)))
            .collect::<Vec<_>>()
            .join(", ")
    }
}

impl Percentiles {
    fn of(micros: &Histogram<u64>) -> Option<Self> {
        let [p50, p90, p99, p999, max] =
            [0.5, 0.9, 0.99, 0.999, 1.0].map(|share| micros.value_at_quantile(share) as f64 / 1e3);
        (!micros.is_empty()).then_some(Self { p50, p90, p99, p999, max })
    }
}

impl fmt::Display for Percentiles {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { p50, p90, p99, p999, max } = self;
        write!(f, "p50 {p50:.1} ms, p90 {p90:.1} ms, p99 {p99:.1} ms, p99.9 {p999:.1} ms, max {max:.1} ms")
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let number = |count: u64| HumanCount(count).to_string();
        writeln!(f, "{:9}{:>12}{:>12}", "", "total", "a second")?;
        let rows = [("Accepted", &self.accepted), ("Settled", &self.settled), ("Replayed", &self.replayed)];
        for (name, count) in rows {
            writeln!(f, "{name:9}{:>12}{:>12}", number(count.total), number(count.per_second))?;
        }
        let refused = format!(
            "{:>12}{:>12}  {}",
            number(self.refused.total),
            number(self.refused.per_second),
            self.refusals_in_words()
        );
        writeln!(f, "{:9}{}", "Refused", refused.trim_end())?;
        if self.unsent > 0 {
            writeln!(f, "{:9}{:>12}{:14}the shop did not keep up with the rate", "Unsent", number(self.unsent), "")?;
        }
        writeln!(f, "{:9}{:>12}\n", "Failed", number(self.failed))?;
        for (name, latency) in
            [("Answered", &self.latency_ms), ("Receipts", &self.accepted_latency_ms), ("Paid", &self.paid_latency_ms)]
        {
            latency.iter().try_for_each(|latency| writeln!(f, "{name:10}{latency}"))?;
        }
        self.figures.iter().try_for_each(|figure| writeln!(f, "{:>9} {}", number(figure.value), figure.meaning))?;
        write!(f, "{:10}{}", "Audit", self.audit)
    }
}
