//! What the back ends that talk to a server have in common.

mod driver;
mod hosts;
mod tls;
mod url;

use std::time::Duration;

pub(crate) use self::driver::Driver;
pub(crate) use self::hosts::Hosts;
pub(crate) use self::tls::{Mode, Tls};
pub(crate) use self::url::{UrlParts, decoded};
use crate::Error;

pub(crate) const CONNECT_WITHIN: Duration = Duration::from_secs(3);
/// Longer than the lock timeout, so it only passes when the server is frozen or out of reach.
pub(crate) const ANSWER_WITHIN: Duration = Duration::from_secs(12);
/// For what may rightly take long, such as a migration or the audit's sums.
pub(crate) const EVENTUALLY: Duration = Duration::from_hours(1);
pub(crate) const NOTICE_DEAD_PEER_WITHIN: Duration = Duration::from_secs(10);

pub(crate) fn would_lose_orders(setting: &str) -> Error {
    Error::Misconfigured(format!("{setting}, so a crash would lose acknowledged orders"))
}

pub(crate) fn takes_no_writes() -> Error {
    Error::Unavailable("the server does not take writes".to_owned())
}

pub(crate) fn without_comments(script: &str) -> String {
    script.lines().filter(|line| !line.trim_start().starts_with("--")).collect::<Vec<_>>().join("\n")
}
