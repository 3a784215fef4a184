//! The order service's part of the audit: every count that it keeps is counted again from the orders themselves.

use std::collections::BTreeMap;

use sellout_contract::{Finding, Money, OrderId, OrderRange, Payment, PlaceState, SaleId, Service, Sku, Status};
use sellout_db::{Result, Rows, Tx};
use sellout_runtime::stored_counts;

use super::{HOLDS, OrderRow, Phase, WishRow, orders_in, sale_views, sales};

const ORDERS_PER_READ: i64 = 2000;
const CHECKSUM_MODULUS: i64 = 1_000_000_007;
const MAX_FINDINGS: usize = 1000;

#[derive(Default)]
struct Recount {
    by_status: BTreeMap<String, i64>,
    /// Units held and units sold.
    by_sale_item: BTreeMap<(SaleId, Sku), (i64, i64)>,
    orders: i64,
    /// A checksum of the orders' ids, which their keys have to match.
    id_sum: i64,
    findings: Vec<Finding>,
}

pub(crate) fn check(tx: &mut Tx<'_>) -> Result<Vec<Finding>> {
    let (mut recount, mut after) = (Recount::default(), OrderId::default());
    loop {
        let orders = orders_in(tx, OrderRange { after, through: OrderId::MAX, limit: ORDERS_PER_READ })?;
        orders.iter().for_each(|order| recount.add(order));
        let Some(last) = orders.last() else { break };
        after = last.id;
    }
    recount.compare_keys(tx)?;
    recount.compare_statuses(tx)?;
    recount.compare_queues(tx)?;
    recount.compare_sales(tx)?;
    recount.compare_holds(tx)?;
    recount.compare_payments(tx)?;
    recount.compare_allowances(tx)?;
    Ok(recount.findings)
}

impl Recount {
    fn add(&mut self, order: &OrderRow) {
        let lines = &order.cart.0;
        let total = lines
            .iter()
            .try_fold(Money::default(), |sum, line| sum.checked_add(line.price.checked_mul(line.quantity)?));
        if total != Some(order.total) || lines.iter().map(|line| line.quantity).sum::<i64>() != order.units {
            self.find(
                order.id,
                format!("has lines that do not add up to {} units and a total of {}", order.units, order.total),
            );
        }
        self.orders += 1;
        self.id_sum += order.id.serial() % CHECKSUM_MODULUS;
        *self.by_status.entry(order.status.to_string()).or_default() += 1;
        if order.status == Status::StockConfirmed && order.payment == Payment::External {
            *self.by_status.entry(HOLDS.to_owned()).or_default() += 1;
        }
        let Some(sale) = order.sale.as_ref().filter(|_| !order.status.is_undone()) else { return };
        for line in lines {
            let (held, sold) = self.by_sale_item.entry((sale.clone(), line.sku.clone())).or_default();
            *(if order.status == Status::Paid { sold } else { held }) += line.quantity;
        }
    }

    fn compare_keys(&mut self, tx: &mut Tx<'_>) -> Result<()> {
        const UNPAIRED: &str = "
            SELECT id, CAST(SUM(is_key) AS BIGINT) FROM (
                SELECT id, 0 AS is_key FROM {orders} UNION ALL SELECT order_id, 1 FROM {buyer_usage} WHERE used < 0
            ) AS both_sides
            GROUP BY id HAVING COUNT(*) <> 2 OR SUM(is_key) <> 1 LIMIT ?";
        const SUMS: &str =
            "SELECT COUNT(*), CAST(COALESCE(SUM(order_id % ?), 0) AS BIGINT) FROM {buyer_usage} WHERE used < 0";
        // Pairing them up means sorting both, so it is only done to name what the sums show to be wrong.
        if tx.query(SUMS, &[&CHECKSUM_MODULUS])?.pop() != Some((self.orders, self.id_sum)) {
            for (id, keys) in tx.query::<(OrderId, i64)>(UNPAIRED, &[&(MAX_FINDINGS as i64)])? {
                let detail = if keys == 1 {
                    "has an idempotency key, but no order"
                } else {
                    "does not have one idempotency key"
                };
                self.find(id, detail.to_owned());
            }
        }
        Ok(())
    }

    fn compare_statuses(&mut self, tx: &mut Tx<'_>) -> Result<()> {
        let mut counted = stored_counts(tx)?;
        self.by_status.keys().for_each(|status| _ = counted.entry(status.clone()).or_default());
        for (status, counted) in counted {
            let found = self.by_status.get(&status).copied().unwrap_or(0);
            if counted != found {
                self.find(status, format!("is counted for {counted} orders, but {found} have it"));
            }
        }
        Ok(())
    }

    /// Open turns hold units too, so this comes before the sales are compared.
    fn compare_queues(&mut self, tx: &mut Tx<'_>) -> Result<()> {
        const PLACES: &str = "SELECT wish, state, COUNT(*) FROM {queue_places} WHERE lot = ? GROUP BY wish, state";
        for sale in
            sales(tx, None, i64::MAX)?.into_iter().filter(|sale| sale.turn.is_some() && sale.phase != Phase::Ended)
        {
            let (wishes, mut waiting): (Rows<WishRow>, _) = (tx.find([sale.lot])?, BTreeMap::new());
            for (wish, state, places) in tx.query::<(i64, PlaceState, i64)>(PLACES, &[&sale.lot])? {
                waiting.extend((state == PlaceState::Waiting).then_some((wish, places)));
                let promised = wishes.get(&(sale.lot, wish)).filter(|_| state == PlaceState::Admitted);
                for line in promised.iter().flat_map(|wish| &wish.lines.0) {
                    self.by_sale_item.entry((sale.id.clone(), line.sku.clone())).or_default().0 +=
                        places * line.quantity;
                }
            }
            let counted = wishes.iter().map(|wish| (wish.wish, wish.waiting)).filter(|(_, count)| *count != 0);
            if sale.waiting != waiting.values().sum::<i64>() || !counted.eq(waiting) {
                self.find(sale.id, "has counts of waiting buyers that do not match its queue".to_owned());
            }
        }
        Ok(())
    }

    fn compare_holds(&mut self, tx: &mut Tx<'_>) -> Result<()> {
        const UNPAIRED: &str = "
            SELECT id FROM (
                SELECT id, pay_by FROM {orders} WHERE status <> 'PAID' AND status = 'STOCK_CONFIRMED' AND payment = 'external'
                UNION ALL SELECT order_id, pay_by FROM {holds}
            ) AS both_sides
            GROUP BY id, pay_by HAVING COUNT(*) <> 2 LIMIT ?";
        for order in tx.column::<OrderId>(UNPAIRED, &[&(MAX_FINDINGS as i64)])? {
            self.find(order, "does not match its deadline in the list of holds".to_owned());
        }
        Ok(())
    }

    /// Each payment has paid its order and stands, or is due back. Each order that the shop was paid for has its payment.
    fn compare_payments(&mut self, tx: &mut Tx<'_>) -> Result<()> {
        const UNEXPLAINED: &str = "
            SELECT p.id, p.order_id FROM {payments} p LEFT JOIN {orders} o ON o.id = p.order_id
            WHERE o.id IS NULL OR CASE
                WHEN p.outcome = 'applied' THEN
                    COALESCE(o.payment_id, '') <> p.id OR o.total <> p.amount
                    OR o.status <> CASE WHEN p.refund_due_at IS NULL THEN 'PAID' ELSE 'REFUNDED' END
                ELSE p.refund_due_at IS NULL OR p.refund_reason IS NULL OR COALESCE(o.payment_id, '') = p.id
            END LIMIT ?";
        const UNPAID: &str = "
            SELECT o.id FROM {orders} o LEFT JOIN {payments} p ON p.id = o.payment_id AND p.order_id = o.id
            WHERE o.payment = 'external' AND o.status IN ('PAID', 'REFUNDED') AND p.id IS NULL LIMIT ?";
        for (payment, order) in tx.query::<(String, OrderId)>(UNEXPLAINED, &[&(MAX_FINDINGS as i64)])? {
            self.find(order, format!("does not account for the payment {payment:?}, and no refund does"));
        }
        for order in tx.column::<OrderId>(UNPAID, &[&(MAX_FINDINGS as i64)])? {
            self.find(order, "was paid, but has no payment".to_owned());
        }
        Ok(())
    }

    fn compare_sales(&mut self, tx: &mut Tx<'_>) -> Result<()> {
        let sales = sales(tx, None, i64::MAX)?;
        for (sale, row) in sale_views(tx, &sales)?.into_iter().zip(&sales) {
            let has_ended = row.phase == Phase::Ended;
            for item in sale.items {
                if (if has_ended { item.remaining } else { item.released }) != 0 {
                    let counts = format!("{} remaining and {} released", item.remaining, item.released);
                    self.find(&sale.id, format!("is {} with {counts} of {:?}", sale.state, item.sku));
                }
                let (held, sold) = self.by_sale_item.remove(&(sale.id.clone(), item.sku.clone())).unwrap_or_default();
                if (held, sold) != (item.held, item.sold) {
                    let counted = format!("counts {} held and {} sold of {:?}", item.held, item.sold, item.sku);
                    self.find(&sale.id, format!("{counted}, but its orders and turns have {held} and {sold}"));
                }
            }
        }
        for (sale, sku) in std::mem::take(&mut self.by_sale_item).into_keys() {
            self.find(sale, format!("has orders for {sku:?}, which it does not sell"));
        }
        Ok(())
    }

    fn compare_allowances(&mut self, tx: &mut Tx<'_>) -> Result<()> {
        const MISCOUNTED: &str = "
            SELECT sale, buyer FROM (
                SELECT s.id AS sale, u.buyer, u.units, u.left_unpaid
                FROM {buyer_usage} u JOIN {sales} s ON s.lot = u.used WHERE u.used > 0
                UNION ALL SELECT sale, buyer,
                    CASE WHEN status IN ('CANCELLED', 'REFUNDED') THEN 0 ELSE -units END,
                    CASE WHEN reason <> 'by_admin' THEN -1 ELSE 0 END
                FROM {orders} WHERE COALESCE(sale, '') <> ''
            ) AS both_sides
            GROUP BY sale, buyer HAVING SUM(units) <> 0 OR SUM(left_unpaid) <> 0 LIMIT ?";
        for (sale, buyer) in tx.query::<(SaleId, String)>(MISCOUNTED, &[&(MAX_FINDINGS as i64)])? {
            self.find(buyer, format!("has an allowance in sale {sale:?} that does not match their orders"));
        }
        Ok(())
    }

    fn find(&mut self, subject: impl ToString, detail: String) {
        if self.findings.len() < MAX_FINDINGS {
            self.findings.push(Finding { book: Service::Order, subject: subject.to_string(), detail });
        }
    }
}
