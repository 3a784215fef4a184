//! What a buyer is told of their place in a queue. Those who look at once share one read of how the queue stands.

use std::collections::BTreeMap;
use std::time::Duration;

use sellout_contract::{BuyerId, CartLine, Outlook, Place, PlaceState, Sale, SaleId, SaleState, Time};
use sellout_db::{Result, Rows, Tx};

use crate::rules::FIRST_LATE;
use crate::store::{self, PlaceRow, SaleRow, WishRow};

/// A longer queue is not counted through.
const COUNTED_EXACTLY: i64 = 1000;
const LONGEST_PAUSE: Duration = Duration::from_secs(30);
/// Each so many buyers ahead add a second until the next look.
const BUYERS_PER_SECOND: i64 = 500;

struct Standing {
    row: SaleRow,
    sale: Sale,
    wishes: Rows<WishRow>,
    /// Of all who wait, in order, if they are few.
    ranks: Option<Vec<i64>>,
}

pub(crate) fn places(tx: &mut Tx<'_>, asked: Vec<(SaleId, BuyerId)>) -> Result<BTreeMap<(SaleId, BuyerId), Place>> {
    let mut found = BTreeMap::new();
    for asked in asked.chunk_by(|one, other| one.0 == other.0) {
        let Some(mut standing) = Standing::read(tx, &asked[0].0)? else { continue };
        let places: Rows<PlaceRow> = tx.find(asked.iter().map(|(_, buyer)| (standing.row.lot, buyer.clone())))?;
        standing.wishes.find_more(tx, places.iter().map(|place| (place.lot, place.wish)))?;
        found.extend(places.iter().map(|place| ((standing.row.id.clone(), place.buyer.clone()), standing.of(place))));
    }
    Ok(found)
}

impl Standing {
    fn read(tx: &mut Tx<'_>, id: &SaleId) -> Result<Option<Self>> {
        let rows: Vec<SaleRow> = tx.find([id.clone()])?.into_iter().collect();
        let Some((sale, row)) = store::sale_views(tx, &rows)?.into_iter().zip(rows).next() else { return Ok(None) };
        let ranks = (row.waiting <= COUNTED_EXACTLY).then(|| store::waiting_ranks(tx, row.lot)).transpose()?;
        Ok(Some(Self { wishes: store::live_wishes(tx, row.lot)?, row, sale, ranks }))
    }

    fn of(&self, place: &PlaceRow) -> Place {
        let (now, has_started) = (self.sale.now, !self.row.is_drawing(self.sale.now));
        let state = match place.state {
            PlaceState::Waiting | PlaceState::Admitted if self.sale.state == SaleState::Ended => PlaceState::Closed,
            _ if place.has_missed(&self.row, now) => PlaceState::Missed,
            state => state,
        };
        let lines = self.wishes.get(&(place.lot, place.wish)).map(|wish| wish.lines.0.clone()).unwrap_or_default();
        let is_waiting = state == PlaceState::Waiting;
        let ahead = (is_waiting && has_started).then(|| self.ahead_of(place.rank));
        let turn_left =
            place.turn_ends.filter(|_| state == PlaceState::Admitted).map(|end| end.since(self.row.turn_clock(now)));
        Place {
            state,
            ahead,
            turn_ends_at: turn_left.map(|left| self.row.turn_ends_at(left, now)),
            outlook: is_waiting.then(|| self.outlook(&lines)),
            ask_again_in: is_waiting.then(|| self.pause(ahead, now).as_secs().max(1)),
            ticket: (has_started && place.rank < FIRST_LATE).then(|| format!("{:015x}", place.rank)),
            lines,
        }
    }

    /// Each wish is served in order, and those who still wait for it are spread evenly behind its front.
    fn ahead_of(&self, rank: i64) -> i64 {
        if let Some(ranks) = &self.ranks {
            return ranks.partition_point(|other| *other < rank) as i64;
        }
        let share = |from: i64, to: i64| ((rank - from) as f64 / (to - from).max(1) as f64).clamp(0.0, 1.0);
        let of_wish = |wish: &WishRow| {
            (wish.waiting - wish.late) as f64 * share(wish.front.min(FIRST_LATE - 1), FIRST_LATE)
                + wish.late as f64 * share((wish.front + 1).max(FIRST_LATE), FIRST_LATE + self.row.late)
        };
        self.wishes.iter().map(of_wish).sum::<f64>().round() as i64
    }

    fn outlook(&self, lines: &[CartLine]) -> Outlook {
        let has_enough = |with_held: i64| {
            let units = |line: &CartLine| {
                self.sale
                    .items
                    .iter()
                    .find(|item| item.sku == line.sku)
                    .map(|item| item.remaining + with_held * item.held)
            };
            lines.iter().all(|line| units(line) >= Some(line.quantity))
        };
        match self.sale.state {
            SaleState::Paused => Outlook::Paused,
            SaleState::Scheduled => Outlook::NotStarted,
            _ if has_enough(0) => Outlook::Moving,
            _ if has_enough(1) => Outlook::AllHeld,
            _ => Outlook::SoldOut,
        }
    }

    /// Never so long that a buyer could lose more than a quarter of their turn.
    fn pause(&self, ahead: Option<i64>, now: Time) -> Duration {
        let spare = self.row.turn.unwrap_or_default().0 / 4;
        // Spread by the queue's length before the start, so that the crowd does not all come back in its first second.
        let behind = ahead.unwrap_or_else(|| fastrand::i64(0..=self.row.waiting));
        let for_the_crowd = Duration::from_secs((1 + behind / BUYERS_PER_SECOND).unsigned_abs()).min(spare);
        (self.row.starts_at.since(now) + for_the_crowd).min(LONGEST_PAUSE)
    }
}
