use std::sync::Arc;
use std::time::Duration;

use sellout_contract::{Data, Event, EventType, Refusal, SaleId};
use sellout_db::Tx;
use sellout_runtime::{Batch, Machine};

use crate::rules::{Answer, Command, Step};
use crate::store;
use crate::waiters::Waiters;

#[derive(Default)]
pub struct Orders {
    pub(crate) waiters: Arc<Waiters>,
}

impl Machine for Orders {
    type Command = Command;
    type Answer = Answer;

    const HEARS: &'static [EventType] = &[
        EventType::StockDeducted,
        EventType::StockRefused,
        EventType::StockSetAside,
        EventType::StockSetAsideRefused,
        EventType::AccountCharged,
        EventType::AccountRefused,
        EventType::ProbeAnswered,
    ];
    /// Receipts ride along with the buyers' batches.
    const PATIENCE: Duration = Duration::ZERO;

    fn hear(&self, event: &Event) -> Option<Command> {
        Command::heard(event)
    }

    fn weight(command: &Command) -> usize {
        match command {
            Command::Place(placement) => placement.cart.lines.len().div_ceil(4),
            _ => 1,
        }
    }

    fn apply(
        &self,
        tx: &mut Tx<'_>,
        commands: &[&Command],
        batch: &mut Batch<'_>,
    ) -> sellout_db::Result<Vec<Result<Answer, Refusal>>> {
        // First, so that its locks are gone before the batch takes its own in order.
        for command in commands {
            if let Command::SendProbe(sale) = command {
                tx.rehearse(|mut tx| {
                    rehearse_order(&mut tx, command, sale, &mut Batch::new(batch.now, batch.serials))
                })?;
            }
        }
        let mut state = store::load(tx, commands)?;
        batch.read_clock();
        let outcomes = state.decide(commands, batch);
        store::save(tx, &state)?;
        // Who is next depends on all that the batch has done, so it is read only now.
        for sale in state.sales.iter() {
            if sale.turns_due && sale.may_give_turns(batch.now) {
                let mut queue = store::load_queue(tx, sale, batch.now)?;
                queue
                    .advance_queue(&sale.id, batch, |wish, after, limit| store::waiting_for(tx, wish, after, limit))?;
                store::save(tx, &queue)?;
            }
        }
        Ok(outcomes)
    }

    fn committed(&self, events: &[Event]) {
        self.waiters.wake(events.iter().filter_map(|event| match &event.data {
            Data::Order(order) if order.awaits().is_none() => Some(order.id),
            _ => None,
        }));
    }
}

/// Places an order in the sale, and charges it if it is paid from the balance, as the crowd will.
fn rehearse_order(tx: &mut Tx<'_>, probe: &Command, sale: &SaleId, batch: &mut Batch<'_>) -> sellout_db::Result<()> {
    let mut next = store::load(tx, &[probe])?.rehearsal_order(sale, batch).map(Command::Place);
    while let Some(command) = next {
        let mut state = store::load(tx, &[&command])?;
        state.pretend_open(batch);
        next = match state.decide(&[&command], batch).pop() {
            Some(Ok(Answer::Placed(placed))) => Some(Command::Advance(placed.value.order.id, Step::Charged)),
            _ => None,
        };
        store::save(tx, &state)?;
    }
    Ok(())
}
