use std::sync::Arc;
use std::time::Duration;

use sellout_contract::{Cause, Code, Data, Event, EventType, Holder, Lot, LotItem, Refusal, Service};
use sellout_runtime::Rule;
use sellout_runtime::ledger::{Book, Claim, Posting};

pub struct Stock {
    pub deductions: Arc<Rule>,
}

impl Book for Stock {
    const SERVICE: Service = Service::Stock;
    const HEARS: &'static [EventType] = &[
        EventType::OrderCreated,
        EventType::OrderCancelled,
        EventType::OrderRefunded,
        EventType::SaleCreated,
        EventType::SaleReleased,
        EventType::ProbeSent,
    ];
    const PATIENCE: Duration = Duration::from_millis(5);

    fn claim(&self, event: &Event) -> Option<Claim> {
        match &event.data {
            // A sale's units left stock when they were set aside, and the order service counts them from there.
            Data::Order(order) if order.sale.is_none() => {
                Some(Claim::for_order(order, order.lines.iter().map(|line| (Holder::from(&line.sku), -line.quantity))))
            }
            Data::Lot(lot) => Some(set_aside(lot)),
            _ => None,
        }
    }

    fn pace(&self) -> Option<&Rule> {
        Some(&self.deductions)
    }

    fn receipt(event: &Event, taken: bool) -> Option<Event> {
        match (&event.data, taken) {
            (Data::Order(order), true) => Some(Event::receipt(EventType::StockDeducted, order.id)),
            (Data::Order(order), false) => Some(Event::receipt(EventType::StockRefused, order.id)),
            (Data::Lot(_), true) => Some(Event::new(EventType::StockSetAside, event.data.clone())),
            (Data::Lot(_), false) => Some(Event::new(EventType::StockSetAsideRefused, event.data.clone())),
            _ => None,
        }
    }

    fn shortfall(sku: &Holder, units: i64) -> Refusal {
        Code::OutOfStock.because(format!("only {units} of {sku:?} are in stock; nothing was changed"))
    }
}

fn set_aside(lot: &Lot) -> Claim {
    let posting = |LotItem { sku, quantity, released }: &LotItem| Posting {
        holder: sku.into(),
        amount: -quantity,
        keep: released - quantity,
    };
    let (postings, note) = (lot.items.iter().map(posting).collect(), Some(lot.sale.to_string()));
    Claim { cause: Cause::Sale, serial: lot.id.serial(), postings, undone: lot.ended, per: 1, note }
}
