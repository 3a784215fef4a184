//! What buyers and admins ask for.

use std::fmt::Debug;
use std::str::FromStr;
use std::time::Duration;

use fastrand::Rng;
use sellout_contract::{BuyerId, Caller, Cart, OrderId, PaymentReport, Precheck, SaleId, Span, Time};
use sellout_order::{Command, Joining, Placement, SaleAction, Step};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::promises::Witness;

pub(crate) const SKUS: [&str; 2] = ["a", "b"];
pub(crate) const BUYERS: [&str; 5] = ["ann", "bob", "cat", "dan", "eve"];
pub(crate) const SALES: [&str; 2] = ["first", "second"];
pub(crate) const PER_BUYER: i64 = 3;

/// It can be sent again, as a client that got no answer would.
#[derive(Clone, Debug)]
pub(crate) enum Request {
    Buy { buyer: BuyerId, key: u32, sale: Option<SaleId>, cart: Cart, hold: Option<Span> },
    Advance(OrderId, Step),
    Pay(OrderId, PaymentReport),
    Extend(OrderId, BuyerId),
    Join(Joining),
    Leave(SaleId, BuyerId),
    Sale(SaleId, SaleAction),
}

impl Request {
    pub(crate) fn drawn(key: u32, seen: &Witness, now: Time, random: &mut Rng) -> Self {
        let (buyer, sale) = (one_of(BUYERS, random), one_of(SALES, random));
        // Mostly a recent one, which is still on its way.
        let order = seen.receipts().iter().rev().find(|_| random.u8(..3) == 0);
        let turn = seen.turns().iter().rev().find(|_| random.bool());
        match (random.u8(..64), order, turn) {
            (0..3, Some(order), _) => Self::Advance(order.id, Step::BuyerCancels(order.buyer.clone())),
            (3..7, Some(order), _) => Self::Advance(order.id, Step::AdminCancels(named("boss"))),
            (7..17, Some(order), _) => {
                let amount = order.total.minor_units() + i64::from(random.u8(..8) == 0);
                Self::Pay(order.id, typed(json!({"payment_id": format!("pay-{key}"), "amount": amount})))
            }
            (17..19, Some(order), _) => Self::Extend(order.id, order.buyer.clone()),
            (19..27, _, Some(turn)) => {
                let cart = typed(json!({"lines": turn.lines[..random.usize(1..=turn.lines.len())]}));
                Self::Buy { buyer: turn.buyer.clone(), key, sale: Some(turn.sale.clone()), cart, hold: None }
            }
            (27..37, ..) => Self::Join(Joining::new(sale, buyer, cart(random).lines)),
            (37, ..) => Self::Leave(sale, buyer),
            (38..41, ..) => Self::Sale(
                sale,
                [SaleAction::Pause, SaleAction::Resume, SaleAction::Resume, SaleAction::End][random.usize(..4)].clone(),
            ),
            (41, ..) => Self::put_sale(sale, now, random),
            _ => {
                let hold = random.bool().then(|| Span(Duration::from_secs(random.u64(1..8))));
                Self::Buy { buyer, key, sale: random.bool().then_some(sale), cart: cart(random), hold }
            }
        }
    }

    pub(crate) fn put_sale(sale: SaleId, now: Time, random: &mut Rng) -> Self {
        let starts_at = now.after(Duration::from_secs(random.u64(..10)));
        let terms = json!({
            "items": SKUS.map(|sku| json!({"sku": sku, "price": random.i64(0..400), "quantity": 3})),
            "per_buyer": PER_BUYER,
            "starts_at": starts_at,
            "ends_at": random.bool().then(|| starts_at.after(Duration::from_secs(random.u64(5..60)))),
            "payment": if random.bool() { "balance" } else { "external" },
            "hold": format!("{}s", random.u8(1..8)),
            "queue": random.bool().then(|| json!({"turn": format!("{}s", random.u8(1..8))})),
        });
        Self::Sale(sale, SaleAction::Put(typed(terms), [random.u8(..); 32].into()))
    }

    pub(crate) fn command(&self) -> Command {
        match self.clone() {
            Self::Buy { buyer, key, sale, cart, hold } => Command::Place(match sale {
                Some(sale) => Placement::in_sale(buyer, &named(&key.to_string()), cart, sale),
                // Unchecked, so that only the deduction stands between the buyers and the last unit.
                None => Placement::ordinary(buyer, &named(&key.to_string()), cart, Ok(Precheck::Skipped), hold),
            }),
            Self::Advance(order, step) => Command::Advance(order, step),
            Self::Pay(order, report) => Command::TakePayment(order, report, named("provider")),
            Self::Extend(order, id) => Command::ExtendHold(order, Caller { id, roles: Vec::new() }),
            Self::Join(joining) => Command::Join(joining),
            Self::Leave(sale, buyer) => Command::Leave(sale, buyer),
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
