//! A message's body: a JSON array of CloudEvents of one type.

use std::borrow::Cow;
use std::fmt;

use sellout_contract::{Data, Event};
use serde::{Deserialize, Serialize, Serializer};
use serde_json::value::RawValue;
use xxhash_rust::xxh3::{xxh3_64, xxh3_128};

use crate::{Letter, Parcel};

pub(crate) const CONTENT_TYPE: &str = "application/cloudevents-batch+json";

#[derive(Serialize)]
struct Outgoing<'a> {
    specversion: &'a str,
    id: &'a str,
    source: &'a str,
    #[serde(rename = "type")]
    kind: &'a str,
    traceparent: TraceParent,
    data: &'a Data,
}

#[derive(Deserialize)]
struct Incoming<'a> {
    #[serde(rename = "type", borrow)]
    kind: Cow<'a, str>,
    #[serde(borrow)]
    data: &'a RawValue,
}

/// All events about one order or lot share a trace, and each is a span of its own.
struct TraceParent {
    trace: u128,
    span: u64,
}

impl fmt::Display for TraceParent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "00-{:032x}-{:016x}-00", self.trace, self.span)
    }
}

impl Serialize for TraceParent {
    fn serialize<S: Serializer>(&self, output: S) -> Result<S::Ok, S::Error> {
        output.collect_str(self)
    }
}

pub(crate) fn encode(parcel: &Parcel) -> Vec<u8> {
    let source = parcel.events.first().map(|event| format!("/sellout/{}", event.publisher())).unwrap_or_default();
    let ids: Vec<_> = parcel.events.iter().map(Event::id).collect();
    let events = parcel.events.iter().zip(&ids).map(|(event, id)| {
        let subject = id.split('.').next().unwrap_or(id);
        let traceparent = TraceParent { trace: xxh3_128(subject.as_bytes()), span: xxh3_64(id.as_bytes()) };
        Outgoing { specversion: "1.0", id, source: &source, kind: event.kind.into(), traceparent, data: &event.data }
    });
    serde_json::to_vec(&events.collect::<Vec<_>>()).expect("event data has no map keys but text")
}

/// Reads each event by itself, so that a bad one spoils no other.
pub(crate) fn decode(routing_key: &str, body: &[u8]) -> Vec<Result<Event, Letter>> {
    if let Ok(events) = serde_json::from_slice::<Vec<Incoming<'_>>>(body) {
        return events.into_iter().map(Incoming::read).collect();
    }
    let read_alone = |element: &RawValue| match serde_json::from_str(element.get()) {
        Ok(event) => Incoming::read(event),
        Err(error) => Err(Letter::new(routing_key, element.get(), format!("it is not a CloudEvent: {error}"))),
    };
    match serde_json::from_slice::<Vec<&RawValue>>(body) {
        Ok(elements) => elements.into_iter().map(read_alone).collect(),
        Err(error) => {
            let cause = format!("the message is not a JSON array: {error}");
            vec![Err(Letter::new(routing_key, &String::from_utf8_lossy(body), cause))]
        }
    }
}

impl Incoming<'_> {
    fn read(self) -> Result<Event, Letter> {
        Letter::or_event(&self.kind, self.data.get())
    }
}

#[cfg(test)]
mod tests {
    use sellout_contract::EventType::AccountCharged;
    use serde_json::{Value, json};

    use super::*;

    #[test]
    fn an_event_is_a_cloud_event_that_looks_the_same_whenever_it_is_sent() {
        let events: Vec<_> = [1, 2, 1].map(|serial| Event::receipt(AccountCharged, serial.into())).into();
        let body = encode(&Parcel { kind: AccountCharged, events: events.clone() });

        let sent: Vec<Value> = serde_json::from_slice(&body).unwrap();
        let expected = json!({
            "specversion": "1.0", "id": "ord_0000000000000000001.account.charged", "source": "/sellout/account",
            "type": "account.charged", "traceparent": sent[0]["traceparent"], "data": {"order": "ord_0000000000000000001"},
        });
        assert_eq!([&sent[0], &sent[2]], [&expected; 2]);
        assert_ne!(sent[0]["traceparent"], sent[1]["traceparent"]);
        assert_eq!(
            sent[0]["traceparent"].as_str().unwrap().split('-').map(str::len).collect::<Vec<_>>(),
            [2, 32, 16, 2]
        );
        assert_eq!(decode("", &body), events.into_iter().map(Ok).collect::<Vec<_>>());
    }

    #[test]
    fn what_cannot_be_read_becomes_a_letter_with_its_cause() {
        let good = r#"{"type": "stock.deducted", "data": {"order": "ord_0000000000000000001"}}"#;
        let order = r#"{"id": "ord_0000000000000000001", "buyer": "ann", "status": "CREATED", "total": 1, "payment": "balance",
                        "created_at": "2027-03-01T12:00:00Z", "lines": [{"sku": "a", "quantity": -5, "price": 1}]}"#;
        for (body, expected) in [
            (String::new(), &["not a JSON array"][..]),
            ("\0hello".to_owned(), &["not a JSON array"]),
            (good.to_owned(), &["not a JSON array"]),
            (format!("[{good}, 7, {good}]"), &["read", "not a CloudEvent", "read"]),
            (format!(r#"[{{"type": "order.shipped", "data": {{}}}}, {good}]"#), &["unknown", "read"]),
            (format!(r#"[{good}, {{"type": "order.created", "data": {order}}}]"#), &["read", "from 1 to 10000"]),
        ] {
            let outcomes = decode("key", body.as_bytes());
            assert_eq!(outcomes.len(), expected.len(), "{body}");
            for (outcome, expected) in outcomes.iter().zip(expected) {
                let is_right = |letter: &Letter| {
                    *expected != "read" && letter.cause.contains(expected) && !letter.body.contains('\0')
                };
                assert!(outcome.as_ref().map_or_else(is_right, |_| *expected == "read"), "{body}: {outcome:?}");
            }
        }
    }
}
