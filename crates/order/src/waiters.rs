//! Wakes the requests that wait for an order to settle.

use std::collections::HashMap;

use parking_lot::Mutex;
use sellout_contract::OrderId;
use tokio::sync::watch;

#[derive(Default)]
pub(crate) struct Waiters(Mutex<HashMap<OrderId, watch::Sender<()>>>);

pub(crate) struct Watch<'a> {
    waiters: &'a Waiters,
    order: OrderId,
    settled: watch::Receiver<()>,
}

impl Waiters {
    /// Call it before reading the order, or a commit in between would be missed.
    pub(crate) fn watch(&self, order: OrderId) -> Watch<'_> {
        let settled = self.0.lock().entry(order).or_default().subscribe();
        Watch { waiters: self, order, settled }
    }

    pub(crate) fn wake(&self, settled: impl Iterator<Item = OrderId>) {
        let watched = self.0.lock();
        if !watched.is_empty() {
            settled.filter_map(|order| watched.get(&order)).for_each(|waiters| waiters.send_replace(()));
        }
    }
}

impl Watch<'_> {
    pub(crate) async fn settled(&mut self) {
        self.settled.changed().await.ok();
    }
}

impl Drop for Watch<'_> {
    fn drop(&mut self) {
        let mut watched = self.waiters.0.lock();
        // Let go under the lock, so that of two who leave together one sees that nobody is left.
        self.settled = watch::channel(()).1;
        if watched.get(&self.order).is_some_and(watch::Sender::is_closed) {
            watched.remove(&self.order);
        }
    }
}
