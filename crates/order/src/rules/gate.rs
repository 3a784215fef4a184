//! Lets gateways turn a crowd away by themselves.
//!
//! A gateway's copy shows who had ordered when it was made. If the sale could sell while a copy was in use, a new
//! winner's repeat might hear "no" from it. So the sale promises to take no order until every copy has lapsed.

use std::time::Duration;

use sellout_contract::{Code, GateLease, Refusal, SaleId, SaleState, Time};
use sellout_runtime::Batch;

use super::State;
use crate::store::SaleRow;

/// Also the longest that a unit which comes back, or a sale that is resumed, can be kept waiting.
const LEASE: Duration = Duration::from_secs(1);
/// A sale that has sold more has too many buyers for each gateway to keep.
const MOST_UNITS: i64 = 500_000;

impl State {
    /// `None` if the sale may have something to sell, or is too large.
    pub(super) fn lease_gate(&mut self, id: &SaleId, batch: &mut Batch<'_>) -> Option<GateLease> {
        let sale = self.sales.get(id)?.view(&self.sale_items, batch.now);
        let has_units = sale.items.iter().any(|item| item.remaining + item.held > 0);
        let may_sell = matches!(sale.state, SaleState::Open | SaleState::Preparing) && has_units;
        if may_sell || sale.items.iter().map(|item| item.held + item.sold).sum::<i64>() > MOST_UNITS {
            return None;
        }
        let row = self.sales.get_mut(id)?;
        let mut until = batch.now.after(LEASE);
        if batch.now < row.starts_at {
            until = until.min(row.starts_at);
        }
        row.gated_until = row.gated_until.max(Some(until));
        let buyers_version = *row.buyers_version.get_or_insert_with(|| batch.serials.next(batch.now));
        Some(GateLease { sale, until, buyers_version })
    }

    /// The sale has a new order, so the next gate needs a new list of its buyers.
    pub(super) fn forget_gate(&mut self, id: &SaleId) {
        if let Some(sale) = self.sales.get(id).filter(|sale| sale.gated_until.is_some()) {
            self.sales.put(SaleRow { gated_until: None, buyers_version: None, ..sale.clone() });
        }
    }
}

impl SaleRow {
    pub(super) fn check_gate(&self, now: Time) -> Result<(), Refusal> {
        match self.gated_until {
            Some(until) if now < until => Err(Code::AllHeld.because("units go on sale again within a second")),
            _ => Ok(()),
        }
    }
}
