//! Loads what a batch of commands needs, and saves what the rules made of it.

use sellout_contract::{BuyerId, OrderId, PaymentId, SaleId, Sku};
use sellout_db::{Result, Rows, Tx, Wanted};

use super::{Holds, OrderKey, OrderRow, PlaceRow, SaleRow, Standing};
use crate::rules::{Command, Joining, SaleAction, State, Step};

/// The keys that a batch's commands name.
#[derive(Default)]
struct Needs<'a> {
    /// Orders that may change, and whether each may be undone.
    orders: Vec<(OrderId, bool)>,
    resent: Vec<OrderId>,
    sales: Vec<&'a SaleId>,
    /// Who orders from, joins or leaves which sale.
    buyers: Vec<(&'a SaleId, &'a BuyerId)>,
    joinings: Vec<&'a Joining>,
    keys: Vec<(BuyerId, i64)>,
    payments: Vec<PaymentId>,
    skus: Vec<Sku>,
    probed: Vec<SaleId>,
}

impl<'a> Needs<'a> {
    fn add(mut self, command: &&'a Command) -> Self {
        match command {
            Command::Place(placement) => {
                self.keys.push(placement.key());
                match &placement.sale {
                    Some(sale) => self.buyers.push((sale, &placement.buyer)),
                    None => self.skus.extend(placement.cart.lines.iter().map(|line| line.sku.clone())),
                }
            }
            Command::Advance(order, step) => self.orders.push((*order, *step != Step::Charged)),
            Command::ExtendHold(order, _) => self.orders.push((*order, true)),
            Command::TakePayment(order, report, _) => {
                self.orders.push((*order, true));
                self.payments.push(report.payment_id.clone());
            }
            Command::FinishRefund(payment, _) => self.payments.push(payment.clone()),
            Command::Resend(order) => self.resent.push(*order),
            Command::Join(joining) => {
                self.buyers.push((&joining.sale, &joining.buyer));
                self.joinings.push(joining);
            }
            Command::Leave(sale, buyer) => self.buyers.push((sale, buyer)),
            Command::Sale(sale, action) => {
                self.sales.push(sale);
                if let SaleAction::Put(terms, _) = action {
                    self.skus.extend(terms.items.iter().map(|item| item.sku.clone()));
                }
            }
            Command::LeaseGate(sale) | Command::SendProbe(sale) => self.sales.push(sale),
            Command::ProbeAnswered(probe) => {
                self.sales.push(&probe.sale);
                self.probed.push(probe.sale.clone());
            }
            Command::PutItem(sku, _) => self.skus.push(sku.clone()),
        }
        self
    }
}

/// Locks go to orders, then to sales, then to payments, so two instances never wait for each other in a circle.
///
/// Keys are read after the sales are locked. A copy of a winning request that another instance has just committed is
/// therefore found, and its buyer never hears "sold out".
pub(crate) fn load(tx: &mut Tx<'_>, commands: &[&Command]) -> Result<State> {
    let needs = commands.iter().fold(Needs::default(), Needs::add);
    let mut orders: Rows<OrderRow> = tx.lock(needs.orders.iter().map(|(order, _)| *order))?;
    let mut sale_ids = needs.sales;
    sale_ids.extend(
        needs.buyers.iter().map(|(sale, _)| *sale).chain(orders.iter().filter_map(|order| order.sale.as_ref())),
    );
    sale_ids.dedup();
    let sales: Rows<SaleRow> = tx.lock(sale_ids.into_iter().cloned())?;
    let payments =
        tx.lock(needs.payments.into_iter().chain(orders.iter().filter_map(|order| order.payment_id.clone())))?;

    let undone =
        needs.orders.iter().filter(|(_, may_be_undone)| *may_be_undone).filter_map(|(order, _)| orders.get(order));
    let buyers =
        needs.buyers.iter().copied().chain(undone.filter_map(|order| Some((order.sale.as_ref()?, &order.buyer))));
    let mut allowances = Wanted::new(buyers.filter_map(|(sale, buyer)| Some((buyer.clone(), sales.get(sale)?.lot))));
    let queued = |sale: &SaleId| sales.get(sale).and_then(|sale| Some((sale.lot, sale.draw_key.as_ref()?)));
    let mut places =
        Wanted::new(needs.buyers.iter().filter_map(|(sale, buyer)| Some((queued(sale)?.0, BuyerId::clone(buyer)))));
    let mut sale_items = Wanted::new(sales.iter().map(|sale| sale.lot));
    let (mut keys, mut items) = (Wanted::new(needs.keys), Wanted::new(needs.skus));
    tx.find_together([allowances.lookup(), places.lookup(), sale_items.lookup(), keys.lookup(), items.lookup()])?;

    let (places, keys): (Rows<PlaceRow>, Rows<OrderKey>) = (places.found(), keys.found());
    let wished = needs
        .joinings
        .iter()
        .filter_map(|joining| queued(&joining.sale).map(|(lot, key)| (lot, key.name_wish(&joining.lines))));
    let wishes = tx.find(wished.chain(places.iter().map(|place| (place.lot, place.wish))))?;
    orders.find_more(tx, keys.iter().map(|key| key.order_id).chain(needs.resent))?;

    Ok(State {
        items: items.found(),
        sales,
        sale_items: sale_items.found(),
        allowances: allowances.found(),
        stored_holds: Holds::of(&orders),
        orders,
        keys,
        payments,
        places,
        wishes,
        probe_answers: tx.find(needs.probed)?,
    })
}

pub(crate) fn save(tx: &mut Tx<'_>, state: &State) -> Result<()> {
    // An order that is paid from the balance never has a hold, and leaves those columns alone.
    let (held, charged): (Vec<_>, Vec<_>) = state.orders.changed().partition(|order| order.hold.is_some());
    tx.update(&charged.into_iter().map(Standing::from).collect::<Vec<_>>())?;
    tx.update(held)?;
    tx.insert(state.orders.added())?;
    Holds::of(&state.orders).save_in_place_of(tx, &state.stored_holds)?;
    state.keys.save(tx)?;
    state.allowances.save(tx)?;
    state.payments.save(tx)?;
    state.places.save(tx)?;
    state.wishes.save(tx)?;
    state.sales.save(tx)?;
    state.sale_items.save(tx)?;
    state.probe_answers.save(tx)?;
    state.items.save(tx)
}
