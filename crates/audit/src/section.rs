//! Reads one short part of the books, ledgers first, and lays it beside what caused it.

use std::collections::{BTreeMap, BTreeSet};

use futures_util::future::try_join_all;
use sellout_contract::{Cause, Entry, EntryRange, Order, OrderId, OrderRange, Refusal, Resend, SaleLot, Service};
use sellout_runtime::Peers;

use crate::verdict::{self, Verdict};

const ORDERS_PER_PAGE: i64 = 2000;
/// The most rows that one read brings. It is reached only by long carts, or by entries whose orders are lost.
const ROWS_PER_READ: i64 = 20_000;

#[derive(Clone, Copy)]
pub(crate) enum Section {
    Lots,
    Orders { after: OrderId, through: OrderId },
}

pub(crate) struct Compared {
    /// What was covered, which may be less than was asked for.
    pub(crate) section: Section,
    pub(crate) next: Option<OrderId>,
    pub(crate) orders: u64,
    pub(crate) verdicts: Vec<Verdict>,
}

impl Section {
    /// The last page is open-ended, so that it also covers entries beyond the last order.
    pub(crate) async fn orders_after(peers: &Peers, after: OrderId) -> Result<Self, Refusal> {
        let range = OrderRange { after, through: OrderId::MAX, limit: ORDERS_PER_PAGE };
        let end: Option<OrderId> = peers[Service::Order].post("/internal/page-end", &range).await?;
        Ok(Self::Orders { after, through: end.unwrap_or(OrderId::MAX) })
    }

    /// Asks for these subjects of this section's findings to be sent again.
    pub(crate) fn resend(self, subjects: BTreeSet<&str>) -> Resend {
        let mut resend = Resend::default();
        match self {
            Self::Lots => resend.sales.extend(subjects.iter().flat_map(|sale| sale.parse())),
            Self::Orders { .. } => resend.orders.extend(subjects.iter().flat_map(|order| order.parse::<OrderId>())),
        }
        resend
    }

    pub(crate) async fn compare(self, peers: &Peers) -> Result<Compared, Refusal> {
        match self {
            Self::Lots => compare_lots(peers).await,
            Self::Orders { after, through } => compare_orders(peers, after, through).await,
        }
    }
}

async fn compare_lots(peers: &Peers) -> Result<Compared, Refusal> {
    let everything = EntryRange { cause: Cause::Sale, after: 0, through: i64::MAX, limit: i64::MAX };
    let mut entries = by_serial(peers[Service::Stock].post("/internal/entries", &everything).await?);
    let lots: Vec<SaleLot> = peers[Service::Order].get("/internal/lots").await?;

    let judge = |sale: &SaleLot| verdict::of_lot(sale, &entries.remove(&sale.lot.id.serial()).unwrap_or_default());
    let mut verdicts: Vec<_> = lots.iter().filter_map(judge).collect();
    verdicts.extend(entries.values().filter_map(|entries| verdict::of_orphans(Service::Stock, entries)));
    Ok(Compared { section: Section::Lots, next: None, orders: 0, verdicts })
}

async fn compare_orders(peers: &Peers, after: OrderId, through: OrderId) -> Result<Compared, Refusal> {
    let range =
        EntryRange { cause: Cause::Order, after: after.serial(), through: through.serial(), limit: ROWS_PER_READ };
    let ledgers: Vec<Vec<Entry>> =
        try_join_all(Service::LEDGERS.map(|book| peers[book].post("/internal/entries", &range))).await?;
    // A full read may have stopped among one order's entries, so the section ends before that order.
    let cuts =
        ledgers.iter().filter(|entries| entries.len() as i64 == ROWS_PER_READ).filter_map(|entries| entries.last());
    let through = cuts.map(|last| OrderId::from(last.serial - 1)).fold(through, OrderId::min);

    let range = OrderRange { after, through, limit: ROWS_PER_READ };
    let orders: Vec<Order> = peers[Service::Order].post("/internal/orders", &range).await?;
    let through = orders.last().filter(|_| orders.len() as i64 == ROWS_PER_READ).map_or(through, |last| last.id);

    let mut verdicts = Vec::new();
    for (book, entries) in Service::LEDGERS.into_iter().zip(ledgers) {
        let mut entries = by_serial(entries);
        let judge =
            |order: &Order| verdict::of_order(book, order, &entries.remove(&order.id.serial()).unwrap_or_default());
        verdicts.extend(orders.iter().filter_map(judge));
        verdicts
            .extend(entries.range(..=through.serial()).filter_map(|(_, entries)| verdict::of_orphans(book, entries)));
    }
    let next = (through != OrderId::MAX).then_some(through);
    Ok(Compared { section: Section::Orders { after, through }, next, orders: orders.len() as u64, verdicts })
}

fn by_serial(entries: Vec<Entry>) -> BTreeMap<i64, Vec<Entry>> {
    let mut grouped = BTreeMap::<_, Vec<_>>::new();
    entries.into_iter().for_each(|entry| grouped.entry(entry.serial).or_default().push(entry));
    grouped
}
