//! On a shared database, tells a dead instance's stream from one whose owner is alive and cannot deliver.
//!
//! A stream that moves is alive. The owner of one that has stalled keeps a lease on it, and any instance may take over a
//! stalled stream that has none. So healthy traffic writes no lease, and a mistake only costs duplicates.

use std::collections::HashMap;
use std::time::Duration;

use sellout_contract::{StreamSpan, Time};
use sellout_db::{Result, Rows, Tx, row};

use crate::Chores;

const LEASE: Duration = Duration::from_secs(4);
/// The owner leases after one sweep without progress, so this leaves it time to.
const SWEEPS_BEFORE_TAKING: u32 = 3;

row! {
    struct Lease in "outbox_leases" {
        stream: i64;
        expires_at: Time,
    }
}

/// Remembers where each stream began at the last sweep, and for how many sweeps it has begun there.
#[derive(Default)]
pub(super) struct Watcher(HashMap<i64, (i64, u32)>);

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Claim {
    keep: Vec<i64>,
    take: Vec<i64>,
}

impl Watcher {
    pub(super) fn look(&mut self, stored: &[StreamSpan], is_carried: impl Fn(&i64) -> bool) -> Claim {
        let (before, mut claim) = (std::mem::take(&mut self.0), Claim::default());
        for &StreamSpan { stream, after, .. } in stored {
            let stalled = before.get(&stream).filter(|(then, _)| *then == after).map_or(0, |(_, sweeps)| sweeps + 1);
            self.0.insert(stream, (after, stalled));
            match is_carried(&stream) {
                true if stalled > 0 => claim.keep.push(stream),
                false if stalled >= SWEEPS_BEFORE_TAKING => claim.take.push(stream),
                _ => {}
            }
        }
        claim
    }
}

impl Claim {
    /// Returns the streams that were taken over.
    pub(super) async fn make(&self, chores: &Chores) -> Result<Vec<i64>> {
        if *self == Self::default() {
            return Ok(Vec::new());
        }
        let claim = self.clone();
        chores.run(move |tx| claim.store(tx, Time::now())).await
    }

    fn store(&self, tx: &mut Tx<'_>, now: Time) -> Result<Vec<i64>> {
        tx.execute("DELETE FROM {outbox_leases} WHERE expires_at < ?", &[&now])?;
        let mut leases: Rows<Lease> = tx.lock(self.keep.iter().chain(&self.take).copied())?;
        let taken: Vec<_> = self.take.iter().copied().filter(|stream| leases.get(stream).is_none()).collect();
        let expires_at = now.after(LEASE);
        self.keep.iter().chain(&taken).for_each(|&stream| leases.put(Lease { stream, expires_at }));
        leases.save(tx).map(|()| taken)
    }
}

/// A write that leaves nothing behind, and fails if the database is full or read-only. No stream has a negative id.
pub(crate) fn touch(tx: &mut Tx<'_>) -> Result<()> {
    let stream = fastrand::i64(..0);
    tx.insert([&Lease { stream, expires_at: Time::now() }])?;
    tx.execute("DELETE FROM {outbox_leases} WHERE stream = ?", &[&stream])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_stream_that_has_stalled_is_leased_or_taken() {
        let (own, moving, stalled, mut watcher) = (1, 2, 3, Watcher::default());
        let claims = [0, 1, 2, 3].map(|sweep| {
            let stored = [(own, 5), (moving, sweep), (stalled, 5)].map(|(stream, after)| StreamSpan {
                stream,
                after,
                through: 9,
                since: Time::EARLIEST,
            });
            let Claim { keep, take } = watcher.look(&stored, |stream| *stream == own);
            (keep, take)
        });
        assert_eq!(claims, [(vec![], vec![]), (vec![own], vec![]), (vec![own], vec![]), (vec![own], vec![stalled])]);
    }
}
