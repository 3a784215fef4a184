//! Turns the events that a service hears into commands for its write path.

use std::fmt::Display;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use async_trait::async_trait;
use sellout_bus::{Letter, Parcel, Receiver, Sink, Undelivered};
use sellout_contract::{Event, EventType, Service, TraceParent};
use sellout_db::{Error, Result};

use crate::observe::{Span, SpanKind};
use crate::writer::Outcomes;
use crate::{Machine, Writer, dead_letters, outbox};

pub(crate) struct Inbox<M: Machine> {
    pub(crate) service: Service,
    pub(crate) machine: Arc<M>,
    pub(crate) writer: Writer<M>,
    pub(crate) patience: Duration,
}

impl<M: Machine> Inbox<M> {
    /// Applies the events, and returns those that can never succeed. An outage is an error, and blames no event.
    pub(crate) async fn apply(&self, events: Vec<&Event>) -> Result<Vec<Letter>> {
        let (mut groups, mut hopeless) = (vec![events], Vec::new());
        while let Some(group) = groups.pop() {
            let (mut heard, mut commands): (Vec<_>, Vec<_>) = group
                .into_iter()
                .filter_map(|event| Some((event, (self.machine.hear(event)?, event.trace.child()))))
                .unzip();
            if heard.is_empty() {
                continue;
            }
            if let Some(pace) = self.machine.pace() {
                let granted = pace.wait_for_some(heard.len()).await;
                groups.push(heard.split_off(granted));
                commands.truncate(granted);
            }
            match self.write(&heard, commands).await {
                Ok(outcomes) => {
                    let refused =
                        heard.into_iter().zip(outcomes).filter_map(|(event, outcome)| Some((event, outcome.err()?)));
                    hopeless.extend(refused.map(|(event, refusal)| letter(event, refusal)));
                }
                Err(Error::Rejected(cause)) if heard.len() == 1 => hopeless.push(letter(heard[0], cause)),
                Err(Error::Rejected(_)) => groups.extend([heard.split_off(heard.len() / 2), heard]),
                Err(outage) => return Err(outage),
            }
        }
        Ok(hopeless)
    }

    async fn write(&self, heard: &[&Event], commands: Vec<(M::Command, TraceParent)>) -> Result<Outcomes<M>> {
        let spans = commands.iter().map(|(_, span)| *span).enumerate();
        let (sampled, start): (Vec<_>, _) = (spans.filter(|(_, span)| span.sampled).collect(), SystemTime::now());
        let outcomes = self.writer.deliver_traced(commands).await;
        for (index, context) in sampled {
            let error = match &outcomes {
                Ok(outcomes) => outcomes[index].as_ref().err().map(ToString::to_string),
                Err(error) => Some(error.to_string()),
            };
            let event = heard[index];
            let span =
                || Span::since(start, context, event.trace, SpanKind::Consumer, format!("handle {}", event.kind));
            self.writer.tracer.record(context, || Span { error, ..span().about(event) });
        }
        outcomes
    }
}

#[async_trait]
impl<M: Machine> Sink for Inbox<M> {
    fn name(&self) -> &str {
        self.service.into()
    }

    fn wants(&self, kind: EventType) -> bool {
        M::HEARS.contains(&kind)
    }

    fn patience(&self) -> Duration {
        self.patience
    }

    async fn deliver(&self, parcels: &[Arc<Parcel>]) -> Result<(), Undelivered> {
        let hopeless = self.apply(parcels.iter().flat_map(|parcel| &parcel.events).collect()).await;
        self.park(hopeless.map_err(undelivered)?).await
    }
}

#[async_trait]
impl<M: Machine> Receiver for Inbox<M> {
    fn service(&self) -> Service {
        self.service
    }

    async fn check(&self) -> Result<(), Undelivered> {
        self.writer.chores().run(outbox::touch).await.map_err(undelivered)
    }

    async fn park(&self, letters: Vec<Letter>) -> Result<(), Undelivered> {
        dead_letters::keep(self.service, &self.writer.chores(), letters).await.map_err(undelivered)
    }
}

fn letter(event: &Event, cause: impl Display) -> Letter {
    let order_id = event.order().map(tracing::field::display);
    tracing::warn!(order_id, trace_id = %event.trace.trace, cause = cause.to_string(), "{} cannot be handled", event.kind);
    let data = serde_json::to_string(&event.data).expect("event data has no map keys but text");
    Letter::new(event.kind.into(), &data, cause)
}

fn undelivered(error: Error) -> Undelivered {
    Undelivered(error.to_string())
}
