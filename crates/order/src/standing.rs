//! Reads buyers' places in a queue. Those who look at once share one read of how the queue stands.

use std::collections::BTreeMap;

use sellout_contract::{BuyerId, Place, SaleId, Time};
use sellout_db::{Result, Rows, Tx};

use crate::rules::{FIRST_LATE, State};
use crate::store::{self, PlaceRow, SaleRow, WishRow};

/// A longer queue is not counted through.
const COUNTED_EXACTLY: i64 = 1000;

pub(crate) fn places(tx: &mut Tx<'_>, asked: Vec<(SaleId, BuyerId)>) -> Result<BTreeMap<(SaleId, BuyerId), Place>> {
    let mut found = Vec::new();
    for asked in asked.chunk_by(|one, other| one.0 == other.0) {
        let Some(sale) = tx.find::<SaleRow, _>([asked[0].0.clone()])?.into_iter().next() else { continue };
        let places: Rows<PlaceRow> = tx.find(asked.iter().map(|(_, buyer)| (sale.lot, buyer.clone())))?;
        let mut state =
            State { sale_items: tx.find([sale.lot])?, wishes: store::live_wishes(tx, sale.lot)?, ..State::default() };
        state.wishes.find_more(tx, places.iter().map(|place| (place.lot, place.wish)))?;
        let (ranks, now) =
            ((sale.waiting <= COUNTED_EXACTLY).then(|| store::waiting_ranks(tx, sale.lot)).transpose()?, Time::now());
        for place in places {
            let ahead = || match &ranks {
                Some(ranks) => ranks.partition_point(|other| *other < place.rank) as i64,
                None => {
                    state.wishes.iter().map(|wish| estimate_ahead(wish, place.rank, sale.late)).sum::<f64>().round()
                        as i64
                }
            };
            let described = state.describe(&sale, &place, now, ahead);
            found.push(((sale.id.clone(), place.buyer), described));
        }
    }
    Ok(found.into_iter().collect())
}

/// Each wish is served in order, and those who still wait for it are spread evenly behind its front.
fn estimate_ahead(wish: &WishRow, rank: i64, latecomers: i64) -> f64 {
    let share = |from: i64, to: i64| ((rank - from) as f64 / (to - from).max(1) as f64).clamp(0.0, 1.0);
    (wish.waiting - wish.late) as f64 * share(wish.front.min(FIRST_LATE - 1), FIRST_LATE)
        + wish.late as f64 * share((wish.front + 1).max(FIRST_LATE), FIRST_LATE + latecomers)
}
