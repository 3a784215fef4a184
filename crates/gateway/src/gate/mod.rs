//! Turns a crowd away from a sale that is not open or has nothing left, without asking the order service.
//!
//! A gate is a copy of committed facts: how the sale stands, and who has ever ordered in it. It refuses only those
//! who have not, and it lapses before the sale can sell again. Whatever it is unsure of goes on to the order service.
//! A sale gets a gate only while it is refusing a crowd, because a gate can keep a returned unit waiting for a second.

mod source;

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::{Duration, Instant};

use arc_swap::ArcSwap;
use axum::http::request::Parts;
use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use parking_lot::Mutex;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::registry::Registry;
use sellout_contract::{Caller, Cart, Code, GateLease, Refusal, SaleId, SaleItem, Time};
use sellout_redis::Redis;
use sellout_runtime::Peer;
use sellout_runtime::web::Key;
use tokio::time::{MissedTickBehavior, interval};

use self::source::{Buyers, Source};
use crate::change_copy;

const LOOK_EVERY: Duration = Duration::from_millis(100);
/// Refusals between two looks that make a crowd. Redis is set up for many gateways, which each see only a share of it.
const CROWD: u32 = 200;
const CROWD_WITH_REDIS: u32 = 5;
/// A gate is given up this long before its lease ends, in case this machine's clock is behind.
const CLOCK_MARGIN_MILLIS: i64 = 250;
const RENEW_WITH_MILLIS_LEFT: i64 = 600;

pub(crate) struct Gates {
    source: Source,
    open: ArcSwap<HashMap<SaleId, Arc<Gate>>>,
    /// What the order service has refused since the last look. Only sales that exist get here.
    refused: Mutex<HashMap<SaleId, u32>>,
    turned_away: Counter,
}

struct Gate {
    lease: GateLease,
    buyers: Arc<Buyers>,
    /// The end of the lease by a clock that cannot step back and bring the gate to life again.
    lapses_at: Instant,
    /// Since the last look.
    turned_away: AtomicU32,
}

impl Gates {
    pub(crate) fn new(order: Peer, redis: Option<Redis>, seed: u64, metrics: &mut Registry) -> Self {
        let turned_away = Counter::default();
        metrics.register("gate_refusals", "Refusals that did not reach the order service", turned_away.clone());
        Self { source: Source { order, redis, seed }, open: ArcSwap::default(), refused: Mutex::default(), turned_away }
    }

    pub(crate) fn approach(&self, sale: &SaleId, head: &Parts, body: &[u8]) -> Result<(), Refusal> {
        let open = self.open.load();
        let Some(gate) = open.get(sale) else { return Ok(()) };
        let is_loser = |caller: &&Caller| caller.may_buy() && !gate.buyers.contains(&self.source.hash(&caller.id));
        let is_whole = head.extensions.get().filter(is_loser).is_some() && Key::of(&head.headers).is_ok();
        match is_whole.then(|| gate.refusal(&serde_json::from_slice(body).ok()?, Time::now())).flatten() {
            None => Ok(()),
            Some(refusal) => {
                gate.turned_away.fetch_add(1, Ordering::Relaxed);
                self.turned_away.inc();
                Err(refusal)
            }
        }
    }

    /// For a refusal that came from the order service.
    pub(crate) fn note_refusal(&self, sale: &SaleId, code: Code) {
        if matches!(code, Code::SoldOut | Code::SaleNotOpen) {
            *self.refused.lock().entry(sale.clone()).or_default() += 1;
        }
    }

    /// Renews the gates of the sales that have a crowd, each by itself, so that a slow one lets no other lapse.
    pub(crate) async fn keep_current(&self) {
        let (mut looks, mut renewing, mut renewals) = (interval(LOOK_EVERY), Vec::new(), FuturesUnordered::new());
        looks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        let renew = async |sale: SaleId| {
            self.renew(&sale)
                .await
                .inspect_err(|refusal| tracing::debug!(%sale, %refusal, "a gate could not be renewed"))
                .ok();
            sale
        };
        loop {
            tokio::select! {
                Some(renewed) = renewals.next() => renewing.retain(|sale| *sale != renewed),
                _ = looks.tick() => for sale in self.due(Time::now()) {
                    if !renewing.contains(&sale) {
                        renewals.push(renew(renewing.push_mut(sale).clone()));
                    }
                },
            }
        }
    }

    /// Gets a gate for the sale, if it can have one.
    pub(crate) async fn renew(&self, sale: &SaleId) -> Result<(), Refusal> {
        let Some(lease) = self.source.lease(sale, RENEW_WITH_MILLIS_LEFT).await? else { return Ok(()) };
        let current =
            self.open.load().get(sale).filter(|gate| gate.lease.buyers_version == lease.buyers_version).cloned();
        let buyers = match current {
            Some(gate) => gate.buyers.clone(),
            None => Arc::new(self.source.buyers(&lease).await?),
        };
        let gate = Arc::new(Gate::new(lease, buyers, Time::now()));
        change_copy(&self.open, |open| drop(open.insert(sale.clone(), gate.clone())));
        Ok(())
    }

    pub(crate) fn redis_trouble(&self) -> Option<String> {
        self.source.redis.as_ref()?.trouble()
    }

    /// The sales that have a crowd and need a new lease. It also forgets the gates that have long lapsed.
    fn due(&self, now: Time) -> Vec<SaleId> {
        const FORGET_AFTER_MILLIS: i64 = 60_000;
        let (mut refused, open) = (std::mem::take(&mut *self.refused.lock()), self.open.load_full());
        for (sale, gate) in open.iter() {
            *refused.entry(sale.clone()).or_default() += gate.turned_away.swap(0, Ordering::Relaxed);
        }
        let is_recent = |gate: &Arc<Gate>| gate.millis_left(now) > -FORGET_AFTER_MILLIS;
        if !open.values().all(is_recent) {
            change_copy(&self.open, |open| open.retain(|_, gate| is_recent(gate)));
        }
        let crowd = if self.source.redis.is_some() { CROWD_WITH_REDIS } else { CROWD };
        let is_due = |sale: &SaleId| open.get(sale).is_none_or(|gate| gate.millis_left(now) < RENEW_WITH_MILLIS_LEFT);
        refused
            .into_iter()
            .filter(|(sale, refusals)| *refusals >= crowd && is_due(sale))
            .map(|(sale, _)| sale)
            .collect()
    }
}

impl Gate {
    fn new(lease: GateLease, buyers: Arc<Buyers>, now: Time) -> Self {
        let left = Duration::from_millis((lease.until.millis() - now.millis()).max(0).unsigned_abs());
        Self { lease, buyers, lapses_at: Instant::now() + left, turned_away: AtomicU32::new(0) }
    }

    fn millis_left(&self, now: Time) -> i64 {
        let steadily = self.lapses_at.saturating_duration_since(Instant::now()).as_millis() as i64;
        (self.lease.until.millis() - now.millis()).min(steadily)
    }

    /// What the order service would say to a buyer who has no order in the sale, where that is certain.
    fn refusal(&self, cart: &Cart, now: Time) -> Option<Refusal> {
        let sale = &self.lease.sale;
        let is_plain = || {
            cart.units() <= sale.per_buyer
                && cart.lines.iter().all(|line| sale.items.iter().any(|item| item.sku == line.sku))
        };
        let sold_out = || cart.lines.first().filter(|_| is_plain()).map(|line| SaleItem::sold_out(&line.sku));
        (self.millis_left(now) > CLOCK_MARGIN_MILLIS).then(|| sale.state.refusal().or_else(sold_out))?
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_gate_refuses_only_what_is_certain_and_lapses_before_its_lease() {
        for (state, sku, quantity, now, expected) in [
            ("open", "a", 2, "00.749", Some(Code::SoldOut)),
            ("open", "a", 2, "00.750", None),
            ("open", "a", 3, "00.000", None),
            ("open", "b", 1, "00.000", None),
            ("scheduled", "b", 3, "00.000", Some(Code::SaleNotOpen)),
            ("scheduled", "a", 1, "00.750", None),
        ] {
            let at = |seconds| format!("2027-03-01T12:00:{seconds}Z");
            let items =
                json!([{"sku": "a", "price": 1, "quantity": 1, "remaining": 0, "held": 0, "sold": 1, "released": 0}]);
            let sale = json!({"id": "s", "state": state, "items": items, "per_buyer": 2, "starts_at": at("00"), "payment": "balance", "hold": "1m", "now": at("00")});
            let lease = serde_json::from_value(json!({"sale": sale, "until": at("01"), "buyers_version": 1})).unwrap();
            let gate = Gate::new(lease, Arc::default(), "2027-03-01T11:00:00Z".parse().unwrap());
            let cart = serde_json::from_value(json!({"lines": [{"sku": sku, "quantity": quantity}]})).unwrap();
            assert_eq!(
                gate.refusal(&cart, at(now).parse().unwrap()).map(|refusal| refusal.code),
                expected,
                "{state} {sku} {now}"
            );
        }
    }
}
