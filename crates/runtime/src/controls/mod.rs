//! What holds load back: rate rules and breakers. An operator can change them all while a sale runs.

mod breaker;
mod limiter;
mod rule;

use std::collections::BTreeMap;
use std::sync::Arc;

use arc_swap::ArcSwap;
use parking_lot::Mutex;
use sellout_contract::Overrides;
use serde::{Deserialize, Serialize};
use tokio::sync::watch;
use utoipa::ToSchema;

pub use self::breaker::{Breaker, BreakerSettings};
pub use self::limiter::{Limiter, Rate};
pub use self::rule::Rule;

/// A value that may be replaced at any time, and costs next to nothing to read.
pub type Live<T> = Arc<ArcSwap<T>>;

pub fn live<T>(value: T) -> Live<T> {
    Arc::new(ArcSwap::from_pointee(value))
}

/// All the rules and breakers of one process.
#[derive(Default)]
pub struct Controls {
    rules: Mutex<Vec<Arc<Rule>>>,
    breakers: Mutex<Vec<Arc<Breaker>>>,
    overrides: watch::Sender<Overrides>,
}

#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct ControlsReport {
    /// By the setting that sets the rule.
    pub rules: BTreeMap<String, RuleReport>,
    pub breakers: BTreeMap<String, BreakerState>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct RuleReport {
    /// 0 is off.
    pub per_second: u32,
    /// What it has refused, skipped or delayed since its process started.
    pub hits: u64,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum BreakerState {
    Closed,
    Open,
    /// It opened, and no call has come for a while to show whether it can close.
    Untried,
}

impl Controls {
    pub fn add_rule(&self, rule: Rule) -> Arc<Rule> {
        self.rules.lock().push_mut(Arc::new(rule)).clone()
    }

    pub fn add_breaker(&self, breaker: Breaker) -> Arc<Breaker> {
        self.breakers.lock().push_mut(Arc::new(breaker)).clone()
    }

    /// Takes the console's settings, unless it has newer ones.
    pub fn adopt(&self, heard: Overrides) {
        self.overrides.send_if_modified(|known| (heard.version > known.version).then(|| *known = heard).is_some());
    }

    pub fn overrides(&self) -> watch::Receiver<Overrides> {
        self.overrides.subscribe()
    }

    pub fn report(&self) -> ControlsReport {
        ControlsReport {
            rules: self.rules.lock().iter().map(|rule| (rule.name.to_owned(), rule.report())).collect(),
            breakers: self.breakers.lock().iter().map(|breaker| (breaker.name.to_owned(), breaker.state())).collect(),
        }
    }
}
