//! Loads what a batch of commands needs, and saves what the rules made of it.

use sellout_db::{Result, Rows, Tx};

use super::{OrderKey, OrderRow, SaleRow, Standing};
use crate::rules::{Command, Placement, SaleAction, State, Step};

/// Locks go to orders, then to sales, so two instances never wait for each other in a circle.
///
/// Keys are read after the sales are locked. A copy of a winning request that another instance has just committed is
/// therefore found, and its buyer never hears "sold out".
pub(crate) fn load(tx: &mut Tx<'_>, commands: &[&Command]) -> Result<State> {
    let (mut placements, mut steps) = (Vec::<&Placement>::new(), Vec::new());
    let (mut sale_ids, mut skus, mut resent, mut probed) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    for command in commands {
        match command {
            Command::Place(placement) => {
                placements.push(placement);
                match &placement.sale {
                    Some(sale) => sale_ids.push(sale),
                    None => skus.extend(placement.cart.lines.iter().map(|line| line.sku.clone())),
                }
            }
            Command::Advance(order, step) => steps.push((*order, step)),
            Command::Resend(order) => resent.push(*order),
            Command::Sale(sale, action) => {
                sale_ids.push(sale);
                if let SaleAction::Put(terms) = action {
                    skus.extend(terms.items.iter().map(|item| item.sku.clone()));
                }
            }
            Command::LeaseGate(sale) | Command::SendProbe(sale) => sale_ids.push(sale),
            Command::ProbeAnswered(probe) => {
                sale_ids.push(&probe.sale);
                probed.push(probe.sale.clone());
            }
            Command::PutItem(sku, _) => skus.push(sku.clone()),
        }
    }

    let mut orders: Rows<OrderRow> = tx.lock(steps.iter().map(|(order, _)| *order))?;
    sale_ids.extend(orders.iter().filter_map(|order| order.sale.as_ref()));
    sale_ids.dedup();
    let sales: Rows<SaleRow> = tx.lock(sale_ids.into_iter().cloned())?;

    let buying = placements.iter().map(|placement| (&placement.sale, &placement.buyer));
    let undoing = steps.iter().filter(|(_, step)| **step != Step::Charged).filter_map(|(order, _)| orders.get(order));
    let allowances = buying.chain(undoing.map(|order| (&order.sale, &order.buyer)));
    let allowances =
        tx.find(allowances.filter_map(|(sale, buyer)| Some((buyer.clone(), sales.get(sale.as_ref()?)?.lot))))?;

    let keys: Rows<OrderKey> = tx.find(placements.iter().map(|placement| placement.key()))?;
    orders.find_more(tx, keys.iter().map(|key| key.order_id).chain(resent))?;

    let sale_items = tx.find(sales.iter().map(|sale| sale.lot))?;
    Ok(State { items: tx.find(skus)?, sales, sale_items, allowances, orders, keys, probe_answers: tx.find(probed)? })
}

pub(crate) fn save(tx: &mut Tx<'_>, state: &State) -> Result<()> {
    tx.update(&state.orders.changed().map(Standing::from).collect::<Vec<_>>())?;
    tx.insert(state.orders.added())?;
    state.keys.save(tx)?;
    state.allowances.save(tx)?;
    state.sales.save(tx)?;
    state.sale_items.save(tx)?;
    state.probe_answers.save(tx)?;
    state.items.save(tx)
}
