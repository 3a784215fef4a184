//! Tells a ledger that is behind from one that has missed something.

use std::time::Duration;

use futures_util::future::try_join_all;
use sellout_contract::{Backlog, Holding, Refusal, ServiceStats};
use sellout_runtime::Peers;
use tokio::time::{Instant, sleep};

const WAIT_FOR_DELIVERY: Duration = Duration::from_secs(2);
const LOOK_EVERY: Duration = Duration::from_millis(20);
/// A broker does not say what its consumers have in hand, so they are given this long to finish it.
const TIME_IN_HAND: Duration = Duration::from_secs(2);

/// Whether every event that is in flight now arrives in good time. Newer events do not matter.
pub(crate) async fn all_delivered(peers: &Peers) -> Result<bool, Refusal> {
    let (deadline, waiting) = (Instant::now() + WAIT_FOR_DELIVERY, backlogs(peers).await?);
    while !backlogs(peers).await?.iter().zip(&waiting).all(|(now, then)| now.has_passed(then)) {
        if !may_look_again(deadline).await {
            return Ok(false);
        }
    }
    // Those events are with the bus now. A queue that is seen empty from here on has passed them on.
    let mut through_a_broker = false;
    for service in Peers::SERVICES {
        loop {
            match peers[service].get("/internal/holding").await? {
                Holding::Maybe if may_look_again(deadline).await => continue,
                Holding::Maybe => return Ok(false),
                Holding::NoneSeen => through_a_broker = true,
                Holding::Never => {}
            }
            break;
        }
    }
    if through_a_broker {
        sleep(TIME_IN_HAND).await;
    }
    Ok(true)
}

async fn may_look_again(deadline: Instant) -> bool {
    sleep(LOOK_EVERY).await;
    Instant::now() < deadline
}

async fn backlogs(peers: &Peers) -> Result<Vec<Backlog>, Refusal> {
    let stats = Peers::SERVICES.map(|service| peers[service].get::<ServiceStats>("/internal/stats"));
    Ok(try_join_all(stats).await?.into_iter().map(|stats| stats.backlog).collect())
}
