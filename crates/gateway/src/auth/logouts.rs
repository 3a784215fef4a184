//! This gateway's copy of the logouts that the account service stores.

use std::collections::HashMap;
use std::time::Duration;

use parking_lot::{Mutex, RwLock};
use sellout_contract::{Refusal, Revocation, RevocationRange, Time};
use sellout_runtime::Peer;
use xxhash_rust::xxh3::xxh3_64;

const FETCH_EVERY: Duration = Duration::from_secs(1);
/// A logout may commit this long after the time that it bears, so that much is fetched again.
const OVERLAP: Duration = Duration::from_secs(30);
const PAGE_ROWS: i64 = 10_000;

pub(super) struct Logouts {
    account: Peer,
    /// When each of the tokens expires anyway.
    revoked: RwLock<HashMap<i64, Time, foldhash::fast::FixedState>>,
    fetched_through: Mutex<Time>,
}

impl Logouts {
    pub(super) fn new(account: Peer) -> Self {
        Self { account, revoked: RwLock::default(), fetched_through: Mutex::new(Time::EARLIEST) }
    }

    pub(super) fn contains(&self, token: &[u8]) -> bool {
        let revoked = self.revoked.read();
        !revoked.is_empty() && revoked.contains_key(&hash(token))
    }

    pub(super) async fn add(&self, token: &[u8], expires_at: Time) -> Result<(), Refusal> {
        let revocation = Revocation { token: hash(token), expires_at, revoked_at: Time::now() };
        self.account.post::<()>("/internal/revoke", &revocation).await?;
        self.revoked.write().insert(revocation.token, expires_at);
        Ok(())
    }

    pub(super) async fn keep_current(&self) {
        for round in 0..=u64::MAX {
            tokio::time::sleep(FETCH_EVERY).await;
            self.fetch().await.inspect_err(|refusal| tracing::debug!(%refusal, "logouts could not be fetched")).ok();
            if round % 60 == 0 {
                let now = Time::now();
                self.revoked.write().retain(|_, expires_at| *expires_at >= now);
            }
        }
    }

    pub(super) async fn fetch(&self) -> Result<(), Refusal> {
        let began = Time::now();
        let mut range = RevocationRange { revoked_at: *self.fetched_through.lock(), token: i64::MIN, limit: PAGE_ROWS };
        loop {
            let page: Vec<Revocation> = self.account.post("/internal/revocations", &range).await?;
            self.revoked.write().extend(page.iter().map(|revocation| (revocation.token, revocation.expires_at)));
            let Some(last) = page.last().filter(|_| page.len() as i64 == PAGE_ROWS) else { break };
            (range.revoked_at, range.token) = (last.revoked_at, last.token);
        }
        *self.fetched_through.lock() = began.checked_sub(OVERLAP).unwrap_or(Time::EARLIEST);
        Ok(())
    }
}

/// Leaves the signature out, because some kinds can be rewritten and stay valid.
fn hash(token: &[u8]) -> i64 {
    xxh3_64(&token[..token.iter().rposition(|&byte| byte == b'.').unwrap_or(0)]).cast_signed()
}
