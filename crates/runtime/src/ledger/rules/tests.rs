use std::time::Duration;

use std::collections::BTreeMap;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use sellout_contract::{EventType, Serials, Service, Time};

use sellout_contract::Code;

use super::*;

struct Units;

impl Book for Units {
    const SERVICE: Service = Service::Stock;
    const HEARS: &'static [EventType] = &[];
    const PATIENCE: Duration = Duration::ZERO;

    fn claim(&self, _: &Event) -> Option<Claim> {
        None
    }

    fn receipt(event: &Event, taken: bool) -> Option<Event> {
        Some(Event::receipt(if taken { EventType::StockDeducted } else { EventType::StockRefused }, event.order()?))
    }

    fn shortfall(holder: &Holder, _: i64) -> Refusal {
        Code::OutOfStock.because(holder.to_string())
    }
}

#[derive(Clone, Copy, Debug)]
enum Heard {
    Take(i64),
    /// Give back all but so many.
    Keep(i64),
}

use Heard::*;

fn holder(name: &str) -> Holder {
    name.parse().unwrap()
}

fn stocked(balances: &[(&str, i64)]) -> State {
    let balances = balances.iter().map(|&(name, amount)| Balance { holder: holder(name), amount, supply: 0 });
    State { balances: balances.collect(), ..State::default() }
}

fn with_batch<T>(work: impl FnOnce(&mut Batch<'_>) -> T) -> T {
    work(&mut Batch::new(Time::now(), &mut Serials::default()))
}

/// Settles a claim on the same number of each of `names`.
fn hear(state: &mut State, serial: i64, names: &[&str], heard: Heard) -> Option<bool> {
    let (amount, keep, undone) = match heard {
        Take(units) => (-units, 0, false),
        Keep(units) => (i64::MIN + 1, -units, true),
    };
    let postings = names.iter().map(|name| Posting { holder: holder(name), amount, keep }).collect();
    let claim = Claim { cause: Cause::Order, serial, postings, undone, per: 1, note: None };
    with_batch(|batch| {
        state.settle::<Units>(&claim, &Event::receipt(EventType::OrderCreated, serial.into()), batch);
        batch.events().first().map(|receipt| receipt.kind == EventType::StockDeducted)
    })
}

fn adjust(state: &mut State, key: &str, rows: &[(&str, i64)]) -> Result<bool, Code> {
    let rows = rows.iter().map(|&(name, by)| (holder(name), by));
    let adjustment = Adjustment::new("admin".parse().unwrap(), &key.parse().unwrap(), rows);
    with_batch(|batch| state.adjust::<Units>(&adjustment, batch)).map(|done| done.replayed).map_err(|no| no.code)
}

#[test]
fn one_claim_against_ten_units() {
    let (yes, no) = (Some(true), Some(false));
    #[rustfmt::skip]
    let table: &[(_, &[_], &[_], _)] = &[
        ("takes",                       &[Take(4)],                              &[yes],                    6),
        ("takes the last",              &[Take(10)],                             &[yes],                    0),
        ("refuses too many",            &[Take(11)],                             &[no],                    10),
        ("takes once",                  &[Take(4), Take(4)],                     &[yes, yes],               6),
        ("repeats a refusal",           &[Take(11), Take(11)],                   &[no, no],                10),
        ("gives back once",             &[Take(4), Keep(0), Keep(0)],            &[yes, None, None],       10),
        ("gives nothing for a refusal", &[Take(11), Keep(0)],                    &[no, None],              10),
        ("ignores a late take",         &[Take(4), Keep(0), Take(4)],            &[yes, None, None],       10),
        ("remembers an early undoing",  &[Keep(0), Take(4)],                     &[None, None],            10),
        ("applies only increases",      &[Take(8), Keep(3), Keep(5), Keep(3)],   &[yes, None, None, None],  7),
    ];
    for (name, heard, answers, left) in table {
        let mut state = stocked(&[("a", 10)]);
        let answered: Vec<_> = heard.iter().map(|&heard| hear(&mut state, 1, &["a"], heard)).collect();
        assert_eq!((&answered[..], state.balance(&holder("a"))), (*answers, *left), "{name}");
    }
}

#[test]
fn a_claim_on_several_holders_takes_all_or_nothing() {
    let mut state = stocked(&[("a", 10), ("b", 1)]);
    assert_eq!(hear(&mut state, 1, &["a", "b"], Take(2)), Some(false));
    assert_eq!(hear(&mut state, 2, &["a", "unheard-of"], Take(1)), Some(false));
    assert_eq!(["a", "b"].map(|name| state.balance(&holder(name))), [10, 1]);
}

#[test]
fn a_refusal_stands_although_more_arrives() {
    let mut state = stocked(&[]);
    assert_eq!(hear(&mut state, 1, &["a"], Take(1)), Some(false));
    adjust(&mut state, "restock", &[("a", 5)]).unwrap();
    assert_eq!(hear(&mut state, 1, &["a"], Take(1)), Some(false));
}

#[test]
fn adjustments_apply_whole_and_once() {
    let mut state = stocked(&[("a", 10)]);
    #[rustfmt::skip]
    let table: &[(_, &[_], _, _)] = &[
        ("k1", &[("a", -11), ("b", 1)],          Err(Code::OutOfStock),           [10, 0]),
        ("k1", &[("a", -10), ("b", 1)],          Ok(false),                       [0, 1]),
        ("k1", &[("b", 1), ("a", -10)],          Ok(true),                        [0, 1]),
        ("k1", &[("b", 2), ("a", -10)],          Err(Code::IdempotencyKeyReused), [0, 1]),
        ("k2", &[("a", -1), ("a", 3)],           Ok(false),                       [2, 1]),
        ("k3", &[("a", 1), ("b", MAX_AMOUNT)],   Err(Code::Invalid),              [2, 1]),
        ("k4", &[("a", MAX_AMOUNT); 2048],       Err(Code::Invalid),              [2, 1]),
    ];
    for (key, rows, outcome, balances) in table {
        assert_eq!(adjust(&mut state, key, rows), *outcome, "{key}");
        assert_eq!(["a", "b"].map(|name| state.balance(&holder(name))), *balances, "{key}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    /// Claim N wants N units. Takes and give-backs arrive in any order, any number of times.
    #[test]
    fn duplicated_and_reordered_events_take_once(events in prop::collection::vec((1..8i64, any::<bool>()), 0..60)) {
        let mut state = stocked(&[("a", 12), ("b", 15)]);
        let (mut answers, mut undone) = (BTreeMap::new(), Vec::new());
        for (serial, is_take) in events {
            let answer = hear(&mut state, serial, &["a", "b"], if is_take { Take(serial) } else { Keep(0) });
            undone.extend((!is_take).then_some(serial));
            if let Some(taken) = answer {
                prop_assert_eq!(*answers.entry(serial).or_insert(taken), taken, "an answer changed");
            }
            let standing: i64 = answers.iter().filter(|(serial, taken)| **taken && !undone.contains(serial)).map(|(serial, _)| serial).sum();
            prop_assert!(standing <= 12);
            prop_assert_eq!(["a", "b"].map(|name| state.balance(&holder(name))), [12 - standing, 15 - standing]);
        }
    }
}
