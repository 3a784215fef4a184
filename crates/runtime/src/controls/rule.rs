use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::Duration;

use parking_lot::Mutex;

use super::{Limiter, Live, Rate, RuleReport};

/// More than a gateway can admit between two exchanges with the others.
const MOST_UNSHARED: usize = 100_000;
/// A rule that is lifted frees those who wait within this time.
const LONGEST_NAP: Duration = Duration::from_millis(200);

/// So many a second for each key, with a burst of as many. 0 is off.
pub struct Rule {
    pub name: &'static str,
    per_second: Live<u32>,
    limiter: Limiter,
    hits: AtomicU64,
    is_shared: AtomicBool,
    /// The buckets that have taken a request since the other processes were last told.
    unshared: Mutex<Vec<u64>>,
}

impl Rule {
    /// Processes that are to share their counts need the same `seed`.
    pub fn new(name: &'static str, per_second: Live<u32>, seed: u64) -> Self {
        let (limiter, hits) = (Limiter::new(seed), AtomicU64::new(0));
        Self { name, per_second, limiter, hits, is_shared: AtomicBool::new(false), unshared: Mutex::default() }
    }

    /// Fails with how long to wait.
    pub fn admit(&self, key: &[u8]) -> Result<(), Duration> {
        let Some(rate) = self.rate() else { return Ok(()) };
        let bucket = self.limiter.bucket(key);
        self.limiter.admit(bucket, rate).inspect_err(|_| _ = self.hits.fetch_add(1, Ordering::Relaxed))?;
        if self.is_shared.load(Ordering::Relaxed) {
            let mut unshared = self.unshared.lock();
            if unshared.len() < MOST_UNSHARED {
                unshared.push(bucket);
            }
        }
        Ok(())
    }

    /// Waits until at least one of `wanted` may go, and says how many may.
    pub async fn wait_for_some(&self, wanted: usize) -> usize {
        let (bucket, mut has_waited) = (self.limiter.bucket(&[]), false);
        while let Some(rate) = self.rate() {
            let Err(wait) = self.limiter.admit(bucket, rate) else {
                let granted = 1 + (1..wanted).take_while(|_| self.limiter.admit(bucket, rate).is_ok()).count();
                self.hits.fetch_add(if has_waited { granted as u64 } else { 0 }, Ordering::Relaxed);
                return granted;
            };
            has_waited = true;
            tokio::time::sleep(wait.min(LONGEST_NAP)).await;
        }
        wanted
    }

    /// The buckets that have taken a request since the last call. The first call starts the list.
    pub fn take_unshared(&self) -> Vec<u64> {
        self.is_shared.store(true, Ordering::Relaxed);
        std::mem::take(&mut self.unshared.lock())
    }

    /// Counts requests that another process has admitted.
    pub fn absorb(&self, buckets: impl IntoIterator<Item = u64>) {
        if let Some(rate) = self.rate() {
            buckets.into_iter().for_each(|bucket| self.limiter.charge(bucket, rate));
        }
    }

    pub(super) fn report(&self) -> RuleReport {
        RuleReport { per_second: **self.per_second.load(), hits: self.hits.load(Ordering::Relaxed) }
    }

    fn rate(&self) -> Option<Rate> {
        Rate::per_second(**self.per_second.load())
    }
}
