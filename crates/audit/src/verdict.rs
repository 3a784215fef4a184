//! What each ledger has to say about an order or a sale.
//!
//! This states the promises afresh. It shares no code with the services' rules, or it would share their mistakes.

use std::collections::BTreeMap;

use sellout_contract::{
    Cause, Entry, EntryState, Finding, Order, Payment, Reason, SaleLot, SaleState, Service, Status,
};

#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Verdict {
    /// An event on its way would explain it.
    Lags(Finding),
    Disagrees(Finding),
}

/// What a ledger should hold once every event has arrived.
enum Due {
    Nothing,
    /// The order waits for this ledger's answer.
    Answer,
    Taken,
    Undone,
}

/// `None` if they agree.
pub(crate) fn of_order(book: Service, order: &Order, entries: &[Entry]) -> Option<Verdict> {
    use EntryState::*;

    let finding = |detail: &str| Finding {
        book,
        subject: order.id.to_string(),
        detail: format!("is {}, {detail}", order.status),
    };
    let state = entries.first().map(|entry| entry.state);
    if state.is_some() && !amounts_match(book, order, entries) {
        return Some(Verdict::Disagrees(finding(&format!("but its entries do not match it: {}", describe(entries)))));
    }
    let verdict = match (due(book, order), state) {
        (Due::Nothing, None) | (Due::Taken, Some(Taken)) => return None,
        // Money is taken only once the stock is secured.
        (Due::Undone, Some(Taken | Returned)) if order.reason == Some(Reason::OutOfStock) => Verdict::Disagrees,
        (Due::Undone, Some(Returned)) => return None,
        (Due::Undone, Some(Refused | Voided)) if order.status == Status::Cancelled => return None,
        // A refund may overtake the points that it takes back.
        (Due::Undone, Some(Voided)) if book == Service::Points => return None,
        (Due::Answer, None | Some(Taken | Refused)) | (Due::Taken, None) | (Due::Undone, None | Some(Taken)) => {
            Verdict::Lags
        }
        (Due::Nothing | Due::Answer | Due::Taken | Due::Undone, Some(_)) => Verdict::Disagrees,
    };
    Some(verdict(finding(&format!("but the ledger has {}", describe(entries)))))
}

fn due(book: Service, order: &Order) -> Due {
    use Service::*;
    use Status::*;

    match (book, order.status) {
        (Stock, _) if order.sale.is_some() => Due::Nothing,
        (Account, _) if order.payment == Payment::External => Due::Nothing,
        (Order | Notify, _) | (Account, Created) | (Points, Created | StockConfirmed | Cancelled) => Due::Nothing,
        (Stock, Created) | (Account, StockConfirmed) => Due::Answer,
        (Stock, StockConfirmed) | (_, Paid) => Due::Taken,
        (_, Cancelled | Refunded) => Due::Undone,
    }
}

fn amounts_match(book: Service, order: &Order, entries: &[Entry]) -> bool {
    let (first, total) = (&entries[0], order.total.minor_units());
    let mut expected = BTreeMap::<&str, i64>::new();
    match book {
        Service::Stock => {
            order.lines.iter().for_each(|line| *expected.entry(line.sku.as_str()).or_default() -= line.quantity)
        }
        Service::Points => _ = expected.insert(order.buyer.as_str(), total / first.per.max(1)),
        Service::Account | Service::Order | Service::Notify => _ = expected.insert(order.buyer.as_str(), -total),
    }
    let is_right = |entry: &Entry| {
        let net = if entry.state == EntryState::Taken { entry.amount } else { 0 };
        entry.state == first.state && entry.net == net && expected.get(entry.holder.as_str()) == Some(&entry.amount)
    };
    entries.len() == expected.len() && entries.iter().all(is_right)
}

/// `None` if stock has given the sale exactly the units that the sale says it has.
pub(crate) fn of_lot(SaleLot { state, lot }: &SaleLot, entries: &[Entry]) -> Option<Verdict> {
    let finding = || {
        let kept: Vec<_> =
            lot.items.iter().map(|item| format!("{} of {:?}", item.quantity - item.released, item.sku)).collect();
        let detail = format!("is {state} with {}, but the ledger has {}", kept.join(" and "), describe(entries));
        Finding { book: Service::Stock, subject: lot.sale.to_string(), detail }
    };
    if entries.is_empty() {
        return Some(Verdict::Lags(finding()));
    }
    let mut lags = *state == SaleState::Preparing;
    for item in &lot.items {
        let is_its_entry =
            |entry: &&Entry| entry.holder.as_str() == item.sku.as_str() && entry.amount == -item.quantity;
        let due = if *state == SaleState::Rejected { 0 } else { item.quantity - item.released };
        match entries.iter().find(is_its_entry).filter(|_| entries.len() == lot.items.len()) {
            Some(entry) if -entry.net == due => {}
            Some(entry) if lot.ended && -entry.net > due => lags = true,
            // Stock has refused, and the sale has yet to hear.
            Some(entry) if entry.state == EntryState::Refused && *state == SaleState::Preparing => {}
            _ => return Some(Verdict::Disagrees(finding())),
        }
    }
    lags.then(|| Verdict::Lags(finding()))
}

/// Judges entries whose order or sale does not exist.
pub(crate) fn of_orphans(book: Service, entries: &[Entry]) -> Option<Verdict> {
    let first = entries.first()?;
    // A rejected sale that is put again leaves its first lot behind, which never took anything.
    if first.cause == Cause::Sale && entries.iter().all(|entry| entry.state == EntryState::Refused && entry.net == 0) {
        return None;
    }
    let subject = first.note.clone().unwrap_or_else(|| first.cause.id(first.serial));
    Some(Verdict::Disagrees(Finding {
        book,
        subject,
        detail: format!("does not exist, but the ledger has {}", describe(entries)),
    }))
}

fn describe(entries: &[Entry]) -> String {
    let describe =
        |entry: &Entry| format!("{} {} for {:?} (net {})", entry.amount, entry.state, entry.holder, entry.net);
    if entries.is_empty() { "no entry".to_owned() } else { entries.iter().map(describe).collect::<Vec<_>>().join(", ") }
}

#[cfg(test)]
mod tests;
