//! A message's body: a JSON array of CloudEvents of one type.

use std::borrow::Cow;

use sellout_contract::{Data, Event, Service, TraceParent};
use serde::{Deserialize, Serialize, Serializer};
use serde_json::value::RawValue;

use crate::{Letter, Parcel};

pub(crate) const CONTENT_TYPE: &str = "application/cloudevents-batch+json";

#[derive(Serialize)]
struct Outgoing<'a> {
    specversion: &'a str,
    id: String,
    source: Source,
    #[serde(rename = "type")]
    kind: &'a str,
    traceparent: TraceParent,
    data: &'a Data,
}

struct Source(Service);

#[derive(Deserialize)]
struct Incoming<'a> {
    #[serde(rename = "type", borrow)]
    kind: Cow<'a, str>,
    #[serde(default, borrow)]
    traceparent: Option<&'a RawValue>,
    #[serde(borrow)]
    data: &'a RawValue,
}

impl<'a> Outgoing<'a> {
    fn of(event: &'a Event) -> Self {
        let (id, source) = (event.id(), Source(event.publisher()));
        Self { specversion: "1.0", id, source, kind: event.kind.into(), traceparent: event.trace, data: &event.data }
    }
}

impl Serialize for Source {
    fn serialize<S: Serializer>(&self, output: S) -> Result<S::Ok, S::Error> {
        output.collect_str(&format_args!("/sellout/{}", self.0))
    }
}

pub fn cloud_event(event: &Event) -> String {
    serde_json::to_string(&Outgoing::of(event)).expect("event data has no map keys but text")
}

pub(crate) fn encode(parcel: &Parcel) -> Vec<u8> {
    serde_json::to_vec(&parcel.events.iter().map(Outgoing::of).collect::<Vec<_>>())
        .expect("event data has no map keys but text")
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
        Letter::or_event(&self.kind, self.data.get(), self.traceparent.map_or("", |text| text.get().trim_matches('"')))
    }
}

#[cfg(test)]
mod tests {
    use sellout_contract::EventType::AccountCharged;
    use serde_json::{Value, json};

    use super::*;

    #[test]
    fn an_event_is_a_cloud_event_with_the_same_id_whenever_it_is_sent() {
        let events: Vec<_> = [1, 2, 1]
            .map(|serial| Event { trace: TraceParent::root(), ..Event::receipt(AccountCharged, serial.into()) })
            .into();
        let body = encode(&Parcel { kind: AccountCharged, events: events.clone() });

        let sent: Vec<Value> = serde_json::from_slice(&body).unwrap();
        let expected = json!({
            "specversion": "1.0", "id": "ord_0000000000000000001.account.charged", "source": "/sellout/account",
            "type": "account.charged", "traceparent": events[0].trace, "data": {"order": "ord_0000000000000000001"},
        });
        assert_eq!([&sent[0], &sent[2]["id"]], [&expected, &expected["id"]]);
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

    #[test]
    fn fuzzed_messages_become_events_that_can_be_sent_on_or_letters_that_can_be_stored() {
        let receipts =
            encode(&Parcel { kind: AccountCharged, events: vec![Event::receipt(AccountCharged, 1.into()); 2] });
        let lot = r#"[{"type":"sale.created","data":{"id":"lot_0000000000000000001","sale":"s","ended":false,"items":[{"sku":"a","quantity":2,"released":0}]}}]"#;
        sellout_testbed::fuzz(&[&receipts, lot.as_bytes()], |body| {
            for outcome in decode("key", body) {
                match outcome {
                    Ok(event) => assert_eq!(
                        decode("key", &encode(&Parcel { kind: event.kind, events: vec![event.clone()] })),
                        [Ok(event)]
                    ),
                    Err(letter) => assert!(![letter.event_type, letter.body, letter.cause].concat().contains('\0')),
                }
            }
        });
    }
}
