//! What Sellout says about itself: lists, figures and the audit.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{DeadLetterId, OrderId, SaleId, Service, Status, Time};

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Page<T> {
    pub data: Vec<T>,
    /// Pass this as `?after=` for the next page. Null on the last.
    #[schema(required)]
    pub next: Option<String>,
}

impl<T> Page<T> {
    /// Makes a page from up to `limit + 1` rows: the extra one only shows that there are more.
    pub fn of(mut rows: Vec<T>, limit: i64, cursor: impl FnOnce(&T) -> String) -> Self {
        let more = rows.len() as i64 > limit;
        rows.truncate(limit as usize);
        Self { next: rows.last().filter(|_| more).map(cursor), data: rows }
    }

    pub fn map<U>(self, convert: impl FnMut(T) -> U) -> Page<U> {
        Page { data: self.data.into_iter().map(convert).collect(), next: self.next }
    }
}

/// Current figures. One that cannot be had, because a service is down, is null.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Stats {
    #[schema(required)]
    pub orders: Option<BTreeMap<Status, i64>>,
    /// Net of refunds.
    #[schema(required)]
    pub points_issued: Option<i64>,
    /// Events that some receiver has yet to store.
    #[schema(required)]
    pub outbox_pending: Option<i64>,
    #[schema(required)]
    pub dead_letters: Option<i64>,
}

impl Stats {
    /// The name of the count that the points service keeps. The order service keeps one for each status.
    pub const POINTS_ISSUED: &str = "points_issued";
}

/// One service's share of [`Stats`].
#[derive(Debug, Serialize, Deserialize)]
pub struct ServiceStats {
    pub counts: BTreeMap<String, i64>,
    pub backlog: Backlog,
    pub dead_letters: i64,
}

/// The events that are on their way from a service.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Backlog {
    pub outbox: Vec<StreamSpan>,
}

/// Whether a bus holds events for a receiver that no outbox has any more.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Holding {
    /// This bus hands events straight to their receivers.
    Never,
    /// Its queue is empty, and only this process consumes it.
    NoneSeen,
    /// Its queue is empty, but another process may have some in hand.
    Elsewhere,
    /// Some wait, or the broker cannot be asked.
    Maybe,
}

/// Orders and sales that are to be published again as they now stand.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Resend {
    pub orders: Vec<OrderId>,
    pub sales: Vec<SaleId>,
}

/// The events of one outbox stream that are still stored: those after position `after`, through `through`.
#[derive(Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct StreamSpan {
    pub stream: i64,
    pub after: i64,
    pub through: i64,
    /// When the first of them was stored.
    pub since: Time,
}

impl Backlog {
    pub fn outbox_pending(&self) -> i64 {
        self.outbox.iter().map(|span| span.through - span.after).sum()
    }

    pub fn oldest(&self) -> Option<Time> {
        self.outbox.iter().map(|span| span.since).min()
    }

    /// Whether every event that waited in `earlier` has since been delivered.
    pub fn has_passed(&self, earlier: &Self) -> bool {
        let still_waits =
            |then: &StreamSpan| self.outbox.iter().any(|now| now.stream == then.stream && now.after < then.through);
        !earlier.outbox.iter().any(still_waits)
    }
}

#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct AuditReport {
    /// True when there is no finding.
    pub ok: bool,
    /// Orders and sales whose events are still on their way. They are no finding.
    pub unsettled: u64,
    pub orders_checked: u64,
    pub findings: Vec<Finding>,
    /// Findings beyond the first 1,000, which are not listed.
    pub findings_omitted: u64,
    /// After a repair: how many orders and sales were sent again before this report was made.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub resent: Option<u64>,
}

impl fmt::Display for AuditReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let verdict = if self.ok { "ok, the books agree" } else { "FAILED, the books disagree" };
        write!(f, "{verdict}: {} orders checked, {} unsettled", self.orders_checked, self.unsettled)?;
        self.resent.iter().try_for_each(|resent| write!(f, ", after sending {resent} again"))?;
        for Finding { book, subject, detail } in &self.findings {
            write!(f, "\n  {book}: {subject} {detail}")?;
        }
        if self.findings_omitted > 0 {
            write!(f, "\n  and {} more", self.findings_omitted)?;
        }
        Ok(())
    }
}

/// Something that the books disagree about.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
pub struct Finding {
    pub book: Service,
    /// The order id, sale, SKU or buyer concerned.
    pub subject: String,
    pub detail: String,
}

/// An event that its receiver can never handle as things stand.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct DeadLetter {
    pub id: DeadLetterId,
    /// The receiver.
    pub service: Service,
    #[serde(rename = "type")]
    pub event_type: String,
    pub cause: String,
    /// The event's data, or the whole message if it held no event.
    pub body: String,
    pub parked_at: Time,
}
