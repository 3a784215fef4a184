//! Turns. Each goes to the first buyer whose units are all there, so a larger wish is passed over and keeps its place.
//!
//! Buyers with the same wish fit or fail together. So only the front of each wish is looked at, however many wait.

use std::collections::{BTreeMap, VecDeque};

use sellout_contract::{BuyerId, CartLine, Data, Event, EventType, LotId, PlaceState, SaleId, Turn};
use sellout_runtime::Batch;

use super::State;
use crate::store::{PlaceRow, WishRow};

/// Bounds how long one batch can keep the next waiting. The rest follow at once.
pub(crate) const TURNS_PER_BATCH: usize = 1000;

impl State {
    /// Ends the turns that are over, and gives new ones. `waiting` reads a wish's next places in order, after a given one.
    pub(crate) fn advance_queue<E>(
        &mut self,
        id: &SaleId,
        batch: &mut Batch<'_>,
        mut waiting: impl FnMut(&WishRow, Option<&PlaceRow>, usize) -> Result<Vec<PlaceRow>, E>,
    ) -> Result<(), E> {
        let Some(sale) = self.sales.get(id).cloned() else { return Ok(()) };
        let is_over = |place: &&PlaceRow| place.has_missed(&sale, batch.now);
        for buyer in Vec::from_iter(self.places.iter().filter(is_over).map(|place| place.buyer.clone())) {
            self.end_turn(id, &buyer, PlaceState::Missed);
        }

        let could_go = |wish: &&WishRow| wish.waiting > 0 && self.fits(sale.lot, &wish.lines.0);
        let wishes: Vec<_> = self.wishes.iter().filter(could_go).cloned().collect();
        let page = TURNS_PER_BATCH.div_ceil(wishes.len().max(1));
        let mut fronts = BTreeMap::new();
        let line_up = |fronts: &mut BTreeMap<_, _>, wish, mut places: VecDeque<PlaceRow>| {
            places.pop_front().map(|first| fronts.insert((first.rank, first.buyer.clone()), (wish, first, places)));
        };
        for wish in &wishes {
            line_up(&mut fronts, wish, waiting(wish, None, page)?.into());
        }
        let mut given = 0;
        while given < TURNS_PER_BATCH
            && let Some((_, (wish, place, behind))) = fronts.pop_first()
        {
            if self.fits(sale.lot, &wish.lines.0) {
                line_up(
                    &mut fronts,
                    wish,
                    if behind.is_empty() { waiting(wish, Some(&place), page)?.into() } else { behind },
                );
                self.give_turn(id, place, &wish.lines.0, batch);
                given += 1;
            }
        }
        self.sales
            .get_mut(id)
            .into_iter()
            .for_each(|sale| (sale.turns_due, sale.is_drawn) = (!fronts.is_empty(), true));
        Ok(())
    }

    /// The promised units are on sale again. An order takes its own straight afterwards.
    pub(super) fn end_turn(&mut self, id: &SaleId, buyer: &BuyerId, how: PlaceState) {
        let Some(sale) = self.sales.get_mut(id) else { return };
        let Some(place) = self.places.get_mut(&(sale.lot, buyer.clone())) else { return };
        (place.state, place.turn_ends, sale.turns_due) = (how, None, true);
        place.unused_turns += i64::from(how != PlaceState::Ordered);
        let (lot, lines) = (sale.lot, self.wishes.get(&(sale.lot, place.wish)).map(|wish| wish.lines.0.clone()));
        self.promise(lot, &lines.unwrap_or_default(), -1);
    }

    pub(super) fn fits(&self, lot: LotId, lines: &[CartLine]) -> bool {
        lines.iter().all(|line| {
            self.sale_items.get(&(lot, line.sku.clone())).is_some_and(|item| item.remaining >= line.quantity)
        })
    }

    fn give_turn(&mut self, id: &SaleId, place: PlaceRow, lines: &[CartLine], batch: &mut Batch<'_>) {
        let Some((sale, length)) = self.sales.get(id).and_then(|sale| Some((sale, sale.turn?.0))) else { return };
        let (turn_ends, turn_ends_at) =
            (Some(sale.turn_clock(batch.now).after(length)), sale.turn_ends_at(length, batch.now));
        self.promise(place.lot, lines, 1);
        self.count_waiting(id, &place, -1);
        self.wishes
            .get_mut(&(place.lot, place.wish))
            .into_iter()
            .for_each(|wish| wish.front = wish.front.max(place.rank));
        let turn = Turn {
            id: batch.serials.next(batch.now),
            sale: id.clone(),
            buyer: place.buyer.clone(),
            lines: lines.into(),
            turn_ends_at,
        };
        batch.publish(Event::new(EventType::QueueAdmitted, Data::Turn(turn.into())));
        self.places.replace_stored(PlaceRow { state: PlaceState::Admitted, turn_ends, ..place });
    }

    fn promise(&mut self, lot: LotId, lines: &[CartLine], sign: i64) {
        for line in lines {
            if let Some(item) = self.sale_items.get_mut(&(lot, line.sku.clone())) {
                item.remaining -= sign * line.quantity;
                item.promised += sign * line.quantity;
            }
        }
    }
}
