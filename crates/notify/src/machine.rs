use std::sync::Arc;
use std::time::Duration;

use sellout_contract::{Code, Event, EventType, Refusal};
use sellout_db::{Rows, Tx};
use sellout_runtime::{Batch, Machine};

use crate::Endpoint;
use crate::store::{Delivery, Parked};

pub(crate) struct Webhooks {
    pub(crate) endpoints: Vec<Arc<Endpoint>>,
}

impl Machine for Webhooks {
    /// One event, for each endpoint that wants it.
    type Command = Vec<Delivery>;
    type Answer = ();

    const HEARS: &'static [EventType] = crate::HEARS;
    const PATIENCE: Duration = Duration::from_millis(50);
    const IS_AWAITED: bool = false;

    fn hear(&self, event: &Event) -> Option<Vec<Delivery>> {
        let wanting = self.endpoints.iter().filter(|endpoint| endpoint.events.contains(&event.kind));
        let deliveries: Vec<_> = wanting
            .map(|endpoint| Delivery::new(&endpoint.name, event.id(), sellout_bus::cloud_event(event)))
            .collect();
        (!deliveries.is_empty()).then_some(deliveries)
    }

    fn take_back(&self, parked: &str) -> Option<Vec<Delivery>> {
        Some(vec![Parked::read(parked)?])
    }

    fn weight(deliveries: &Vec<Delivery>) -> usize {
        deliveries.len()
    }

    fn apply(
        &self,
        tx: &mut Tx<'_>,
        commands: &[&Vec<Delivery>],
        batch: &mut Batch<'_>,
    ) -> sellout_db::Result<Vec<Result<(), Refusal>>> {
        let mut waiting: Rows<Delivery> = tx.find(commands.iter().copied().flatten().map(sellout_db::Row::key))?;
        let outcomes = batch.decide_each(commands, |deliveries, batch| {
            deliveries.iter().try_for_each(|delivery| {
                if self.endpoints.iter().all(|endpoint| endpoint.name != delivery.endpoint) {
                    return Err(
                        Code::WrongState.because(format!("there is no webhook {:?} any more", delivery.endpoint))
                    );
                }
                if waiting.get(&sellout_db::Row::key(delivery)).is_none() {
                    waiting.put(Delivery { due_at: batch.now, ..delivery.clone() });
                }
                Ok(())
            })
        });
        waiting.save(tx).map(|()| outcomes)
    }
}
