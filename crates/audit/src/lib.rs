//! Checks that orders, stock, money and points agree, while orders go on.
//!
//! The services share no snapshot, so the audit reads each page of the ledgers first and its orders second. An order
//! is then never older than the entries that it caused, and an entry that it cannot explain is a finding at once. A
//! ledger that is behind its order is only a suspect. It becomes a finding if it looks the same after everything that
//! was in flight has been delivered.

mod in_flight;
mod section;
mod timeline;
mod verdict;

use std::collections::BTreeSet;
use std::time::Duration;

use sellout_contract::{AuditReport, Finding, OrderId, Refusal, Resend, Service};
use sellout_runtime::Peers;
use tokio::time::{Instant, sleep};

use crate::in_flight::wait_for_delivery;
use crate::section::Section;
pub use crate::timeline::timeline;
use crate::verdict::Verdict;

const LOOK_AGAIN_AFTER: Duration = Duration::from_millis(500);
const MAX_FINDINGS: usize = 1000;
/// Beyond these, what lags is counted as unsettled without a second look, so that memory stays flat.
const MAX_SUSPECTS: usize = 50_000;
/// The first may be lost as well, if a binding has yet to be declared again.
const MAX_FRUITLESS_ROUNDS: u32 = 2;

/// Fails if a service cannot be asked.
pub async fn audit(peers: &Peers) -> Result<AuditReport, Refusal> {
    Ok(Audit::run(peers).await?.report)
}

/// Sends again whatever a ledger has missed, until nothing is left or that has stopped helping.
pub async fn repair(peers: &Peers) -> Result<AuditReport, Refusal> {
    let (mut resent, mut fruitless_rounds, mut fewest) = (0, 0, u64::MAX);
    loop {
        let Audit { report, missed, .. } = Audit::run(peers).await?;
        let left = report.findings.len() as u64 + report.findings_omitted + report.unsettled;
        fruitless_rounds += u32::from(left >= fewest);
        fewest = fewest.min(left);
        // What was sent again may still be on its way, with more behind it that has not been looked at yet.
        let is_done = missed.is_empty() && (resent == 0 || report.unsettled == 0);
        if is_done || fruitless_rounds == MAX_FRUITLESS_ROUNDS {
            return Ok(AuditReport { resent: Some(resent), ..report });
        }
        for resend in missed {
            resent += peers[Service::Order].post::<u64>("/internal/resend", &resend).await?;
        }
    }
}

struct Audit<'a> {
    peers: &'a Peers,
    report: AuditReport,
    suspects: Vec<(Section, BTreeSet<Finding>)>,
    suspect_count: usize,
    /// The findings that sending again could mend, section by section.
    missed: Vec<Resend>,
}

impl<'a> Audit<'a> {
    async fn run(peers: &'a Peers) -> Result<Self, Refusal> {
        let mut audit =
            Self { peers, report: AuditReport::default(), suspects: Vec::new(), suspect_count: 0, missed: Vec::new() };
        audit.compare(Section::Lots).await?;
        let mut after = Some(OrderId::default());
        while let Some(start) = after {
            after = audit.compare(Section::orders_after(peers, start).await?).await?;
        }
        audit.look_again().await?;
        for service in Peers::SERVICES {
            let findings: Vec<Finding> = peers[service].get("/internal/check").await?;
            findings.into_iter().for_each(|finding| audit.find(finding));
        }
        audit.report.ok = audit.report.findings.is_empty();
        Ok(audit)
    }

    /// Returns the order id to go on from, if there are more.
    async fn compare(&mut self, section: Section) -> Result<Option<OrderId>, Refusal> {
        let compared = section.compare(self.peers).await?;
        self.report.orders_checked += compared.orders;
        let mut lagging = BTreeSet::new();
        for verdict in compared.verdicts {
            match verdict {
                Verdict::Disagrees(finding) => self.find(finding),
                Verdict::Lags(finding) => _ = lagging.insert(finding),
            }
        }
        if self.suspect_count >= MAX_SUSPECTS {
            self.report.unsettled += subjects(&lagging).len() as u64;
        } else if !lagging.is_empty() {
            self.suspect_count += lagging.len();
            self.suspects.push((compared.section, lagging));
        }
        Ok(compared.next)
    }

    /// Looks at the suspects until each has moved on, or has stood still for longer than any event could be on its way.
    async fn look_again(&mut self) -> Result<(), Refusal> {
        let mut quiet_since = None;
        while !self.suspects.is_empty() {
            let unseen_for = wait_for_delivery(self.peers).await?;
            let quiet_for = quiet_since.get_or_insert_with(Instant::now).elapsed();
            for (section, before) in std::mem::take(&mut self.suspects) {
                let unmoved = self.unmoved(section, &before).await?;
                match unseen_for {
                    _ if unmoved.is_empty() => {}
                    None => self.report.unsettled += subjects(&unmoved).len() as u64,
                    Some(unseen_for) if quiet_for < unseen_for => self.suspects.push((section, unmoved)),
                    Some(_) => self.convict(section, unmoved),
                }
            }
            if !self.suspects.is_empty() {
                sleep(LOOK_AGAIN_AFTER).await;
            }
        }
        Ok(())
    }

    /// Those of `before` that look just the same now. The others have settled, or are unsettled and moving.
    async fn unmoved(&mut self, section: Section, before: &BTreeSet<Finding>) -> Result<BTreeSet<Finding>, Refusal> {
        let (suspected, mut unmoved, mut moving) = (subjects(before), BTreeSet::new(), BTreeSet::new());
        for verdict in section.compare(self.peers).await?.verdicts {
            match verdict {
                Verdict::Lags(finding) if before.contains(&finding) => _ = unmoved.insert(finding),
                Verdict::Lags(finding) if suspected.contains(&*finding.subject) => _ = moving.insert(finding),
                Verdict::Disagrees(finding) if suspected.contains(&*finding.subject) => self.find(finding),
                Verdict::Lags(_) | Verdict::Disagrees(_) => {}
            }
        }
        self.report.unsettled += subjects(&moving).difference(&subjects(&unmoved)).count() as u64;
        Ok(unmoved)
    }

    fn convict(&mut self, section: Section, missed: BTreeSet<Finding>) {
        self.missed.push(section.resend(subjects(&missed)));
        for finding in missed {
            self.find(Finding { detail: format!("{}, and nothing is on its way", finding.detail), ..finding });
        }
    }

    fn find(&mut self, finding: Finding) {
        if self.report.findings.len() == MAX_FINDINGS {
            self.report.findings_omitted += 1;
        } else if !self.report.findings.contains(&finding) {
            self.report.findings.push(finding);
        }
    }
}

fn subjects(findings: &BTreeSet<Finding>) -> BTreeSet<&str> {
    findings.iter().map(|finding| &*finding.subject).collect()
}
