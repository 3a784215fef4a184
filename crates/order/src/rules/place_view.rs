//! What a buyer is told of their place in a queue.

use std::time::Duration;

use sellout_contract::{CartLine, Outlook, Place, PlaceState, SaleState, Time};

use super::{FIRST_LATE, State};
use crate::store::{PlaceRow, SaleRow};

const LONGEST_PAUSE: Duration = Duration::from_secs(30);
/// Each so many buyers ahead add a second until the next look.
const BUYERS_PER_SECOND: i64 = 500;

impl State {
    /// `ahead` is asked only for a buyer who waits, once the draw is over.
    pub(crate) fn describe(&self, sale: &SaleRow, place: &PlaceRow, now: Time, ahead: impl FnOnce() -> i64) -> Place {
        let state = match place.state {
            PlaceState::Waiting | PlaceState::Admitted if sale.state(now) == SaleState::Ended => PlaceState::Closed,
            _ if place.has_missed(sale, now) => PlaceState::Missed,
            state => state,
        };
        let lines = self.wishes.get(&(place.lot, place.wish)).map_or_default(|wish| wish.lines.0.clone());
        let (is_waiting, has_started) = (state == PlaceState::Waiting, !sale.is_drawing(now));
        let ahead = (is_waiting && has_started).then(ahead);
        let turn_left =
            place.turn_ends.filter(|_| state == PlaceState::Admitted).map(|end| end.since(sale.turn_clock(now)));
        Place {
            state,
            ahead,
            turn_ends_at: turn_left.map(|left| sale.turn_ends_at(left, now)),
            outlook: is_waiting.then(|| self.outlook(sale, &lines, now)),
            ask_again_in: is_waiting.then(|| pause(sale, ahead, now).as_secs().max(1)),
            ticket: (has_started && place.rank < FIRST_LATE).then(|| format!("{:015x}", place.rank)),
            lines,
        }
    }

    fn outlook(&self, sale: &SaleRow, lines: &[CartLine], now: Time) -> Outlook {
        let may_come_back = |line: &CartLine| {
            let item = self.sale_items.get(&(sale.lot, line.sku.clone()));
            item.is_some_and(|item| item.unsold() >= line.quantity)
        };
        match sale.state(now) {
            SaleState::Paused => Outlook::Paused,
            SaleState::Scheduled => Outlook::NotStarted,
            _ if self.fits(sale.lot, lines) => Outlook::Moving,
            _ if lines.iter().all(may_come_back) => Outlook::AllHeld,
            _ => Outlook::SoldOut,
        }
    }
}

/// Never so long that a buyer could lose more than a quarter of their turn.
fn pause(sale: &SaleRow, ahead: Option<i64>, now: Time) -> Duration {
    let spare = sale.turn.unwrap_or_default().0 / 4;
    // Spread by the queue's length before the start, so that the crowd does not all come back in its first second.
    let behind = ahead.unwrap_or_else(|| fastrand::i64(0..=sale.waiting));
    let for_the_crowd = Duration::from_secs((1 + behind / BUYERS_PER_SECOND).unsigned_abs()).min(spare);
    (sale.starts_at.since(now) + for_the_crowd).min(LONGEST_PAUSE)
}
