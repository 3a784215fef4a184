//! Where a gate comes from: Redis if another gateway has put it there, and else the order service.
//!
//! Each copy says until when it holds, so one that Redis keeps too long, or brings back in a failover, misleads nobody.

use std::collections::HashSet;

use sellout_contract::{BuyerId, GateLease, Refusal, SaleId, Time};
use sellout_redis::{Redis, cmd};
use sellout_runtime::Peer;
use xxhash_rust::xxh3::xxh3_64_with_seed;

const LEASE_KEPT_SECONDS: u64 = 2;
const BUYERS_KEPT_SECONDS: u64 = 60;

/// By their hashes. A loser who shares a winner's hash merely goes on to the order service.
pub(super) type Buyers = HashSet<u64, foldhash::fast::FixedState>;

pub(super) struct Source {
    pub(super) order: Peer,
    pub(super) redis: Option<Redis>,
    pub(super) seed: u64,
}

impl Source {
    pub(super) fn hash(&self, buyer: &BuyerId) -> u64 {
        xxh3_64_with_seed(buyer.as_str().as_bytes(), self.seed)
    }

    /// `None` if the sale may have something to sell.
    pub(super) async fn lease(&self, sale: &SaleId, least_millis_left: i64) -> Result<Option<GateLease>, Refusal> {
        let shared = self.get(sale, "gate").await.and_then(|json| serde_json::from_slice::<GateLease>(&json).ok());
        let is_fresh = |lease: &GateLease| {
            lease.sale.id == *sale && lease.until.millis() - Time::now().millis() >= least_millis_left
        };
        if let Some(lease) = shared.filter(is_fresh) {
            return Ok(Some(lease));
        }
        let lease: Option<GateLease> = self.order.post("/internal/gate", sale).await?;
        if let Some(json) = lease.as_ref().and_then(|lease| serde_json::to_vec(lease).ok()) {
            self.set(sale, "gate", &json, LEASE_KEPT_SECONDS).await;
        }
        Ok(lease)
    }

    /// They are read after the lease was granted, so nobody who ordered before it is missing.
    pub(super) async fn buyers(&self, lease: &GateLease) -> Result<Buyers, Refusal> {
        let (sale, name) = (&lease.sale.id, format!("buyers:{}", lease.buyers_version));
        if let Some(packed) = self.get(sale, &name).await {
            return Ok(packed.as_chunks().0.iter().copied().map(u64::from_le_bytes).collect());
        }
        let buyers: Vec<BuyerId> = self.order.post("/internal/sale-buyers", sale).await?;
        let buyers: Buyers = buyers.iter().map(|buyer| self.hash(buyer)).collect();
        let packed: Vec<_> = buyers.iter().flat_map(|hash| hash.to_le_bytes()).collect();
        self.set(sale, &name, &packed, BUYERS_KEPT_SECONDS).await;
        Ok(buyers)
    }

    async fn get(&self, sale: &SaleId, name: &str) -> Option<Vec<u8>> {
        let redis = self.redis.as_ref()?;
        redis.run(cmd("GET").arg(self.key(redis, sale, name))).await?
    }

    async fn set(&self, sale: &SaleId, name: &str, value: &[u8], seconds: u64) {
        if let Some(redis) = &self.redis {
            redis.run::<()>(cmd("SET").arg(self.key(redis, sale, name)).arg(value).arg("EX").arg(seconds)).await;
        }
    }

    /// Each sale has a tag of its own, which spreads sales over a cluster.
    fn key(&self, redis: &Redis, sale: &SaleId, name: &str) -> String {
        redis.key(xxh3_64_with_seed(sale.as_str().as_bytes(), self.seed), name)
    }
}
