use sellout_bus::Letter;
use sellout_contract::{Backlog, Event, StreamSpan, Time};
use sellout_db::{Result, Tx, row};
use serde_json::value::RawValue;

row! {
    pub(super) struct OutboxRow in "outbox" {
        stream: i64, start: i64;
        events: i64,
        event_type: String,
        created_at: Time,
        traces: String,
        body: String,
    }
}

/// What is stored of each stream. It takes two look-ups a stream, however many events wait.
pub fn backlog(tx: &mut Tx<'_>) -> Result<Backlog> {
    const FIRST: &str =
        "SELECT stream, start, created_at FROM {outbox} WHERE stream > ? ORDER BY stream, start LIMIT 1";
    const LAST: &str = "SELECT start, events FROM {outbox} WHERE stream = ? ORDER BY start DESC LIMIT 1";
    let mut spans: Vec<StreamSpan> = Vec::new();
    while let Some((stream, after, since)) = tx.query(FIRST, &[&spans.last().map_or(0, |span| span.stream)])?.pop() {
        let last: Option<(i64, i64)> = tx.query(LAST, &[&stream])?.pop();
        spans.push(StreamSpan { stream, after, since, through: last.map_or(after, |(start, events)| start + events) });
    }
    Ok(Backlog { outbox: spans })
}

/// The first rows from `cursor` on, with about `events` events in all.
pub(super) fn read(tx: &mut Tx<'_>, stream: i64, cursor: i64, events: i64) -> Result<Vec<OutboxRow>> {
    const FIRST: &str = "SELECT start FROM {outbox} WHERE stream = ? AND start >= ? ORDER BY start LIMIT 1";
    let Some(first) = tx.column::<i64>(FIRST, &[&stream, &cursor])?.pop() else { return Ok(Vec::new()) };
    tx.select("WHERE stream = ? AND start >= ? AND start < ? ORDER BY start", &[&stream, &first, &(first + events)])
}

pub(super) fn trim(tx: &mut Tx<'_>, stream: i64, before: i64) -> Result<()> {
    tx.execute("DELETE FROM {outbox} WHERE stream = ? AND start < ?", &[&stream, &before])
}

/// Reads each of a row's events by itself, so that damage to one strands no other.
pub(super) fn unpack(event_type: &str, body: &str, traces: &str) -> Vec<Result<Event, Letter>> {
    let traces = traces.split(' ').chain(std::iter::repeat(""));
    match serde_json::from_str::<Vec<&RawValue>>(body) {
        Ok(events) => {
            events.iter().zip(traces).map(|(data, trace)| Letter::or_event(event_type, data.get(), trace)).collect()
        }
        Err(error) => vec![Err(Letter::new(event_type, body, format!("its outbox row is damaged: {error}")))],
    }
}
