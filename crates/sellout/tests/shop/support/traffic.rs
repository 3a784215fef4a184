use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use super::{Client, PRICE, SECRET, Shop, buyers, cart, eventually, json, sign, together};

const BUYERS: usize = 8;
const CREDIT: i64 = 1_000_000 * PRICE;

/// Buyers who keep ordering while a test causes faults, and who repeat a request with its key until it is answered.
pub(crate) struct Traffic {
    seen: Arc<Seen>,
    thread: Option<std::thread::JoinHandle<()>>,
}

#[derive(Default)]
struct Seen {
    /// With the time that the request which got it took.
    receipts: Mutex<Vec<(String, Duration)>>,
    unavailable: AtomicUsize,
    stop: AtomicBool,
}

impl Traffic {
    /// Half its orders are from a sale, and half are ordinary. It has a thread of its own, so a test may block.
    pub(crate) async fn start(shop: &Shop, gateways: Vec<String>) -> Self {
        let crowd = buyers(BUYERS);
        shop.credit(&crowd, CREDIT).await;
        shop.sale(1_000_000, json!({"per_buyer": 1_000_000})).await;
        shop.restock("drop", 1_000_000).await.ok();
        let seen = Arc::new(Seen::default());
        let shared = seen.clone();
        let thread = std::thread::spawn(move || {
            tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(async {
                let anyone = Client::new(gateways);
                let as_buyer = |buyer: &String| anyone.bearing(&sign(json!({"sub": buyer}), SECRET));
                together(crowd.iter().map(|buyer| shared.keep_ordering(as_buyer(buyer)))).await;
            });
        });
        let traffic = Self { seen, thread: Some(thread) };
        traffic.flows().await;
        traffic
    }

    pub(crate) fn receipts(&self) -> Vec<String> {
        self.seen.receipts.lock().unwrap().iter().map(|(id, _)| id.clone()).collect()
    }

    /// The 503s that the shop has given, which leaves out requests that reached no gateway.
    pub(crate) fn unavailable(&self) -> usize {
        self.seen.unavailable.load(Ordering::Relaxed)
    }

    /// Of the receipts after the first `skipped`.
    pub(crate) fn p99(&self, skipped: usize) -> Duration {
        let mut times: Vec<_> = self.seen.receipts.lock().unwrap()[skipped..].iter().map(|(_, took)| *took).collect();
        times.sort_unstable();
        times[times.len() * 99 / 100]
    }

    /// Waits for 40 more receipts.
    pub(crate) async fn flows(&self) {
        self.brings(40).await;
    }

    pub(crate) async fn brings(&self, more: usize) {
        let receipts = || self.seen.receipts.lock().unwrap().len();
        let before = receipts();
        eventually("orders to be accepted", async || (receipts() >= before + more).then_some(())).await;
    }

    /// Checks that each request made exactly one order, with one charge and one award. Gives the number of 503s.
    pub(crate) async fn finish(&mut self, shop: &Shop) -> usize {
        self.seen.stop.store(true, Ordering::Relaxed);
        let thread = self.thread.take().unwrap();
        eventually("the last answers", async || thread.is_finished().then_some(())).await;
        thread.join().unwrap();
        shop.settle().await;
        let (receipts, mut stored) = (self.receipts(), 0);
        shop.assert_paid(&receipts).await;
        for buyer in buyers(BUYERS) {
            let orders = shop.admin.list(&format!("/api/orders?buyer={buyer}&limit=1000")).await.len() as i64;
            assert_eq!(shop.wallet(&buyer).await, (CREDIT - orders * PRICE, orders * 19), "{buyer}");
            stored += orders;
        }
        assert_eq!(stored, receipts.len() as i64, "a request made two orders");
        self.unavailable()
    }
}

impl Drop for Traffic {
    fn drop(&mut self) {
        self.seen.stop.store(true, Ordering::Relaxed);
    }
}

impl Seen {
    async fn keep_ordering(&self, buyer: Client) {
        let paths = ["/api/orders", "/api/sales/drop/orders"].iter().cycle().enumerate();
        for (number, path) in paths.take_while(|_| !self.stop.load(Ordering::Relaxed)) {
            let receipt = eventually("an answer", async || {
                let began = Instant::now();
                let answer = buyer.keyed(&number.to_string()).post(path, cart(&[("drop", 1)])).await;
                let is_the_shops = answer.headers.contains_key("trace-id");
                self.unavailable.fetch_add((answer.status == 503 && is_the_shops).into(), Ordering::Relaxed);
                // An answer can be cut off after its head.
                let must_repeat = [429, 503].contains(&answer.status) || (answer.status < 300 && answer.body == "");
                (!must_repeat).then(|| (answer.id(), began.elapsed()))
            });
            let receipt = receipt.await;
            self.receipts.lock().unwrap().push(receipt);
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
    }
}
