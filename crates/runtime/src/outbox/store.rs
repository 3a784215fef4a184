use std::sync::Arc;

use sellout_bus::Parcel;
use sellout_contract::{Event, EventType, StreamSpan, Time};
use sellout_db::{Error, Result, Tx, row};
use serde_json::value::RawValue;

use super::stream::Placed;

row! {
    pub(super) struct OutboxRow in "outbox" {
        stream: i64, start: i64;
        events: i64,
        event_type: EventType,
        created_at: Time,
        body: String,
    }
}

/// What is stored of each stream. It takes two look-ups a stream, however many events wait.
pub(crate) fn spans(tx: &mut Tx<'_>) -> Result<Vec<StreamSpan>> {
    const FIRST: &str = "SELECT stream, start FROM {outbox} WHERE stream > ? ORDER BY stream, start LIMIT 1";
    const LAST: &str = "SELECT start, events FROM {outbox} WHERE stream = ? ORDER BY start DESC LIMIT 1";
    let mut spans: Vec<StreamSpan> = Vec::new();
    while let Some((stream, after)) = tx.query(FIRST, &[&spans.last().map_or(0, |span| span.stream)])?.pop() {
        let last: Option<(i64, i64)> = tx.query(LAST, &[&stream])?.pop();
        spans.push(StreamSpan { stream, after, through: last.map_or(after, |(start, events)| start + events) });
    }
    Ok(spans)
}

/// The first rows from `cursor` on, with about `events` events in all.
pub(super) fn read(tx: &mut Tx<'_>, stream: i64, cursor: i64, events: i64) -> Result<Vec<Placed>> {
    const FIRST: &str = "SELECT start FROM {outbox} WHERE stream = ? AND start >= ? ORDER BY start LIMIT 1";
    let Some((first,)) = tx.query::<(i64,)>(FIRST, &[&stream, &cursor])?.pop() else { return Ok(Vec::new()) };
    let rows: Vec<OutboxRow> = tx.select(
        "WHERE stream = ? AND start >= ? AND start < ? ORDER BY start",
        &[&stream, &first, &(first + events)],
    )?;
    let place = |row: OutboxRow| {
        let parcel = unpack(row.event_type, &row.body).map_err(|error| Error::Rejected(error.to_string()))?;
        Ok(Placed { start: row.start, bytes: row.body.len(), parcel: Arc::new(parcel) })
    };
    rows.into_iter().map(place).collect()
}

pub(super) fn trim(tx: &mut Tx<'_>, stream: i64, before: i64) -> Result<()> {
    tx.execute("DELETE FROM {outbox} WHERE stream = ? AND start < ?", &[&stream, &before])
}

pub(super) fn unpack(kind: EventType, body: &str) -> serde_json::Result<Parcel> {
    let data: Vec<&RawValue> = serde_json::from_str(body)?;
    let events = data.iter().map(|data| Event::parse(kind, data.get())).collect::<serde_json::Result<_>>()?;
    Ok(Parcel { kind, events })
}
