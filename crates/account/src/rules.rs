use std::time::Duration;

use sellout_contract::{Code, Data, Event, EventType, Holder, Payment, Refusal, Service, Status};
use sellout_runtime::ledger::{Book, Claim};

pub struct Balances;

impl Book for Balances {
    const SERVICE: Service = Service::Account;
    const HEARS: &'static [EventType] = &[
        EventType::OrderCreated,
        EventType::OrderStockConfirmed,
        EventType::OrderCancelled,
        EventType::OrderRefunded,
        EventType::ProbeSent,
    ];
    const PATIENCE: Duration = Duration::from_millis(15);

    /// Money is taken only once the stock is secured. A sale order is born that way.
    fn claim(&self, event: &Event) -> Option<Claim> {
        let Data::Order(order) = &event.data else { return None };
        let charge = [(Holder::from(&order.buyer), -order.total.minor_units())];
        (order.payment == Payment::Balance && order.status != Status::Created).then(|| Claim::for_order(order, charge))
    }

    fn receipt(event: &Event, taken: bool) -> Option<Event> {
        let Data::Order(order) = &event.data else { return None };
        Some(Event::receipt(if taken { EventType::AccountCharged } else { EventType::AccountRefused }, order.id))
    }

    fn shortfall(buyer: &Holder, balance: i64) -> Refusal {
        Code::InsufficientBalance.because(format!("{buyer:?} has a balance of only {balance}; nothing was changed"))
    }
}
