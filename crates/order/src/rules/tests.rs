mod queue;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use sellout_contract::{Code, LotId, Reason, SaleState, Serials, Status, Time};
use serde_json::{Value, json};

use super::life::{Move, transition};
use super::*;

const NOON: &str = "2027-03-01T12:00:00Z";

/// The rules with every row in memory, and a clock that the test sets.
struct Shop {
    state: State,
    serials: Serials,
    now: Time,
    events: Vec<Event>,
}

impl Shop {
    /// Has the items `a` and `b`, which cost 100.
    fn new() -> Self {
        let mut shop =
            Self { state: State::default(), serials: Serials::with_seed(1), now: parse(NOON), events: Vec::new() };
        for sku in ["a", "b"] {
            shop.run(Command::PutItem(parse(sku), from(json!({"name": sku, "price": 100})))).unwrap();
        }
        shop
    }

    /// Has a sale of 2 `a` and 3 `b`, at 50.
    fn with_sale(terms: Value) -> Self {
        let mut shop = Self::new();
        shop.sale(put(terms)).unwrap();
        shop.sale(SaleAction::StockAnswered { lot: shop.lot(), granted: true }).unwrap();
        shop
    }

    fn run(&mut self, command: Command) -> Result<Answer, Code> {
        let mut batch = Batch::new(self.now, &mut self.serials);
        let outcome = self.state.decide(&[&command], &mut batch).remove(0);
        self.events.extend_from_slice(batch.events());
        outcome.map_err(|refusal| refusal.code)
    }

    fn sale(&mut self, action: SaleAction) -> Result<Sale, Code> {
        let Answer::Sale(sale) = self.run(Command::Sale(parse("drop"), action))? else { panic!("not a sale") };
        Ok(*sale)
    }

    fn place(&mut self, placement: Placement) -> Result<Arc<Order>, Code> {
        let Answer::Placed(placed) = self.run(Command::Place(placement))? else { panic!("not an order") };
        Ok(placed.value.order)
    }

    fn buy(&mut self, buyer: &str, key: &str, cart: Value) -> Result<OrderId, Code> {
        self.place(Placement::in_sale(parse(buyer), &parse(key), from(cart), parse("drop"))).map(|order| order.id)
    }

    fn step(&mut self, order: OrderId, step: Step) -> Result<(), Code> {
        self.run(Command::Advance(order, step)).map(drop)
    }

    fn lot(&self) -> LotId {
        self.state.sales.get(&parse("drop")).unwrap().lot
    }

    /// Remaining, held, sold and released.
    fn counts(&self, sku: &str) -> [i64; 4] {
        let item = self.state.sale_items.get(&(self.lot(), parse(sku))).unwrap();
        [item.remaining, item.held, item.sold, item.released]
    }

    fn last_released(&self) -> Vec<i64> {
        let Data::Lot(lot) = &self.events.iter().rfind(|event| event.kind == EventType::SaleReleased).unwrap().data
        else {
            panic!("not a lot")
        };
        lot.items.iter().map(|item| item.released).collect()
    }
}

fn parse<T: std::str::FromStr<Err: std::fmt::Debug>>(text: &str) -> T {
    text.parse().unwrap()
}

fn from<T: serde::de::DeserializeOwned>(json: Value) -> T {
    serde_json::from_value(json).unwrap()
}

fn cart(lines: &[(&str, i64)]) -> Value {
    json!({"lines": lines.iter().map(|(sku, quantity)| json!({"sku": sku, "quantity": quantity})).collect::<Vec<_>>()})
}

fn put(mut terms: Value) -> SaleAction {
    if terms["items"].is_null() {
        terms["items"] = json!([{"sku": "a", "price": 50, "quantity": 2}, {"sku": "b", "price": 50, "quantity": 3}]);
    }
    SaleAction::Put(from(terms), [7; 32].into())
}

#[test]
fn every_status_and_step() {
    let steps = [
        Step::Deducted,
        Step::DeductionRefused,
        Step::Charged,
        Step::ChargeRefused,
        Step::BuyerCancels(parse("ann")),
        Step::AdminCancels(parse("boss")),
    ];
    #[rustfmt::skip]
    let table = [
        (Status::Created,        ["STOCK_CONFIRMED", "out_of_stock", "error",     "error",                "by_buyer", "by_admin"]),
        (Status::StockConfirmed, ["duplicate",       "error",        "PAID",      "insufficient_balance", "by_buyer", "by_admin"]),
        (Status::Paid,           ["duplicate",       "error",        "duplicate", "error",                "error",    "REFUNDED"]),
        (Status::Cancelled,      ["stay"; 6]),
        (Status::Refunded,       ["stay"; 6]),
    ];
    for (status, expected) in table {
        let outcome = |step| match transition(status, step) {
            Ok(Move::To(Status::Cancelled, Some(reason), EventType::OrderCancelled)) => <&str>::from(reason),
            Ok(Move::To(status, reason, _)) => reason.map_or(status.into(), |_| "a reason, but not cancelled"),
            Ok(Move::Duplicate) => "duplicate",
            Ok(Move::Stay) => "stay",
            Err(_) => "error",
        };
        assert_eq!(steps.each_ref().map(outcome), expected, "{status}");
    }
}

#[test]
fn an_ordinary_order_is_priced_from_the_catalogue() {
    let short = || Err(Code::OutOfStock.because("short"));
    let expecting = |total: i64| json!({"lines": [{"sku": "a", "quantity": 2}], "expected_total": total});
    for (cart, precheck, expected) in [
        (cart(&[("a", 2), ("b", 1), ("a", 1)]), Ok(Precheck::Passed), Ok(400)),
        (cart(&[("a", 1)]), Ok(Precheck::Skipped), Ok(100)),
        (cart(&[("a", 1)]), short(), Err(Code::OutOfStock)),
        (cart(&[("A", 1)]), short(), Err(Code::UnknownItem)),
        (cart(&[("dear", 1), ("a", 1)]), Ok(Precheck::Passed), Err(Code::Invalid)),
        (cart(&[("dear", 10_000)]), Ok(Precheck::Passed), Err(Code::Invalid)),
        (expecting(200), Ok(Precheck::Passed), Ok(200)),
        (expecting(199), Ok(Precheck::Passed), Err(Code::PriceChanged)),
    ] {
        let mut shop = Shop::new();
        shop.run(Command::PutItem(parse("dear"), from(json!({"name": "Dear", "price": (1i64 << 53) - 1})))).unwrap();
        let placed = shop.place(Placement::ordinary(parse("ann"), &parse("k"), from(cart.clone()), precheck, None));
        assert_eq!(placed.map(|order| order.total.minor_units()), expected, "{cart}");
        assert_eq!((shop.events.len(), shop.state.keys.iter().count()), if expected.is_ok() { (1, 1) } else { (0, 0) });
    }
}

#[test]
fn a_sale_refuses_for_the_reason_that_matters_most() {
    // Ann has paid for one `a`, and Bob holds the other.
    for (buyer, lines, expected) in [
        ("cat", &[("b", 3)][..], Ok(())),
        ("cat", &[("a", 1)], Err(Code::AllHeld)),
        ("cat", &[("a", 2)], Err(Code::SoldOut)),
        ("cat", &[("a", 1), ("a", 1)], Err(Code::SoldOut)),
        ("cat", &[("b", 1), ("a", 1)], Err(Code::AllHeld)),
        ("cat", &[("a", 1), ("b", 4)], Err(Code::SoldOut)),
        ("cat", &[("a", 3), ("b", 3)], Err(Code::LimitReached)),
        ("ann", &[("a", 2), ("b", 3)], Err(Code::LimitReached)),
        ("cat", &[("c", 9)], Err(Code::UnknownItem)),
    ] {
        let mut shop = Shop::with_sale(json!({"per_buyer": 5}));
        let paid = shop.buy("ann", "1", cart(&[("a", 1)])).unwrap();
        shop.step(paid, Step::Charged).unwrap();
        shop.buy("bob", "1", cart(&[("a", 1)])).unwrap();

        assert_eq!(shop.buy(buyer, "2", cart(lines)).map(drop), expected, "{buyer} {lines:?}");
        assert_eq!(shop.counts("a"), [0, 1, 1, 0]);
        assert_eq!(shop.counts("b"), if expected.is_ok() { [0, 3, 0, 0] } else { [3, 0, 0, 0] });
    }
}

#[test]
fn a_sale_is_open_from_its_start_until_just_before_its_end() {
    for (now, expected) in [
        ("2027-03-01T12:59:59.999Z", Err(Code::SaleNotOpen)),
        ("2027-03-01T13:00:00.000Z", Ok(())),
        ("2027-03-01T13:59:59.999Z", Ok(())),
        ("2027-03-01T14:00:00.000Z", Err(Code::SaleNotOpen)),
    ] {
        let mut shop =
            Shop::with_sale(json!({"starts_at": "2027-03-01T21:00:00+08:00", "ends_at": "2027-03-01T09:00:00-05:00"}));
        shop.now = parse(now);
        assert_eq!(shop.buy("ann", "1", cart(&[("a", 1)])).map(drop), expected, "{now}");
    }
}

#[test]
fn what_an_admin_may_do_in_each_state() {
    use SaleState::*;

    let no = Err(Code::WrongState);
    let fewer = json!({"items": [{"sku": "a", "price": 50, "quantity": 2}]});
    #[rustfmt::skip]
    let table = [
        //           same terms      other items     pause           resume          end
        (Preparing, [Ok(Preparing),  no,             Ok(Preparing),  Ok(Preparing),  Ok(Ended)]),
        (Rejected,  [Ok(Preparing),  Ok(Preparing),  no,             no,             no]),
        (Open,      [Ok(Open),       no,             Ok(Paused),     Ok(Open),       Ok(Ended)]),
        (Paused,    [Ok(Paused),     no,             Ok(Paused),     Ok(Open),       Ok(Ended)]),
        (Ended,     [no,             no,             no,             no,             Ok(Ended)]),
    ];
    for (state, expected) in table {
        let outcome = |action| {
            let mut shop = Shop::new();
            shop.sale(put(json!({}))).unwrap();
            let answer = |granted| SaleAction::StockAnswered { lot: shop.lot(), granted };
            let history = match state {
                Preparing | Scheduled => vec![],
                Rejected => vec![answer(false)],
                Open => vec![answer(true)],
                Paused => vec![answer(true), SaleAction::Pause],
                Ended => vec![answer(true), SaleAction::End],
            };
            history.into_iter().for_each(|action| drop(shop.sale(action).unwrap()));
            shop.sale(action).map(|sale| sale.state)
        };
        let actions = [put(json!({})), put(fewer.clone()), SaleAction::Pause, SaleAction::Resume, SaleAction::End];
        assert_eq!(actions.map(outcome), expected, "{state}");
    }
}

#[test]
fn new_terms_without_a_start_do_not_launch_a_scheduled_sale() {
    let mut shop = Shop::with_sale(json!({"starts_at": "2030-01-01T00:00:00Z"}));
    assert_eq!(
        shop.sale(put(json!({"per_buyer": 2}))).map(|sale| (sale.state, sale.per_buyer)),
        Ok((SaleState::Scheduled, 2))
    );
}

#[test]
fn an_end_that_has_passed_cannot_be_moved() {
    let mut shop = Shop::with_sale(json!({"ends_at": "2027-03-01T13:00:00Z"}));
    shop.now = parse("2027-03-01T13:00:00Z");
    assert_eq!(shop.sale(put(json!({"ends_at": "2027-03-02T00:00:00Z"}))).map(drop), Err(Code::WrongState));
    assert_eq!(shop.last_released(), [2, 3]);
}

#[test]
fn an_answer_about_an_earlier_lot_opens_nothing() {
    let mut shop = Shop::new();
    shop.sale(put(json!({}))).unwrap();
    let first = shop.lot();
    shop.sale(SaleAction::StockAnswered { lot: first, granted: false }).unwrap();
    shop.sale(put(json!({}))).unwrap();
    let sale = shop.sale(SaleAction::StockAnswered { lot: first, granted: false }).unwrap();
    assert_eq!(sale.state, SaleState::Preparing);
}

#[test]
fn a_winner_gets_their_order_whatever_has_happened_since() {
    let mut shop = Shop::with_sale(json!({}));
    let order = shop.buy("ann", "k", cart(&[("a", 1)])).unwrap();
    shop.sale(SaleAction::End).unwrap();
    let events = shop.events.len();

    assert_eq!(shop.buy("ann", "k", cart(&[("a", 1)])), Ok(order));
    assert_eq!(shop.buy("ann", "k", cart(&[("b", 1)])), Err(Code::IdempotencyKeyReused));
    assert_eq!(shop.buy("bob", "k", cart(&[("a", 1)])), Err(Code::SaleNotOpen));
    assert_eq!(shop.events.len(), events);
}

#[test]
fn three_orders_left_unpaid_bar_a_buyer_unless_an_admin_cancelled_them() {
    for (step, fourth) in [
        (Step::ChargeRefused, Err(Code::LimitReached)),
        (Step::BuyerCancels(parse("ann")), Err(Code::LimitReached)),
        (Step::AdminCancels(parse("boss")), Ok(())),
    ] {
        let mut shop = Shop::with_sale(json!({}));
        for key in ["1", "2", "3"] {
            let order = shop.buy("ann", key, cart(&[("a", 1)])).unwrap();
            shop.step(order, step.clone()).unwrap();
        }
        assert_eq!(shop.buy("ann", "4", cart(&[("a", 1)])).map(drop), fourth, "{step:?}");
    }
}

#[test]
fn units_that_come_back_after_the_end_raise_the_released_total() {
    let mut shop = Shop::with_sale(json!({}));
    let order = shop.buy("ann", "1", cart(&[("a", 1)])).unwrap();
    shop.sale(SaleAction::End).unwrap();
    assert_eq!(shop.last_released(), [1, 3]);
    assert_eq!(shop.step(order, Step::BuyerCancels(parse("bob"))), Err(Code::NotFound));

    shop.step(order, Step::ChargeRefused).unwrap();
    assert_eq!((shop.last_released(), shop.counts("a")), (vec![2, 3], [0, 0, 0, 2]));
    assert_eq!(shop.state.orders.get(&order).unwrap().reason, Some(Reason::InsufficientBalance));
}

#[derive(Clone, Debug)]
enum Happening {
    Buys { buyer: u8, key: u8, units: i64 },
    Hears(prop::sample::Index, Step),
    Ends,
}

fn happening() -> impl Strategy<Value = Happening> {
    let step = prop::sample::select(vec![
        Step::Charged,
        Step::ChargeRefused,
        Step::AdminCancels(parse("boss")),
        Step::BuyerCancels(parse("0")),
    ]);
    prop_oneof![
        15 => (0..3u8, 0..6u8, 1..3i64).prop_map(|(buyer, key, units)| Happening::Buys { buyer, key, units }),
        15 => (any::<prop::sample::Index>(), step).prop_map(|(order, step)| Happening::Hears(order, step)),
        1 => Just(Happening::Ends),
    ]
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    /// Requests repeat, and receipts and cancellations arrive in any order, any number of times.
    #[test]
    fn a_sale_accounts_for_every_unit(happenings in prop::collection::vec(happening(), 0..60)) {
        let mut shop = Shop::with_sale(json!({"per_buyer": 2}));
        let (mut orders, mut receipts) = (Vec::new(), std::collections::BTreeMap::new());
        for happening in happenings {
            match happening {
                Happening::Buys { buyer, key, units } => {
                    let outcome = shop.buy(&buyer.to_string(), &key.to_string(), cart(&[("b", units)]));
                    if let Some(first) = receipts.get(&(buyer, key, units)) {
                        prop_assert_eq!(outcome, Ok(*first));
                    } else if let Ok(order) = outcome {
                        receipts.insert((buyer, key, units), order);
                        orders.push(order);
                    }
                }
                Happening::Hears(order, step) if !orders.is_empty() => _ = shop.step(*order.get(&orders), step),
                Happening::Hears(..) => {}
                Happening::Ends => _ = shop.sale(SaleAction::End),
            }

            let units = |counts: &dyn Fn(&OrderRow) -> bool| shop.state.orders.iter().filter(|order| counts(order)).map(|order| order.units).sum::<i64>();
            let [remaining, held, sold, released] = shop.counts("b");
            prop_assert_eq!((held, sold), (units(&|order| order.status.is_pending()), units(&|order| order.status == Status::Paid)));
            prop_assert!(remaining >= 0 && remaining + held + sold + released == 3);
            for buyer in ["0", "1", "2"] {
                let standing = units(&|order| order.buyer.as_str() == buyer && !order.status.is_undone());
                prop_assert!(standing <= 2);
                prop_assert_eq!(shop.state.allowances.get(&(parse(buyer), shop.lot())).map_or(0, |used| used.units), standing);
            }
        }
    }
}
