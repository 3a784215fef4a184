//! During a burst, events gather between deliveries, so that their receiver writes fewer and larger batches.

use std::time::Duration;

use tokio::time::{Instant, sleep_until};

/// A delivery of this many events means a burst. A lone event never waits.
const BURST_EVENTS: usize = 16;
/// After so long without an event, the burst is over.
const LULL: Duration = Duration::from_millis(25);

/// Until when the next delivery may be put off.
#[derive(Clone, Copy, Default)]
pub struct Gathering(Option<Instant>);

impl Gathering {
    pub fn after_delivery(events: usize, patience: Duration) -> Self {
        Self((events >= BURST_EVENTS).then(|| Instant::now() + patience))
    }

    /// `is_filling` says whether more events have come since it was last asked, with room for still more.
    pub async fn wait(self, mut is_filling: impl FnMut() -> bool) {
        while let Some(until) = self.0.filter(|until| Instant::now() < *until) {
            sleep_until(until.min(Instant::now() + LULL)).await;
            if !is_filling() {
                break;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn events_gather_only_while_a_burst_lasts_and_no_longer_than_their_receiver_is_patient() {
        let patience = 4 * LULL;
        for (delivered, mut arrivals, expected) in [(1, 9, 0), (99, 0, 1), (99, 1, 2), (99, 9, 4)] {
            let began = Instant::now();
            let is_filling = || {
                arrivals -= 1;
                arrivals >= 0
            };
            Gathering::after_delivery(delivered, patience).wait(is_filling).await;
            assert_eq!(began.elapsed(), expected * LULL);
        }
    }
}
