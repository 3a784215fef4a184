//! Checks that orders, stock, money and points agree, while orders go on.
//!
//! The services share no snapshot, so the audit reads each page of the ledgers first and its orders second. An order
//! is then never older than the entries that it caused, and an entry that it cannot explain is a finding at once. A
//! ledger that is behind its order is only a suspect. It becomes a finding if it looks the same after everything that
//! was in flight has been delivered.

mod section;
mod verdict;

use std::collections::HashSet;
use std::time::Duration;

use futures_util::future::try_join_all;
use sellout_contract::{AuditReport, Backlog, Finding, OrderId, Refusal, ServiceStats};
use sellout_runtime::Peers;
use tokio::time::{Instant, sleep};

use crate::section::Section;
use crate::verdict::Verdict;

const MAX_FINDINGS: usize = 1000;
/// Beyond these, what lags is counted as unsettled without a second look, so that memory stays flat.
const MAX_SUSPECTS: usize = 50_000;
const WAIT_FOR_DELIVERY: Duration = Duration::from_secs(2);
const LOOK_EVERY: Duration = Duration::from_millis(20);

/// Fails if a service cannot be asked.
pub async fn audit(peers: &Peers) -> Result<AuditReport, Refusal> {
    let mut audit = Audit { peers, report: AuditReport::default(), suspects: Vec::new(), suspect_count: 0 };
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
    Ok(AuditReport { ok: audit.report.findings.is_empty(), ..audit.report })
}

struct Audit<'a> {
    peers: &'a Peers,
    report: AuditReport,
    suspects: Vec<(Section, HashSet<Finding>)>,
    suspect_count: usize,
}

impl Audit<'_> {
    /// Returns the order id to go on from, if there are more.
    async fn compare(&mut self, section: Section) -> Result<Option<OrderId>, Refusal> {
        let compared = section.compare(self.peers).await?;
        self.report.orders_checked += compared.orders;
        let mut lagging = HashSet::new();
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

    async fn look_again(&mut self) -> Result<(), Refusal> {
        if self.suspects.is_empty() {
            return Ok(());
        }
        let nothing_in_flight = self.wait_for_delivery().await?;
        for (section, before) in std::mem::take(&mut self.suspects) {
            let (suspected, mut unsettled) = (subjects(&before), HashSet::new());
            for verdict in section.compare(self.peers).await?.verdicts {
                match verdict {
                    Verdict::Lags(finding) if nothing_in_flight && before.contains(&finding) => {
                        self.find(Finding {
                            detail: format!("{}, and nothing is on its way", finding.detail),
                            ..finding
                        });
                    }
                    Verdict::Lags(finding) if suspected.contains(&*finding.subject) => {
                        _ = unsettled.insert(finding.subject)
                    }
                    Verdict::Disagrees(finding) if suspected.contains(&*finding.subject) => self.find(finding),
                    Verdict::Lags(_) | Verdict::Disagrees(_) => {}
                }
            }
            self.report.unsettled += unsettled.len() as u64;
        }
        Ok(())
    }

    /// Whether every event that is in flight now arrives in good time. Newer events do not matter.
    async fn wait_for_delivery(&self) -> Result<bool, Refusal> {
        let (deadline, in_flight) = (Instant::now() + WAIT_FOR_DELIVERY, self.backlogs().await?);
        while Instant::now() < deadline {
            if self.backlogs().await?.iter().zip(&in_flight).all(|(now, then)| now.has_passed(then)) {
                return Ok(true);
            }
            sleep(LOOK_EVERY).await;
        }
        Ok(false)
    }

    async fn backlogs(&self) -> Result<Vec<Backlog>, Refusal> {
        let stats = Peers::SERVICES.map(|service| self.peers[service].get::<ServiceStats>("/internal/stats"));
        Ok(try_join_all(stats).await?.into_iter().map(|stats| stats.backlog).collect())
    }

    fn find(&mut self, finding: Finding) {
        if self.report.findings.len() == MAX_FINDINGS {
            self.report.findings_omitted += 1;
        } else if !self.report.findings.contains(&finding) {
            self.report.findings.push(finding);
        }
    }
}

fn subjects(findings: &HashSet<Finding>) -> HashSet<&str> {
    findings.iter().map(|finding| &*finding.subject).collect()
}
