use std::collections::BTreeSet;

use sellout_contract::{Data, EventType, Order, Status};

use super::*;

const SEEDS: u64 = 150;
/// An admin moves a queued sale's end into the past.
const RARE_SEEDS: [u64; 1] = [37_627];

#[test]
fn the_promises_hold_and_the_runs_reach_every_corner() {
    let (mut simulator, mut seen) = (Simulator::new().unwrap(), BTreeSet::new());
    for seed in (0..SEEDS).chain(RARE_SEEDS) {
        let story = simulator.run(seed, Bug::default()).unwrap();
        assert!(
            story.outcome.is_ok(),
            "{:#}: replay it with `cargo xtask simulate --seed {seed}`",
            story.outcome.unwrap_err()
        );
        seen.extend(story.tally.into_keys());
    }
    let events = [
        "order.refunded",
        "stock.refused",
        "stock.set_aside_refused",
        "account.refused",
        "sale.released",
        "payment.refund_due",
        "order.hold_extended",
        "queue.admitted",
    ];
    for corner in events.into_iter().chain([
        "sold_out",
        "all_held",
        "limit_reached",
        "sale_not_open",
        "not_admitted",
        "order crashes",
    ]) {
        assert!(seen.contains(corner), "{corner} never happened");
    }
}

#[test]
fn a_seed_replays() {
    let story = |seed| Simulator::new().unwrap().run(seed, Bug::default()).unwrap().lines;
    assert_eq!(story(7), story(7));
    assert_ne!(story(7), story(8));
}

fn charges_at_once(service: Service, mut event: Event) -> Option<Event> {
    if let (Service::Account, Data::Order(order)) = (service, &event.data)
        && order.status == Status::Created
    {
        event.data = Data::Order(Order { status: Status::StockConfirmed, ..Order::clone(order) }.into());
    }
    Some(event)
}

fn takes_a_refusal_for_a_deduction(_: Service, event: Event) -> Option<Event> {
    Some(if event.kind == EventType::StockRefused { Event { kind: EventType::StockDeducted, ..event } } else { event })
}

#[test]
fn planted_bugs_are_caught() {
    let damage = |service, sql| Bug { damage: Some((service, sql)), ..Bug::default() };
    let mishears = |how| Bug { mishears: Some(how), ..Bug::default() };
    let mut simulator = Simulator::new().unwrap();
    for (bug, symptom) in [
        (damage(Service::Order, "DELETE FROM {buyer_usage} WHERE used < 0"), "a second order"),
        (damage(Service::Order, "UPDATE {sales} SET per_buyer = per_buyer + 1"), "over the limit"),
        (
            damage(Service::Order, "UPDATE {sales} SET phase = 'ready', ends_at = NULL WHERE phase = 'ended'"),
            "after its end",
        ),
        (damage(Service::Order, "DELETE FROM {payments}"), "announced twice"),
        (damage(Service::Order, "UPDATE {orders} SET payment_id = NULL"), "payments that are kept"),
        (damage(Service::Order, "UPDATE {holds} SET pay_by = pay_by + 5000"), "outlived"),
        (damage(Service::Order, "UPDATE {sales} SET turns_due = 0"), "whose units are there"),
        // Each forgets a give-back that has overtaken its take.
        (damage(Service::Stock, "DELETE FROM {ledger} WHERE state = 'voided'"), "in stock"),
        (damage(Service::Account, "DELETE FROM {ledger} WHERE state = 'voided'"), "in account"),
        (mishears(charges_at_once), "before its stock was secured"),
        (mishears(takes_a_refusal_for_a_deduction), "oversold"),
        (
            mishears(|to, event| (to != Service::Points || event.kind != EventType::OrderRefunded).then_some(event)),
            "in points",
        ),
        (mishears(|_, event| (event.kind != EventType::SaleReleased).then_some(event)), "in stock"),
    ] {
        let shows =
            |seed| simulator.run(seed, bug).unwrap().outcome.is_err_and(|error| format!("{error:#}").contains(symptom));
        assert!((0..SEEDS).any(shows), "no seed shows {symptom:?}");
    }
}
