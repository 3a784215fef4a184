//! Events are stored in the transaction that causes them, and stay until every receiver has them safely.
//!
//! A writer appends to a *stream* of its own, whose rows therefore commit in order and without gaps. That lets each
//! receiver follow it with a plain cursor. A writer that loses track of its stream, through a crash or a commit of
//! unknown outcome, starts another, and the relay's sweep finishes the old one from what is stored.

mod leases;
mod relay;
mod store;
mod stream;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::SystemTime;

use sellout_bus::Parcel;
use sellout_contract::{Event, Time};
use sellout_db::{Result, Tx};

pub(crate) use self::leases::touch;
pub(crate) use self::relay::Relay;
use self::store::OutboxRow;
pub use self::store::backlog;
use self::stream::{Placed, Stream};

/// A row is also one message to a broker.
const MAX_ROW_BYTES: usize = 256 << 10;

/// The writer's end.
pub(crate) struct Outbox {
    relay: Relay,
    stream: Option<Arc<Stream>>,
}

/// Stored in a transaction that has yet to commit.
pub(crate) struct Appended(Vec<Placed>);

impl Outbox {
    pub(crate) fn new(relay: Relay) -> Self {
        Self { relay, stream: None }
    }

    pub(crate) fn append(&mut self, tx: &mut Tx<'_>, events: &[Event], now: Time) -> Result<Appended> {
        if events.is_empty() {
            return Ok(Appended(Vec::new()));
        }
        let stream = self.stream.get_or_insert_with(|| self.relay.open_stream());
        let (mut rows, mut placed, mut start) = (Vec::new(), Vec::new(), stream.end());
        for (parcel, body) in pack(events) {
            let (events, bytes, event_type) = (parcel.events.len() as i64, body.len(), parcel.kind.to_string());
            rows.push(OutboxRow {
                stream: stream.id,
                start,
                events,
                event_type,
                created_at: now,
                traces: traces_of(&parcel),
                body,
            });
            placed.push(Placed { start, bytes, since: now.into(), parcel: Arc::new(parcel) });
            start += events;
        }
        tx.insert(&rows)?;
        Ok(Appended(placed))
    }

    /// Call it only after the commit: nothing may be heard that a crash could undo.
    pub(crate) fn publish(&self, appended: Appended) {
        if let Some(stream) = self.stream.as_ref().filter(|_| !appended.0.is_empty()) {
            let since = SystemTime::now();
            stream.extend(appended.0.into_iter().map(|placed| Placed { since, ..placed }));
        }
    }

    pub(crate) fn leave_stream(&mut self) {
        self.stream.take().inspect(|stream| stream.close());
    }
}

fn traces_of(parcel: &Parcel) -> String {
    let mut traces = Vec::with_capacity(parcel.events.len() * 56);
    for event in &parcel.events {
        traces.extend_from_slice(&event.trace.to_ascii());
        traces.push(b' ');
    }
    String::from_utf8(traces).expect("they are ASCII")
}

/// Sorts events into parcels by type, each with the JSON array of its events' data.
fn pack(events: &[Event]) -> impl Iterator<Item = (Parcel, String)> {
    let mut by_type = BTreeMap::<_, Vec<(Vec<Event>, Vec<u8>)>>::new();
    let mut json = Vec::new();
    for event in events {
        json.clear();
        serde_json::to_writer(&mut json, &event.data).expect("event data has no map keys but text");
        let parcels = by_type.entry(event.kind).or_default();
        match parcels.last_mut().filter(|(_, body)| body.len() + json.len() + ",]".len() <= MAX_ROW_BYTES) {
            Some((events, body)) => {
                events.push(event.clone());
                body.push(b',');
                body.extend(&json);
            }
            None => parcels.push((vec![event.clone()], [b"[", &json[..]].concat())),
        }
    }
    by_type.into_iter().flat_map(|(kind, parcels)| {
        parcels.into_iter().map(move |(events, mut body)| {
            body.push(b']');
            (Parcel { kind, events }, String::from_utf8(body).expect("JSON is UTF-8"))
        })
    })
}

#[cfg(test)]
mod tests {
    use sellout_contract::EventType::{AccountCharged, AccountRefused};

    use super::*;

    #[test]
    fn a_batch_is_one_row_per_type_until_a_row_is_full() {
        let mut events: Vec<_> = (0..10_000).map(|n| Event::receipt(AccountCharged, n.into())).collect();
        events.insert(5, Event::receipt(AccountRefused, 0.into()));
        events.iter_mut().for_each(|event| event.trace = sellout_contract::TraceParent::root());

        let rows: Vec<_> = pack(&events).collect();

        let kinds: Vec<_> = rows.iter().map(|(parcel, _)| parcel.kind).collect();
        assert_eq!(kinds, [AccountCharged, AccountCharged, AccountRefused]);
        assert_eq!(rows.iter().map(|(parcel, _)| parcel.events.len()).sum::<usize>(), events.len());
        for (parcel, body) in rows {
            assert!(body.len() <= MAX_ROW_BYTES);
            assert_eq!(
                Parcel::sort(store::unpack(parcel.kind.into(), &body, &traces_of(&parcel))),
                (vec![Arc::new(parcel)], vec![])
            );
        }
    }
}
