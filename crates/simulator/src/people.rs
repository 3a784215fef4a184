//! What buyers and admins ask for.

use std::fmt::Debug;
use std::str::FromStr;
use std::time::Duration;

use fastrand::Rng;
use sellout_contract::{BuyerId, Cart, OrderId, Precheck, SaleId, Time};
use sellout_order::{Command, Placement, SaleAction, Step};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::world::later;

pub(crate) const SKUS: [&str; 2] = ["a", "b"];
pub(crate) const BUYERS: [&str; 5] = ["ann", "bob", "cat", "dan", "eve"];
pub(crate) const SALES: [&str; 2] = ["first", "second"];
pub(crate) const PER_BUYER: i64 = 3;

/// It can be sent again, as a client that got no answer would.
#[derive(Clone, Debug)]
pub(crate) enum Request {
    Buy { buyer: BuyerId, key: u32, sale: Option<SaleId>, cart: Cart },
    Advance(OrderId, Step),
    Sale(SaleId, SaleAction),
}

impl Request {
    /// `orders` are those that somebody holds a receipt for.
    pub(crate) fn drawn(key: u32, orders: &[(OrderId, BuyerId)], now: Time, random: &mut Rng) -> Self {
        let (buyer, sale) = (one_of(BUYERS, random), one_of(SALES, random));
        // Mostly a recent order, which is still on its way.
        let order = orders.iter().rev().find(|_| random.u8(..3) == 0).cloned();
        match (random.u8(..40), order) {
            (0..4, Some((order, buyer))) => Self::Advance(order, Step::BuyerCancels(buyer)),
            (4..8, Some((order, _))) => Self::Advance(order, Step::AdminCancels(named("boss"))),
            (8, _) => Self::Sale(
                sale,
                [SaleAction::Pause, SaleAction::Resume, SaleAction::Resume, SaleAction::End][random.usize(..4)].clone(),
            ),
            (9, _) => Self::put_sale(sale, now, random),
            (choice, _) => Self::Buy { buyer, key, sale: (choice >= 22).then_some(sale), cart: cart(random) },
        }
    }

    pub(crate) fn put_sale(sale: SaleId, now: Time, random: &mut Rng) -> Self {
        let starts_at = later(now, Duration::from_secs(random.u64(..6)));
        let ends_at = random.bool().then(|| later(starts_at, Duration::from_secs(random.u64(5..60))));
        let items = SKUS.map(|sku| json!({"sku": sku, "price": random.i64(0..400), "quantity": 3}));
        Self::Sale(
            sale,
            SaleAction::Put(typed(
                json!({"items": items, "per_buyer": PER_BUYER, "starts_at": starts_at, "ends_at": ends_at}),
            )),
        )
    }

    pub(crate) fn command(&self) -> Command {
        match self.clone() {
            Self::Buy { buyer, key, sale, cart } => Command::Place(match sale {
                Some(sale) => Placement::in_sale(buyer, &named(&key.to_string()), cart, sale),
                // Unchecked, so that only the deduction stands between the buyers and the last unit.
                None => Placement::ordinary(buyer, &named(&key.to_string()), cart, Ok(Precheck::Skipped)),
            }),
            Self::Advance(order, step) => Command::Advance(order, step),
            Self::Sale(sale, action) => Command::Sale(sale, action),
        }
    }
}

fn cart(random: &mut Rng) -> Cart {
    let lines =
        (0..random.u8(1..=2)).map(|_| json!({"sku": SKUS[random.usize(..2)], "quantity": 1 + random.u8(..4) / 3}));
    typed(json!({"lines": lines.collect::<Vec<_>>()}))
}

fn one_of<T: FromStr<Err: Debug>, const N: usize>(names: [&str; N], random: &mut Rng) -> T {
    named(names[random.usize(..N)])
}

pub(crate) fn named<T: FromStr<Err: Debug>>(name: &str) -> T {
    name.parse().expect("the simulator's names are valid")
}

pub(crate) fn typed<T: DeserializeOwned>(json: Value) -> T {
    serde_json::from_value(json).expect("the simulator's requests are valid")
}
