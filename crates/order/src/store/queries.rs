//! Reads that need no lock.

use std::collections::BTreeMap;

use sellout_contract::{
    BuyerId, OrderId, OrderRange, OrdersWaiting, Payment, Resend, Sale, SaleId, SaleLot, Service, Sku, Status, Time,
};
use sellout_db::{Column, Result, Rows, Tx};
use sellout_runtime::stored_counts;
use serde::Deserialize;
use utoipa::{IntoParams, ToSchema};

use super::{ItemRow, OrderRow, SaleItemRow, SaleRow};

const SALES_PER_READ: i64 = 100;
/// The count of the orders that wait for an external payment, which are also counted as `STOCK_CONFIRMED`.
pub(crate) const HOLDS: &str = "holds";
/// The orders that wait for a service's answer.
const UNANSWERED: [(Service, Status, Payment); 3] = [
    (Service::Stock, Status::Created, Payment::Balance),
    (Service::Stock, Status::Created, Payment::External),
    (Service::Account, Status::StockConfirmed, Payment::Balance),
];

#[derive(Debug, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(crate) struct OrderFilter {
    pub(crate) sale: Option<SaleId>,
    pub(crate) status: Option<Status>,
    /// A buyer sees only their own orders.
    pub(crate) buyer: Option<BuyerId>,
    #[serde(default)]
    #[param(inline)]
    pub(crate) sort: Sort,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Sort {
    #[default]
    Oldest,
    Newest,
}

pub(crate) fn orders(
    tx: &mut Tx<'_>,
    filter: &OrderFilter,
    after: Option<OrderId>,
    limit: i64,
) -> Result<Vec<OrderRow>> {
    let (beyond, direction, after) = match filter.sort {
        Sort::Oldest => ("id > ?", "ASC", after.unwrap_or_default()),
        Sort::Newest => ("id < ?", "DESC", after.unwrap_or(OrderId::MAX)),
    };
    let mut conditions: Vec<(&str, &dyn Column)> = vec![(beyond, &after)];
    // Each filter is spelled so that only the narrowest index can be used: a buyer's, then a status's, then a sale's.
    let by_status = filter.buyer.is_none() && filter.status.is_some_and(|status| status != Status::Paid);
    if let Some(buyer) = &filter.buyer {
        conditions.push(("id IN (SELECT order_id FROM {buyer_usage} WHERE buyer = ? AND used < 0)", buyer));
    }
    if let Some(status) = &filter.status {
        conditions.push((if by_status { "status <> 'PAID' AND status = ?" } else { "status = ?" }, status));
    }
    if let Some(sale) = &filter.sale {
        conditions
            .push((if by_status || filter.buyer.is_some() { "COALESCE(sale, '') = ?" } else { "sale = ?" }, sale));
    }
    // A status's index is in the order of ids only within each kind of payment.
    let mut found = Vec::new();
    for payment in if by_status { &[Some(Payment::Balance), Some(Payment::External)][..] } else { &[None] } {
        let of_kind = payment.iter().map(|payment| ("payment = ?", payment as &dyn Column));
        let (conditions, mut params): (Vec<_>, Vec<_>) = conditions.iter().copied().chain(of_kind).unzip();
        params.push(&limit);
        found.extend(tx.select::<OrderRow>(
            &format!("WHERE {} ORDER BY id {direction} LIMIT ?", conditions.join(" AND ")),
            &params,
        )?);
    }
    found
        .sort_unstable_by_key(|order| if filter.sort == Sort::Oldest { order.id.serial() } else { -order.id.serial() });
    found.truncate(limit as usize);
    Ok(found)
}

pub(crate) fn orders_in(tx: &mut Tx<'_>, OrderRange { after, through, limit }: OrderRange) -> Result<Vec<OrderRow>> {
    tx.select("WHERE id > ? AND id <= ? ORDER BY id LIMIT ?", &[&after, &through, &limit])
}

/// The id that ends a page of `range.limit` orders, if there are that many.
pub(crate) fn page_end(tx: &mut Tx<'_>, OrderRange { after, through, limit }: OrderRange) -> Result<Option<OrderId>> {
    const LAST: &str = "SELECT id FROM {orders} WHERE id > ? AND id <= ? ORDER BY id LIMIT 1 OFFSET ?";
    Ok(tx.column(LAST, &[&after, &through, &(limit - 1)])?.pop())
}

pub(crate) fn items(tx: &mut Tx<'_>, after: Option<Sku>, limit: i64) -> Result<Vec<ItemRow>> {
    let after = after.map_or_default(|sku| sku.to_string());
    tx.select("WHERE sku > ? ORDER BY sku LIMIT ?", &[&after, &limit])
}

pub(crate) fn sales(tx: &mut Tx<'_>, after: Option<&SaleId>, limit: i64) -> Result<Vec<SaleRow>> {
    let after = after.map_or_default(SaleId::to_string);
    tx.select("WHERE id > ? ORDER BY id LIMIT ?", &[&after, &limit])
}

pub(crate) fn sale_views(tx: &mut Tx<'_>, sales: &[SaleRow]) -> Result<Vec<Sale>> {
    let now = Time::now();
    with_items(tx, sales, |sale, items| sale.view(items, now))
}

pub(crate) fn lots(tx: &mut Tx<'_>) -> Result<Vec<SaleLot>> {
    let (sales, now) = (sales(tx, None, i64::MAX)?, Time::now());
    // Stock only hears of an end that is stored, so one that the clock alone has brought does not count.
    let stored_state = |sale: &SaleRow| SaleRow { ends_at: None, ..sale.clone() }.state(now);
    with_items(tx, &sales, |sale, items| SaleLot { state: stored_state(sale), lot: sale.as_lot(items) })
}

fn with_items<T>(
    tx: &mut Tx<'_>,
    sales: &[SaleRow],
    join: impl Fn(&SaleRow, &Rows<SaleItemRow>) -> T,
) -> Result<Vec<T>> {
    let mut by_lot = BTreeMap::<_, Vec<SaleItemRow>>::new();
    for item in tx.find::<SaleItemRow, _>(sales.iter().map(|sale| sale.lot))? {
        by_lot.entry(item.lot).or_default().push(item);
    }
    Ok(sales.iter().map(|sale| join(sale, &by_lot.remove(&sale.lot).into_iter().flatten().collect())).collect())
}

/// Unanswered orders after `after` and sales that are preparing, whose ids were made before `serial`.
pub(crate) fn waiting_since(tx: &mut Tx<'_>, serial: i64, after: OrderId, limit: i64) -> Result<Resend> {
    const ORDERS: &str = "SELECT id FROM {orders} WHERE status <> 'PAID' AND status = ? AND payment = ? AND id > ? AND id < ? ORDER BY id LIMIT ?";
    const SALES: &str = "SELECT id FROM {sales} WHERE phase = 'preparing' AND lot < ? LIMIT ?";
    let mut orders = Vec::new();
    for (_, status, payment) in UNANSWERED {
        orders.extend(tx.column::<OrderId>(ORDERS, &[&status, &payment, &after, &serial, &limit])?);
    }
    orders.sort_unstable();
    orders.truncate(limit as usize);
    Ok(Resend { orders, sales: tx.column(SALES, &[&serial, &limit])? })
}

pub(crate) fn overdue_sales(tx: &mut Tx<'_>, now: Time) -> Result<Vec<SaleId>> {
    const OVERDUE: &str = "SELECT id FROM {sales} WHERE phase IN ('preparing', 'ready') AND ends_at <= ? LIMIT ?";
    tx.column(OVERDUE, &[&now, &SALES_PER_READ])
}

pub(crate) fn starting_between(tx: &mut Tx<'_>, after: Time, through: Time) -> Result<Vec<(SaleId, Time)>> {
    const STARTING: &str = "SELECT id, starts_at FROM {sales} WHERE starts_at > ? AND starts_at <= ? AND phase = 'ready' ORDER BY starts_at LIMIT ?";
    tx.query(STARTING, &[&after, &through, &SALES_PER_READ])
}

/// Everyone who has ever had an order in the sale.
pub(crate) fn buyers_of(tx: &mut Tx<'_>, sale: &SaleId) -> Result<Vec<BuyerId>> {
    tx.column("SELECT buyer FROM {orders} WHERE sale = ?", &[sale])
}

pub(crate) fn orders_waiting(tx: &mut Tx<'_>) -> Result<Vec<OrdersWaiting>> {
    const OLDEST: &str =
        "SELECT created_at FROM {orders} WHERE status <> 'PAID' AND status = ? AND payment = ? ORDER BY id LIMIT 1";
    let counts = stored_counts(tx)?;
    let count = |name: &str| counts.get(name).copied().unwrap_or(0);
    let counted = [
        (Service::Stock, count(Status::Created.into())),
        (Service::Account, count(Status::StockConfirmed.into()) - count(HOLDS)),
    ];
    let waiting = |(receiver, count)| {
        let mut oldest = Vec::new();
        for (_, status, payment) in UNANSWERED.iter().filter(|(service, ..)| *service == receiver) {
            oldest.extend(tx.column::<Time>(OLDEST, &[status, payment])?);
        }
        Ok(OrdersWaiting { receiver, count, since: oldest.into_iter().min() })
    };
    counted.into_iter().map(waiting).collect()
}
