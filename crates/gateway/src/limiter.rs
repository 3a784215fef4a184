//! Leaky buckets, by key. A bucket is one number, the time at which it will be empty, and is forgotten then.

use std::collections::HashMap;
use std::hash::{BuildHasher, Hash, RandomState};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use sellout_contract::{Code, Refusal};

const SHARDS: usize = 16;
const SMALLEST_SWEEP: usize = 256;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Rate {
    /// How long one request takes to leak out. Zero is no limit.
    pub(crate) interval: Duration,
    pub(crate) burst: u32,
}

impl Rate {
    pub(crate) fn per_second(requests: u32) -> Self {
        Self { interval: Duration::from_secs(1).checked_div(requests).unwrap_or_default(), burst: requests }
    }
}

/// Its memory follows the keys that were seen lately, however many there have been.
#[derive(Default)]
pub(crate) struct Limiter {
    /// Keyed at random, so that nobody can choose a name that shares another's bucket.
    hasher: RandomState,
    shards: [Mutex<Shard>; SHARDS],
}

#[derive(Default)]
struct Shard {
    empty_at: HashMap<u64, Instant, foldhash::fast::FixedState>,
    sweep_at: usize,
}

impl Limiter {
    pub(crate) fn admit(&self, key: &impl Hash, rate: Rate, whose: &str) -> Result<(), Refusal> {
        if rate.interval.is_zero() {
            return Ok(());
        }
        self.admit_at(key, rate, Instant::now()).map_err(|wait| Refusal {
            retry_after: Some(wait.as_secs() + 1),
            ..Code::RateLimited.because(format!("too many requests {whose}"))
        })
    }

    /// Takes back a request that was admitted and turned out not to count.
    pub(crate) fn forgive(&self, key: &impl Hash, rate: Rate) {
        let (key, shard) = self.shard(key);
        if let Some(empty_at) = shard.lock().empty_at.get_mut(&key) {
            *empty_at -= rate.interval;
        }
    }

    /// Fails with how long to wait.
    fn admit_at(&self, key: &impl Hash, rate: Rate, now: Instant) -> Result<(), Duration> {
        let (key, shard) = self.shard(key);
        let mut shard = shard.lock();
        if shard.empty_at.len() >= shard.sweep_at {
            shard.empty_at.retain(|_, empty_at| *empty_at > now);
            shard.sweep_at = (shard.empty_at.len() * 2).max(SMALLEST_SWEEP);
        }
        let empty_at = shard.empty_at.entry(key).or_insert(now);
        let level = empty_at.saturating_duration_since(now) + rate.interval;
        match level.saturating_sub(rate.interval * rate.burst) {
            Duration::ZERO => {
                *empty_at = now + level;
                Ok(())
            }
            overflow => Err(overflow),
        }
    }

    fn shard(&self, key: &impl Hash) -> (u64, &Mutex<Shard>) {
        let key = self.hasher.hash_one(key);
        (key, &self.shards[key as usize % SHARDS])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MS: Duration = Duration::from_millis(1);

    #[test]
    fn a_bucket_takes_a_burst_and_then_leaks_at_its_rate() {
        let (limiter, rate, start) = (Limiter::default(), Rate::per_second(4), Instant::now());
        let admit = |key: &str, millis: u32| limiter.admit_at(&key, rate, start + MS * millis);

        assert_eq!([0, 0, 0, 0].map(|millis| admit("ann", millis)), [Ok(()); 4]);
        assert_eq!(admit("ann", 0), Err(MS * 250));
        assert_eq!(admit("bob", 0), Ok(()));
        assert_eq!(admit("ann", 249), Err(MS));
        assert_eq!(admit("ann", 250), Ok(()));
        assert_eq!(admit("ann", 250), Err(MS * 250));
        limiter.forgive(&"ann", rate);
        assert_eq!(admit("ann", 250), Ok(()));
    }

    #[test]
    fn empty_buckets_are_forgotten_and_full_ones_are_not() {
        let (limiter, start) = (Limiter::default(), Instant::now());
        let hourly = Rate { interval: Duration::from_secs(3600), burst: 1 };
        limiter.admit_at(&"ann", hourly, start).unwrap();
        for key in 0..200_000 {
            limiter.admit_at(&key, Rate::per_second(20), start + MS * key).unwrap();
        }

        assert!(limiter.shards.iter().all(|shard| shard.lock().empty_at.len() <= SMALLEST_SWEEP));
        assert!(limiter.admit_at(&"ann", hourly, start + MS * 200_000).is_err());
    }
}
