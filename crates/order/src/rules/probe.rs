//! A sale's preheat: a probe for the other services, and a rehearsal here.

use sellout_contract::{Cart, CartLine, Data, Event, EventType, Probe, ProbeId, Refusal, SaleId, Service};
use sellout_runtime::Batch;

use super::{Placement, State, no_such_sale};
use crate::store::{Phase, ProbeAnswer, SaleRow};

impl State {
    pub(super) fn send_probe(&self, sale: &SaleId, batch: &mut Batch<'_>) -> Result<ProbeId, Refusal> {
        self.sales.get(sale).ok_or_else(|| no_such_sale(sale))?;
        let id = batch.serials.next(batch.now);
        let probe = Probe { id, sale: sale.clone(), from: Service::Order };
        batch.publish(Event::new(EventType::ProbeSent, Data::Probe(probe.into())));
        Ok(id)
    }

    pub(super) fn note_answer(&mut self, Probe { id, sale, from }: &Probe) {
        let first = || ProbeAnswer { sale: sale.clone(), service: *from, probe: *id };
        let answer = self.probe_answers.get_or_insert((sale.clone(), *from), first);
        answer.probe = answer.probe.max(*id);
    }

    /// An order for one of the sale's units, by a buyer who does not exist.
    pub(crate) fn rehearsal_order(&self, id: &SaleId, batch: &mut Batch<'_>) -> Option<Placement> {
        let sku = self.sales.get(id)?.items(&self.sale_items).first()?.sku.clone();
        let cart = Cart { lines: vec![CartLine { sku, quantity: 1 }], expected_total: None, metadata: None };
        let name = batch.serials.next::<ProbeId>(batch.now).to_string();
        Some(Placement::in_sale(name.parse().ok()?, &name.parse().ok()?, cart, id.clone()))
    }

    /// Only for a transaction that will be undone.
    pub(crate) fn pretend_open(&mut self, batch: &Batch<'_>) {
        for sale in Vec::from_iter(self.sales.iter().cloned()) {
            let (starts_at, ends_at, gated_until, turn) = (batch.now, None, None, None);
            self.sales.put(SaleRow {
                phase: Phase::Ready,
                paused_at: None,
                turn,
                starts_at,
                ends_at,
                gated_until,
                ..sale
            });
        }
    }
}
