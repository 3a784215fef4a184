//! A queue's rows. The sale's lock guards them all.

use sellout_contract::{BuyerId, CartLine, LotId, PlaceState, SaleId, Time};
use sellout_db::{Json, Result, Rows, Tx, row};

use super::SaleRow;
use crate::rules::{State, TURNS_PER_BATCH};

row! {
    pub(crate) struct PlaceRow in "queue_places" {
        lot: LotId, buyer: BuyerId;
        state: PlaceState,
        wish: i64,
        rank: i64,
        /// By the sale's turn clock.
        turn_ends: Option<Time>,
        unused_turns: i64,
    }
}

row! {
    /// Lines that buyers queue for.
    pub(crate) struct WishRow in "queue_wishes" {
        lot: LotId, wish: i64;
        lines: Json<Vec<CartLine>>,
        /// Those who wait for it, and joined before the start or after it.
        early: i64,
        late: i64,
        /// The highest rank that has had a turn for it.
        front: i64,
    }
}

impl PlaceRow {
    pub(crate) fn has_turn(&self, sale: &SaleRow, now: Time) -> bool {
        self.turn_ends.is_some_and(|end| sale.turn_clock(now) < end)
    }
}

/// The sale with all its wishes, and the turns that are over.
pub(crate) fn load_queue(tx: &mut Tx<'_>, sale: &SaleRow, now: Time) -> Result<State> {
    let places = turns_over(tx, sale, now, TURNS_PER_BATCH as i64)?.into_iter().collect();
    let sales = Rows::from_iter([sale.clone()]);
    Ok(State { sales, places, sale_items: tx.find([sale.lot])?, wishes: tx.find([sale.lot])?, ..State::default() })
}

pub(crate) fn waiting_for(
    tx: &mut Tx<'_>,
    wish: &WishRow,
    after: Option<&PlaceRow>,
    limit: usize,
) -> Result<Vec<PlaceRow>> {
    const NEXT: &str =
        "WHERE state = 'waiting' AND lot = ? AND wish = ? AND (rank, buyer) > (?, ?) ORDER BY rank, buyer LIMIT ?";
    let (rank, buyer) = after.map_or((-1, String::new()), |place| (place.rank, place.buyer.to_string()));
    tx.select(NEXT, &[&wish.lot, &wish.wish, &rank, &buyer, &(limit as i64)])
}

pub(crate) fn waiting_ranks(tx: &mut Tx<'_>, lot: LotId) -> Result<Vec<i64>> {
    // The condition on `wish` makes the index of those who wait the only one that fits.
    const RANKS: &str =
        "SELECT rank FROM {queue_places} WHERE state = 'waiting' AND lot = ? AND wish >= 0 ORDER BY wish, rank";
    let mut ranks: Vec<_> = tx.query(RANKS, &[&lot])?.into_iter().map(|(rank,)| rank).collect();
    ranks.sort_unstable();
    Ok(ranks)
}

pub(crate) fn queues_due(tx: &mut Tx<'_>, now: Time) -> Result<Vec<SaleId>> {
    let mut due = Vec::new();
    for sale in tx.select::<SaleRow>("WHERE phase = 'ready' AND turn IS NOT NULL", &[])? {
        if sale.may_give_turns(now) && (sale.turns_due || !turns_over(tx, &sale, now, 1)?.is_empty()) {
            due.push(sale.id);
        }
    }
    Ok(due)
}

fn turns_over(tx: &mut Tx<'_>, sale: &SaleRow, now: Time, limit: i64) -> Result<Vec<PlaceRow>> {
    tx.select(
        "WHERE lot = ? AND turn_ends <= ? ORDER BY turn_ends LIMIT ?",
        &[&sale.lot, &sale.turn_clock(now), &limit],
    )
}
