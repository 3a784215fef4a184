//! Stops calling a service that keeps failing or is slow, so that callers get their answer at once.

use std::collections::VecDeque;
use std::num::NonZeroUsize;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::{BreakerState, Live};

const UNTRIED_AFTER: Duration = Duration::from_secs(20);

#[derive(Clone, Copy, Debug)]
pub struct BreakerSettings {
    /// How many of the latest calls are looked at. It opens only once it has seen half as many.
    pub window: NonZeroUsize,
    /// The share of failed calls that opens it.
    pub error_share: f64,
    /// The share of slow calls that opens it.
    pub slow_share: f64,
    pub slow_call: Duration,
    /// While it is open, one call is let through this often. If that goes well, it closes.
    pub probe_every: Duration,
}

pub struct Breaker {
    pub name: &'static str,
    settings: Live<BreakerSettings>,
    state: Mutex<State>,
}

enum State {
    Closed(VecDeque<Outcome>),
    Open { probe_at: Instant },
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct Outcome {
    failed: bool,
    slow: bool,
}

const GOOD: Outcome = Outcome { failed: false, slow: false };

/// Leave to make one call. A probe that is dropped without an outcome is simply followed by the next.
pub struct Permit<'a> {
    breaker: &'a Breaker,
    is_probe: bool,
}

impl Breaker {
    pub fn new(name: &'static str, settings: Live<BreakerSettings>) -> Self {
        Self { name, settings, state: Mutex::new(State::Closed(VecDeque::new())) }
    }

    /// `None` while it is open.
    pub fn permit(&self) -> Option<Permit<'_>> {
        self.permit_at(Instant::now())
    }

    pub(super) fn state(&self) -> BreakerState {
        match *self.state.lock() {
            State::Closed(_) => BreakerState::Closed,
            State::Open { probe_at } if probe_at.elapsed() < UNTRIED_AFTER => BreakerState::Open,
            State::Open { .. } => BreakerState::Untried,
        }
    }

    fn permit_at(&self, now: Instant) -> Option<Permit<'_>> {
        let is_probe = match &mut *self.state.lock() {
            State::Closed(_) => false,
            State::Open { probe_at } if now < *probe_at => return None,
            State::Open { probe_at } => {
                *probe_at = now + self.settings.load().probe_every;
                true
            }
        };
        Some(Permit { breaker: self, is_probe })
    }
}

impl BreakerSettings {
    fn is_too_bad(&self, calls: &VecDeque<Outcome>) -> bool {
        let share = |is_bad: fn(&&Outcome) -> bool| calls.iter().filter(is_bad).count() as f64 / calls.len() as f64;
        calls.len() >= self.window.get().div_ceil(2)
            && (share(|call| call.failed) >= self.error_share || share(|call| call.slow) >= self.slow_share)
    }
}

impl Permit<'_> {
    pub fn finish(self, failed: bool, took: Duration) {
        self.finish_at(failed, took, Instant::now());
    }

    fn finish_at(self, failed: bool, took: Duration, now: Instant) {
        let Breaker { name, settings, state } = self.breaker;
        let settings = settings.load();
        let outcome = Outcome { failed, slow: took >= settings.slow_call };
        let mut state = state.lock();
        match &mut *state {
            State::Closed(calls) => {
                calls.push_front(outcome);
                calls.truncate(settings.window.get());
                if outcome != GOOD && settings.is_too_bad(calls) {
                    *state = State::Open { probe_at: now + settings.probe_every };
                    tracing::warn!("the {name} breaker has opened");
                }
            }
            // A call that began before it opened says nothing about now.
            State::Open { .. } if self.is_probe && outcome == GOOD => {
                *state = State::Closed(VecDeque::new());
                tracing::info!("the {name} breaker has closed");
            }
            State::Open { .. } => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SECOND: Duration = Duration::from_secs(1);

    /// Plays calls, one a letter: `g`ood, `f`ailed or `s`low, with `.` for the wait until a probe. Marks those refused `-`.
    fn play(script: &str) -> String {
        let window = NonZeroUsize::new(6).unwrap();
        let settings =
            BreakerSettings { window, error_share: 0.5, slow_share: 0.8, slow_call: SECOND, probe_every: SECOND * 5 };
        let (breaker, mut now) = (Breaker::new("test", crate::live(settings)), Instant::now());
        let call = |letter| {
            if letter == '.' {
                now += settings.probe_every;
                return letter;
            }
            let Some(permit) = breaker.permit_at(now) else { return '-' };
            permit.finish_at(letter == 'f', SECOND * u32::from(letter == 's'), now);
            letter
        };
        script.chars().map(call).collect()
    }

    #[test]
    fn it_opens_on_either_share_and_closes_after_a_good_probe() {
        for (script, expected) in [
            ("ffggggg", "ffggggg"),
            ("fffg", "fff-"),
            ("ggggggffgfg", "ggggggffgf-"),
            ("ggggggssssgg", "ggggggssssgg"),
            ("ggggggsssssg", "ggggggsssss-"),
            ("fffg.fg.sg.ggffg", "fff-.f-.s-.ggff-"),
            ("fff.gffg", "fff.gffg"),
        ] {
            assert_eq!(play(script), expected);
        }
    }
}
