//! One order across all the books: what each has stored, and where whatever is missing has got to.

use futures_util::future::join_all;
use sellout_contract::{
    Backlog, Cause, DeadLetterId, Entry, EntryRange, EntryState, Holdup, OrderId, Refusal, Service, ServiceStats, Time,
    Timeline, TimelineStep, Whereabouts,
};
use sellout_runtime::Peers;

use crate::verdict::{self, Verdict};

/// Needs only the order service.
pub async fn timeline(peers: &Peers, id: OrderId) -> Result<Timeline, Refusal> {
    // The order first, so that no entry behind one of its steps is missing.
    let mut timeline: Timeline = peers[Service::Order].post("/internal/timeline", &id).await?;
    let range = EntryRange { cause: Cause::Order, after: id.serial() - 1, through: id.serial(), limit: i64::MAX };
    let ledgers =
        join_all(Service::LEDGERS.map(|book| peers[book].post::<Vec<Entry>>("/internal/entries", &range))).await;
    let last_published = timeline.steps.iter().map(|step| step.at).fold(timeline.order.created_at, Time::max);

    for (book, entries) in Service::LEDGERS.into_iter().zip(ledgers) {
        let (order, entry) = (&timeline.order, entries.as_ref().ok().and_then(|entries| entries.first()));
        let lags = match &entries {
            Ok(entries) => matches!(verdict::of_order(book, order, entries), Some(Verdict::Lags(_))),
            Err(_) => order.awaits() == Some(book),
        };
        if lags {
            let (from, to, sent_at) = match entry.filter(|_| order.awaits() == Some(book)) {
                Some(answer) => (book, Service::Order, answer.recorded_at),
                None => (Service::Order, book, last_published),
            };
            timeline.waiting.push(locate(peers, id, from, to, sent_at).await);
        }
        timeline.steps.extend(entry.into_iter().flat_map(|entry| steps_of(book, entry)));
        timeline.unreachable.extend(entries.is_err().then_some(book));
    }
    timeline.steps.sort_by_key(|step| (step.at, usual_place(step)));
    Ok(timeline)
}

fn steps_of(service: Service, entry: &Entry) -> impl Iterator<Item = TimelineStep> {
    let first = if entry.state == EntryState::Returned { EntryState::Taken } else { entry.state };
    let states = [(Some(entry.recorded_at), first), (entry.returned_at, EntryState::Returned)];
    states
        .into_iter()
        .filter_map(move |(at, state)| Some(TimelineStep { at: at?, service, step: state.to_string(), by: None }))
}

/// Orders the steps of one millisecond.
fn usual_place(step: &TimelineStep) -> u8 {
    match (step.service, &*step.step) {
        (_, "created") => 0,
        (_, "returned" | "voided" | "refund_due" | "refund_done") => 7,
        (Service::Stock, _) => 1,
        (_, "stock_confirmed") => 2,
        (Service::Account, _) | (_, "payment_reported") => 3,
        (_, "paid") => 4,
        (Service::Points, _) => 5,
        _ => 6,
    }
}

async fn locate(peers: &Peers, id: OrderId, from: Service, to: Service, sent_at: Time) -> Holdup {
    let (parked, stats) = tokio::join!(
        peers[to].post::<Option<DeadLetterId>>("/internal/parked", &id),
        peers[from].get::<ServiceStats>("/internal/stats")
    );
    // An outbox is emptied in order, so whatever is no older than its oldest event is still there.
    let has_it = |backlog: &Backlog| backlog.oldest().is_some_and(|at| at <= sent_at);
    let (place, detail) = match (&parked, stats.map(|stats| stats.backlog)) {
        (Ok(Some(letter)), _) => (Whereabouts::DeadLetters, format!("{to} has parked it as {letter}")),
        (_, Ok(backlog)) if has_it(&backlog) => {
            (Whereabouts::Outbox, format!("it is among {} events in the {from} outbox", backlog.outbox_pending()))
        }
        (_, Ok(_)) => (Whereabouts::Queue, format!("it has left the {from} outbox")),
        (_, Err(_)) => (Whereabouts::Unknown, format!("{from} does not answer")),
    };
    let detail =
        if parked.is_err() { format!("{detail}; {to} does not answer, and may have it already") } else { detail };
    Holdup { from, to, place, detail }
}
