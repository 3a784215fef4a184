use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use super::{Client, PRICE, SECRET, Shop, buyers, cart, eventually, json, sign, together};

/// Buyers who keep ordering while a test causes faults, and who repeat a request with its key until it is answered.
pub(crate) struct Traffic {
    seen: Arc<Seen>,
    thread: std::thread::JoinHandle<()>,
}

#[derive(Default)]
struct Seen {
    receipts: Mutex<Vec<String>>,
    unavailable: AtomicUsize,
    stop: AtomicBool,
}

impl Traffic {
    /// Half its orders are from a sale, and half are ordinary. It has a thread of its own, so a test may block.
    pub(crate) async fn start(shop: &Shop, gateways: Vec<String>) -> Self {
        let crowd = buyers(8);
        shop.credit(&crowd, 1_000_000 * PRICE).await;
        shop.sale(1_000_000, json!({"per_buyer": 1_000_000})).await;
        shop.restock("drop", 1_000_000).await.ok();
        let seen = Arc::new(Seen::default());
        let shared = seen.clone();
        let thread = std::thread::spawn(move || {
            tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(async {
                let anyone = Client::new(gateways);
                together(
                    crowd
                        .iter()
                        .map(|buyer| shared.keep_ordering(anyone.bearing(&sign(json!({"sub": buyer}), SECRET)))),
                )
                .await;
            });
        });
        let traffic = Self { seen, thread };
        traffic.flows().await;
        traffic
    }

    /// Waits for 40 more receipts.
    pub(crate) async fn flows(&self) {
        let receipts = || self.seen.receipts.lock().unwrap().len();
        let before = receipts();
        eventually("orders to be accepted", async || (receipts() >= before + 40).then_some(())).await;
    }

    /// Checks that each request made exactly one order, and that all are paid. Gives the number of 503s on the way.
    pub(crate) async fn finish(self, shop: &Shop) -> usize {
        self.seen.stop.store(true, Ordering::Relaxed);
        eventually("the last answers", async || self.thread.is_finished().then_some(())).await;
        self.thread.join().unwrap();
        let receipts = std::mem::take(&mut *self.seen.receipts.lock().unwrap());
        assert_eq!(shop.settle().await, json!({"PAID": receipts.len()}));
        shop.assert_paid(&receipts).await;
        assert_eq!(shop.admin.get("/api/admin/stats").await.ok()["points_issued"], 19 * receipts.len());
        self.seen.unavailable.load(Ordering::Relaxed)
    }
}

impl Seen {
    async fn keep_ordering(&self, buyer: Client) {
        // Bounded, in case the test fails before it says stop.
        for (number, path) in ["/api/orders", "/api/sales/drop/orders"].iter().cycle().enumerate().take(5000) {
            if self.stop.load(Ordering::Relaxed) {
                return;
            }
            let receipt = eventually("an answer", async || {
                let answer = buyer.keyed(&number.to_string()).post(path, cart(&[("drop", 1)])).await;
                if answer.status == 503 || !answer.body.is_object() {
                    self.unavailable.fetch_add(1, Ordering::Relaxed);
                    return None;
                }
                Some(answer.id())
            });
            let receipt = receipt.await;
            self.receipts.lock().unwrap().push(receipt);
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
    }
}
