//! Leaky buckets, by key. A bucket is one number, the time at which it will be empty, and is forgotten then.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use xxhash_rust::xxh3::xxh3_64_with_seed;

const SHARDS: usize = 16;
const SMALLEST_SWEEP: usize = 256;
/// How far other processes can overfill a bucket.
const LONGEST_DEBT: Duration = Duration::from_secs(5);

#[derive(Clone, Copy, Debug)]
pub struct Rate {
    /// How long one request takes to leak out.
    pub interval: Duration,
    pub burst: u32,
}

impl Rate {
    pub(super) fn per_second(requests: u32) -> Option<Self> {
        Some(Self { interval: Duration::from_secs(1).checked_div(requests)?, burst: requests })
    }

    fn capacity(self) -> Duration {
        self.interval * self.burst
    }
}

/// Its memory follows the keys that were seen lately, however many there have been.
pub struct Limiter {
    seed: u64,
    shards: [Mutex<Shard>; SHARDS],
}

#[derive(Default)]
struct Shard {
    empty_at: HashMap<u64, Instant, foldhash::fast::FixedState>,
    sweep_at: usize,
}

impl Limiter {
    /// Keep `seed` secret, so that nobody can choose a name that shares another's bucket.
    pub fn new(seed: u64) -> Self {
        Self { seed, shards: Default::default() }
    }

    pub fn bucket(&self, key: &[u8]) -> u64 {
        xxh3_64_with_seed(key, self.seed)
    }

    /// Fails with how long to wait.
    pub fn admit(&self, bucket: u64, rate: Rate) -> Result<(), Duration> {
        self.pour(bucket, rate.interval, rate.capacity(), Instant::now())
    }

    /// Counts a request that has been admitted elsewhere, even into a bucket that is full.
    pub(super) fn charge(&self, bucket: u64, rate: Rate) {
        self.pour(bucket, rate.interval, rate.capacity() + LONGEST_DEBT, Instant::now()).ok();
    }

    /// Takes back a request that was admitted and turned out not to count.
    pub fn forgive(&self, bucket: u64, rate: Rate) {
        if let Some(empty_at) = self.shards[bucket as usize % SHARDS].lock().empty_at.get_mut(&bucket) {
            *empty_at -= rate.interval;
        }
    }

    fn pour(&self, bucket: u64, amount: Duration, capacity: Duration, now: Instant) -> Result<(), Duration> {
        let mut shard = self.shards[bucket as usize % SHARDS].lock();
        if shard.empty_at.len() >= shard.sweep_at {
            shard.empty_at.retain(|_, empty_at| *empty_at > now);
            shard.sweep_at = (shard.empty_at.len() * 2).max(SMALLEST_SWEEP);
        }
        let empty_at = shard.empty_at.entry(bucket).or_insert(now);
        let level = empty_at.saturating_duration_since(now) + amount;
        match level.saturating_sub(capacity) {
            Duration::ZERO => {
                *empty_at = now + level;
                Ok(())
            }
            overflow => Err(overflow),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MS: Duration = Duration::from_millis(1);

    #[test]
    fn a_bucket_takes_a_burst_and_then_leaks_at_its_rate() {
        let (limiter, rate, start) = (Limiter::new(1), Rate::per_second(4).unwrap(), Instant::now());
        let admit = |key: &str, millis: u32| {
            limiter.pour(limiter.bucket(key.as_bytes()), rate.interval, rate.capacity(), start + MS * millis)
        };

        assert_eq!([0, 0, 0, 0].map(|millis| admit("ann", millis)), [Ok(()); 4]);
        assert_eq!(admit("ann", 0), Err(MS * 250));
        assert_eq!(admit("bob", 0), Ok(()));
        assert_eq!(admit("ann", 249), Err(MS));
        assert_eq!(admit("ann", 250), Ok(()));
        assert_eq!(admit("ann", 250), Err(MS * 250));
        limiter.forgive(limiter.bucket(b"ann"), rate);
        assert_eq!(admit("ann", 250), Ok(()));
    }

    #[test]
    fn a_million_keys_leave_only_the_buckets_that_are_not_empty() {
        let (limiter, start, hour) = (Limiter::new(1), Instant::now(), Duration::from_hours(1));
        limiter.pour(u64::MAX, hour, hour, start).unwrap();
        for key in 0..1_000_000 {
            limiter.pour(key.into(), MS * 50, MS * 1000, start + MS * key).unwrap();
        }

        assert!(limiter.shards.iter().all(|shard| shard.lock().empty_at.len() <= SMALLEST_SWEEP));
        assert!(limiter.pour(u64::MAX, hour, hour, start + MS * 1_000_000).is_err());
    }
}
