//! A queue's rows. The sale's lock guards them all.

use sellout_contract::{BuyerId, CartLine, LotId, PlaceState, SaleId, SaleState, Time};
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
        waiting: i64,
        /// Those of them who joined after the start.
        late: i64,
        /// The highest rank that has had a turn for it.
        front: i64,
    }
}

impl PlaceRow {
    pub(crate) fn has_turn(&self, sale: &SaleRow, now: Time) -> bool {
        self.turn_ends.is_some_and(|end| sale.turn_clock(now) < end)
    }

    pub(crate) fn has_missed(&self, sale: &SaleRow, now: Time) -> bool {
        self.state == PlaceState::Admitted && !self.has_turn(sale, now) && sale.state(now) != SaleState::Ended
    }
}

/// The sale with the wishes that somebody waits for, and the turns that are over.
pub(crate) fn load_queue(tx: &mut Tx<'_>, sale: &SaleRow, now: Time) -> Result<State> {
    let places: Rows<PlaceRow> = turns_over(tx, sale, now, TURNS_PER_BATCH as i64)?.into_iter().collect();
    let (sales, mut wishes) = (Rows::from_iter([sale.clone()]), live_wishes(tx, sale.lot)?);
    wishes.find_more(tx, places.iter().map(|place| (place.lot, place.wish)))?;
    Ok(State { sales, places, wishes, sale_items: tx.find([sale.lot])?, ..State::default() })
}

/// Each buyer keeps at most one of these alive, however often they change their mind.
pub(crate) fn live_wishes(tx: &mut Tx<'_>, lot: LotId) -> Result<Rows<WishRow>> {
    const LIVE: &str = "SELECT wish FROM {queue_wishes} WHERE lot = ? AND waiting > 0";
    let live = tx.column::<i64>(LIVE, &[&lot])?;
    tx.find(live.into_iter().map(|wish| (lot, wish)))
}

pub(crate) fn waiting_for(
    tx: &mut Tx<'_>,
    wish: &WishRow,
    after: Option<&PlaceRow>,
    limit: usize,
) -> Result<Vec<PlaceRow>> {
    const NEXT: &str = "WHERE state = 'waiting' AND lot = ? AND wish = ? AND rank >= ? AND (rank > ? OR buyer > ?) \
                        ORDER BY rank, buyer LIMIT ?";
    let (rank, buyer) = after.map_or((-1, String::new()), |place| (place.rank, place.buyer.to_string()));
    tx.select(NEXT, &[&wish.lot, &wish.wish, &rank, &rank, &buyer, &(limit as i64)])
}

pub(crate) fn waiting_ranks(tx: &mut Tx<'_>, lot: LotId) -> Result<Vec<i64>> {
    // The condition on `wish` makes the index of those who wait the only one that fits.
    const RANKS: &str =
        "SELECT rank FROM {queue_places} WHERE state = 'waiting' AND lot = ? AND wish >= 0 ORDER BY wish, rank";
    let mut ranks: Vec<_> = tx.column(RANKS, &[&lot])?;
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
