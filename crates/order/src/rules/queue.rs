//! Joining and leaving a sale's queue, and using a turn. `turns` hands them out.

use std::collections::BTreeMap;

use sellout_contract::{BuyerId, Cart, CartLine, Code, Place, PlaceState, Refusal, SaleId, SaleState, Time};
use sellout_db::Json;

use super::draw::FIRST_LATE;
use super::{State, no_such_sale};
use crate::store::{PlaceRow, SaleRow, WishRow};

/// Without this limit, one buyer could keep units from the rest by letting turn after turn go by.
const MAX_UNUSED_TURNS: i64 = 3;

#[derive(Clone, Debug)]
pub struct Joining {
    pub(crate) sale: SaleId,
    pub(crate) buyer: BuyerId,
    /// One for each SKU, in their order, so that equal wishes look the same.
    pub(crate) lines: Vec<CartLine>,
}

impl Joining {
    pub fn new(sale: SaleId, buyer: BuyerId, lines: Vec<CartLine>) -> Self {
        let mut units = BTreeMap::new();
        lines.into_iter().for_each(|line| *units.entry(line.sku).or_default() += line.quantity);
        Self { sale, buyer, lines: units.into_iter().map(|(sku, quantity)| CartLine { sku, quantity }).collect() }
    }
}

pub(crate) fn not_in_queue() -> Refusal {
    Code::NotFound.because("you are not in this sale's queue")
}

impl State {
    /// Joining again keeps the place, even for other units. After a turn, or after leaving, it is a new arrival.
    pub(super) fn join(&mut self, joining: &Joining, now: Time) -> Result<(), Refusal> {
        let Joining { sale: id, buyer, lines } = joining;
        // They have been told that it is missed, even if the queue has yet to move on.
        if self.sales.get(id).is_some_and(|sale| {
            self.places.get(&(sale.lot, buyer.clone())).is_some_and(|place| place.has_missed(sale, now))
        }) {
            self.end_turn(id, buyer, PlaceState::Missed);
        }
        let sale = self.sales.get(id).ok_or_else(|| no_such_sale(id))?;
        let key = sale
            .draw_key
            .as_ref()
            .ok_or_else(|| Code::WrongState.because("this sale has no queue: order from it directly"))?;
        let (lot, wish) = (sale.lot, key.name_wish(lines));
        let before = self.places.get(&(lot, buyer.clone())).cloned();
        let kept_rank = match (&before, self.check_joining(sale, joining, before.as_ref(), now)) {
            (Some(PlaceRow { state: PlaceState::Admitted, .. }), _) => return Ok(()),
            (Some(place @ PlaceRow { state: PlaceState::Waiting, .. }), _) if place.wish == wish => return Ok(()),
            (Some(PlaceRow { state: PlaceState::Ordered, .. }), Err(refusal)) if refusal.code == Code::LimitReached => {
                return Ok(());
            }
            (_, Err(refusal)) => return Err(refusal),
            (before, Ok(())) => {
                before.as_ref().filter(|place| place.state == PlaceState::Waiting).map(|place| place.rank)
            }
        };
        let rank =
            kept_rank.unwrap_or_else(|| if sale.is_drawing(now) { key.ticket(buyer) } else { FIRST_LATE + sale.late });

        self.wishes.get_or_insert((lot, wish), || WishRow {
            lot,
            wish,
            lines: Json(lines.clone()),
            waiting: 0,
            late: 0,
            front: 0,
        });
        before.iter().filter(|_| kept_rank.is_some()).for_each(|place| self.count_waiting(id, place, -1));
        let unused_turns = before.map_or(0, |place| place.unused_turns);
        let place = PlaceRow {
            lot,
            buyer: buyer.clone(),
            state: PlaceState::Waiting,
            wish,
            rank,
            turn_ends: None,
            unused_turns,
        };
        self.count_waiting(id, &place, 1);
        self.places.put(place);
        let fits = self.fits(lot, lines);
        if let Some(sale) = self.sales.get_mut(id) {
            sale.late += i64::from(rank == FIRST_LATE + sale.late);
            sale.turns_due |= fits;
        }
        Ok(())
    }

    /// Spares a crowd's joins a second read. `None` if this batch may yet give a turn, or those ahead have to be counted.
    pub(super) fn place_at_once(&self, Joining { sale, buyer, .. }: &Joining, now: Time) -> Option<Place> {
        let sale = self.sales.get(sale)?;
        let place = self.places.get(&(sale.lot, buyer.clone()))?;
        let is_last = place.rank == FIRST_LATE + sale.late - 1;
        (sale.is_drawing(now) || (is_last && !sale.turns_due))
            .then(|| self.describe(sale, place, now, || sale.waiting - 1))
    }

    fn check_joining(
        &self,
        sale: &SaleRow,
        joining: &Joining,
        before: Option<&PlaceRow>,
        now: Time,
    ) -> Result<(), Refusal> {
        let state = sale.state(now);
        state.refusal().filter(|_| !matches!(state, SaleState::Scheduled | SaleState::Paused)).map_or(Ok(()), Err)?;
        for CartLine { sku, quantity } in &joining.lines {
            let item = self.sale_items.get(&(sale.lot, sku.clone()));
            let item = item.ok_or_else(|| Code::UnknownItem.because(format!("{sku:?} is not in this sale")))?;
            if *quantity > item.quantity.min(sellout_contract::limits::MAX_LINE_UNITS) {
                return Err(Code::SoldOut.because(format!("no turn can ever be for {quantity} of {sku:?}")));
            }
        }
        if before.is_some_and(|place| place.unused_turns >= MAX_UNUSED_TURNS) {
            return Err(Code::LimitReached.because(format!("you have let {MAX_UNUSED_TURNS} turns in this sale go by")));
        }
        self.check_allowance(sale, &joining.buyer, joining.lines.iter().map(|line| line.quantity).sum())
    }

    pub(super) fn leave(&mut self, id: &SaleId, buyer: &BuyerId, now: Time) -> Result<(), Refusal> {
        let sale = self.sales.get(id).ok_or_else(|| no_such_sale(id))?;
        let place = self.places.get(&(sale.lot, buyer.clone())).ok_or_else(not_in_queue)?.clone();
        match place.state {
            _ if sale.state(now) == SaleState::Ended => {}
            PlaceState::Waiting => {
                self.count_waiting(id, &place, -1);
                self.places.put(PlaceRow { state: PlaceState::Closed, ..place });
            }
            PlaceState::Admitted => self.end_turn(id, buyer, PlaceState::Closed),
            PlaceState::Ordered | PlaceState::Missed | PlaceState::Closed => {}
        }
        Ok(())
    }

    /// An order may be for less than its turn, and never for more.
    pub(super) fn check_turn(&self, sale: &SaleRow, buyer: &BuyerId, cart: &Cart, now: Time) -> Result<(), Refusal> {
        let place = self.places.get(&(sale.lot, buyer.clone())).filter(|place| place.has_turn(sale, now));
        let Some(promised) = place.and_then(|place| self.wishes.get(&(sale.lot, place.wish))) else {
            let sold_out = self.check_units(sale, cart).err().filter(|refusal| refusal.code == Code::SoldOut);
            return Err(
                sold_out.unwrap_or_else(|| Code::NotAdmitted.because("this sale has a queue, and it is not your turn"))
            );
        };
        let is_covered = |wanted: &CartLine| {
            promised.lines.0.iter().any(|line| line.sku == wanted.sku && line.quantity >= cart.units_of(&wanted.sku))
        };
        match cart.lines.iter().find(|line| !is_covered(line)) {
            Some(line) => Err(Code::NotAdmitted.because(format!("your turn is not for so many of {:?}", line.sku))),
            None => Ok(()),
        }
    }

    pub(super) fn count_waiting(&mut self, id: &SaleId, place: &PlaceRow, change: i64) {
        if let Some(wish) = self.wishes.get_mut(&(place.lot, place.wish)) {
            wish.waiting += change;
            wish.late += if place.rank < FIRST_LATE { 0 } else { change };
        }
        self.sales.get_mut(id).into_iter().for_each(|sale| sale.waiting += change);
    }
}
