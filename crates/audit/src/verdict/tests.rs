use EntryState::*;
use Service::*;
use serde_json::json;

use super::*;

fn order(status: Status, sale: Option<&str>) -> sellout_contract::Order {
    let order = json!({
        "id": "ord_0000000000000000001", "buyer": "ann", "status": status, "sale": sale, "payment": "balance",
        "lines": [{"sku": "a", "quantity": 1, "price": 125}, {"sku": "a", "quantity": 1, "price": 125}], "total": 250,
        "created_at": "2027-03-01T12:00:00Z",
    });
    serde_json::from_value(order).unwrap()
}

fn entry(book: Service, state: EntryState) -> Entry {
    let (holder, amount, per) = match book {
        Stock => ("a", -2, 1),
        Points => ("ann", 2, 100),
        Account | Order | Notify => ("ann", -250, 1),
    };
    let net = if state == Taken { amount } else { 0 };
    Entry {
        serial: 1,
        cause: Cause::Order,
        holder: holder.parse().unwrap(),
        state,
        amount,
        net,
        per,
        note: None,
        recorded_at: sellout_contract::Time::EARLIEST,
        returned_at: None,
    }
}

/// `.` agrees, `~` lags and `X` disagrees.
fn sign(verdict: Option<Verdict>) -> char {
    match verdict {
        None => '.',
        Some(Verdict::Lags(_)) => '~',
        Some(Verdict::Disagrees(_)) => 'X',
    }
}

#[test]
fn every_status_against_no_entry_and_one_that_is_taken_refused_returned_or_voided() {
    #[rustfmt::skip]
    let table = [
        //                        stock    account  points
        (Status::Created,        ["~~~XX", ".XXXX", ".XXXX"]),
        (Status::StockConfirmed, ["~.XXX", "~~~XX", ".XXXX"]),
        (Status::Paid,           ["~.XXX", "~.XXX", "~.XXX"]),
        (Status::Cancelled,      ["~~...", "~~...", ".XXXX"]),
        (Status::Refunded,       ["~~X.X", "~~X.X", "~~X.."]),
    ];
    let signs = |book, order: &sellout_contract::Order| {
        let sign_of =
            |state: Option<EntryState>| sign(of_order(book, order, state.map(|state| entry(book, state)).as_slice()));
        [None, Some(Taken), Some(Refused), Some(Returned), Some(Voided)].map(sign_of).iter().collect::<String>()
    };
    for (status, expected) in table {
        assert_eq!([Stock, Account, Points].map(|book| signs(book, &order(status, None))), expected, "{status}");
        assert_eq!(signs(Stock, &order(status, Some("drop"))), ".XXXX", "{status} in a sale");
    }
    let never_secured = sellout_contract::Order { reason: Some(Reason::OutOfStock), ..order(Status::Cancelled, None) };
    assert_eq!(signs(Account, &never_secured), "~X.X.");
}

#[test]
fn an_entry_with_another_amount_or_holder_disagrees() {
    for book in [Stock, Account, Points] {
        let right = entry(book, Taken);
        let stranger = Entry { holder: "bob".parse().unwrap(), ..right.clone() };
        for entries in [
            vec![Entry { amount: 7, net: 7, ..right.clone() }],
            vec![Entry { net: 0, ..right.clone() }],
            vec![stranger.clone()],
            vec![right.clone(), stranger],
        ] {
            assert_eq!(sign(of_order(book, &order(Status::Paid, None), &entries)), 'X', "{entries:?}");
        }
    }
}

#[test]
fn a_lot_of_five_against_what_stock_has_given_it() {
    #[rustfmt::skip]
    let table = [
        //             released   no entry, refused, then 5, 3 and 0 taken
        (SaleState::Preparing, 0, "~~~XX"),
        (SaleState::Rejected,  0, "~.XX."),
        (SaleState::Open,      0, "~X.XX"),
        (SaleState::Ended,     2, "~X~.X"),
        (SaleState::Ended,     5, "~.~~."),
    ];
    for (state, released, expected) in table {
        let items = json!([{"sku": "a", "quantity": 5, "released": released}]);
        let lot = json!({"id": "lot_0000000000000000001", "sale": "drop", "ended": state == SaleState::Ended, "items": items});
        let sale = SaleLot { state, lot: serde_json::from_value(lot).unwrap() };
        let sign_of = |stored: Option<(EntryState, i64)>| {
            sign(of_lot(&sale, stored.map(|(state, net)| Entry { amount: -5, net, ..entry(Stock, state) }).as_slice()))
        };
        let signs = [None, Some((Refused, 0)), Some((Taken, -5)), Some((Taken, -3)), Some((Returned, 0))].map(sign_of);
        assert_eq!(String::from_iter(signs), expected, "{state}");
    }
}
