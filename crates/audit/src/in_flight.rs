//! Tells a ledger that is behind from one that has missed something.

use std::time::Duration;

use futures_util::future::try_join_all;
use sellout_contract::{Backlog, Holding, Refusal, ServiceStats};
use sellout_runtime::Peers;
use tokio::time::{Instant, sleep};

const WAIT_FOR_DELIVERY: Duration = Duration::from_secs(2);
const LOOK_EVERY: Duration = Duration::from_millis(20);
/// A message may be between the broker and its consumer.
const TIME_ON_THE_WAY: Duration = Duration::from_secs(1);
/// A broker does not say what its consumers have in hand. One that is frozen or cannot write has let go by this time.
const TIME_IN_HAND: Duration = Duration::from_secs(20);

/// Waits for every event that is in flight now, whatever newer ones do. `None` if they do not arrive in good time.
///
/// Otherwise it gives how much longer one of them could be somewhere that cannot be seen.
pub(crate) async fn wait_for_delivery(peers: &Peers) -> Result<Option<Duration>, Refusal> {
    let (deadline, waiting) = (Instant::now() + WAIT_FOR_DELIVERY, backlogs(peers).await?);
    while !backlogs(peers).await?.iter().zip(&waiting).all(|(now, then)| now.has_passed(then)) {
        if !may_look_again(deadline).await {
            return Ok(None);
        }
    }
    // Those events are with the bus now. A queue that is seen empty from here on has passed them on.
    let mut unseen_for = Duration::ZERO;
    for service in Peers::SERVICES {
        unseen_for = unseen_for.max(loop {
            match peers[service].get("/internal/holding").await? {
                Holding::Maybe if may_look_again(deadline).await => {}
                Holding::Maybe => return Ok(None),
                Holding::Elsewhere => break TIME_IN_HAND,
                Holding::NoneSeen => break TIME_ON_THE_WAY,
                Holding::Never => break Duration::ZERO,
            }
        });
    }
    Ok(Some(unseen_for))
}

async fn may_look_again(deadline: Instant) -> bool {
    sleep(LOOK_EVERY).await;
    Instant::now() < deadline
}

async fn backlogs(peers: &Peers) -> Result<Vec<Backlog>, Refusal> {
    let stats = Peers::SERVICES.map(|service| peers[service].get::<ServiceStats>("/internal/stats"));
    Ok(try_join_all(stats).await?.into_iter().map(|stats| stats.backlog).collect())
}
