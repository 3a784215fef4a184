use std::time::Duration;

use sellout_contract::{PlaceState, Wish};

use super::*;

impl Shop {
    fn with_queue() -> Self {
        Self::with_sale(json!({"per_buyer": 5, "queue": {"turn": "60s"}}))
    }

    fn join(&mut self, buyer: &str, lines: &[(&str, i64)]) -> Result<(), Code> {
        self.run(Command::Join(Joining::new(parse("drop"), parse(buyer), from::<Wish>(cart(lines)).lines))).map(drop)
    }

    /// Lets so many seconds pass, and gives those whose turn it then is.
    fn after(&mut self, seconds: u64) -> String {
        self.now = self.now.after(Duration::from_secs(seconds));
        let mut waiting: Vec<_> =
            self.state.places.iter().filter(|place| place.state == PlaceState::Waiting).cloned().collect();
        waiting.sort_by_key(|place| place.rank);
        let next = |wish: &WishRow, after: Option<&PlaceRow>, _| {
            let behind = waiting
                .iter()
                .filter(|place| place.wish == wish.wish && after.is_none_or(|after| after.rank < place.rank));
            Ok::<_, !>(behind.take(1).cloned().collect())
        };
        if self.state.sales.iter().all(|sale| sale.may_give_turns(self.now)) {
            self.state.advance_queue(&parse("drop"), &mut Batch::new(self.now, &mut self.serials), next).unwrap();
        }
        let admitted = self.state.places.iter().filter(|place| place.state == PlaceState::Admitted);
        admitted.map(|place| place.buyer.as_str()).collect::<Vec<_>>().join(" ")
    }
}

#[test]
fn turns_go_in_order_to_whoever_fits() {
    let mut shop = Shop::with_queue();
    for (buyer, lines) in [
        ("1", &[("a", 1)][..]),
        ("2", &[("a", 2), ("b", 1)]),
        ("3", &[("b", 1), ("b", 1)]),
        ("4", &[("b", 2)]),
        ("5", &[("a", 1)]),
        ("6", &[("a", 1)]),
    ] {
        shop.join(buyer, lines).unwrap();
    }
    assert_eq!([0, 59, 1, 60, 60].map(|seconds| shop.after(seconds)), ["1 3 5", "1 3 5", "2 4", "6", ""]);
    assert_eq!([shop.counts("a"), shop.counts("b")], [[2, 0, 0, 0], [3, 0, 0, 0]]);
}

#[test]
fn a_pause_freezes_turns() {
    let mut shop = Shop::with_queue();
    ["1", "2"].iter().for_each(|buyer| shop.join(buyer, &[("a", 2)]).unwrap());
    assert_eq!([shop.after(0), shop.after(40)], ["1"; 2]);
    for _ in 0..2 {
        shop.sale(SaleAction::Pause).unwrap();
        assert_eq!(shop.after(500), "1");
    }
    shop.sale(SaleAction::Resume).unwrap();
    assert_eq!([shop.after(19), shop.after(1)], ["1", "2"]);
}

#[test]
fn a_turn_ends_by_the_clock_even_before_the_queue_has_moved_on() {
    let mut shop = Shop::with_queue();
    shop.join("ann", &[("a", 1)]).unwrap();
    shop.after(0);
    shop.now = shop.now.after(Duration::from_mins(1));
    assert_eq!(shop.buy("ann", "k", cart(&[("a", 1)])), Err(Code::NotAdmitted));
}

#[test]
fn another_wish_keeps_the_place_and_a_new_arrival_goes_to_the_back_three_times_at_most() {
    let mut shop = Shop::with_queue();
    for (buyer, units) in [("1", 2), ("2", 1), ("3", 2), ("2", 2)] {
        shop.join(buyer, &[("a", units)]).unwrap();
    }
    assert_eq!([shop.after(0), shop.after(60)], ["1", "2"]);
    shop.join("1", &[("a", 2)]).unwrap();
    assert_eq!([60, 60, 60].map(|seconds| shop.after(seconds)), ["3", "1", ""]);
    shop.join("1", &[("a", 2)]).unwrap();
    assert_eq!([shop.after(0), shop.after(60)], ["1", ""]);
    assert_eq!(shop.join("1", &[("a", 2)]), Err(Code::LimitReached));
}

#[test]
fn a_turn_is_honoured_whatever_an_admin_changes() {
    let mut shop = Shop::with_queue();
    shop.join("ann", &[("a", 2)]).unwrap();
    assert_eq!(shop.after(0), "ann");
    assert_eq!(shop.sale(put(json!({"queue": {}, "starts_at": "2028-01-01T00:00:00Z"}))).err(), Some(Code::WrongState));
    assert_eq!(shop.sale(put(json!({}))).err(), Some(Code::WrongState));
    shop.sale(put(json!({"queue": {}, "per_buyer": 1}))).unwrap();
    assert!(shop.buy("ann", "k", cart(&[("a", 2)])).is_ok());
}

#[test]
fn a_buyer_can_join_again_the_moment_that_their_turn_is_over() {
    let mut shop = Shop::with_queue();
    shop.join("ann", &[("a", 1)]).unwrap();
    shop.after(0);
    shop.now = shop.now.after(Duration::from_mins(1));
    shop.join("ann", &[("a", 1)]).unwrap();
    assert_eq!((&*shop.after(0), shop.counts("a")[0]), ("ann", 1));
}
