use std::time::Duration;

use sellout_contract::{Event, EventType, Refusal};
use sellout_db::Tx;

use crate::{Batch, Rule};

/// The part of a service that changes its data.
pub trait Machine: Send + Sync + 'static {
    type Command: Send + 'static;
    type Answer: Send + 'static;

    /// The types of event that [`Self::hear`] wants to see.
    const HEARS: &'static [EventType];

    /// How long events may gather during a burst, so that this machine writes fewer and larger batches.
    const PATIENCE: Duration;

    /// Whether orders wait for this machine. If not, its long batches give way to those that they do wait for.
    const IS_AWAITED: bool = true;

    /// What an event asks of this service, if anything.
    fn hear(&self, event: &Event) -> Option<Self::Command>;

    /// The command that replays a dead letter which this service parked by itself, and which is not an event's data.
    fn take_back(&self, _parked: &str) -> Option<Self::Command> {
        None
    }

    /// Roughly how many rows a command touches, which bounds queues and batches.
    fn weight(command: &Self::Command) -> usize;

    /// Locks and loads what the commands need, decides them in turn, and writes the result. Gives one outcome for
    /// each command.
    ///
    /// It may run several times for the same commands, so it keeps nothing outside `tx` and `batch`.
    fn apply(
        &self,
        tx: &mut Tx<'_>,
        commands: &[&Self::Command],
        batch: &mut Batch<'_>,
    ) -> sellout_db::Result<Vec<Result<Self::Answer, Refusal>>>;

    /// Limits how many events a second it handles. The rest wait.
    fn pace(&self) -> Option<&Rule> {
        None
    }

    /// Told of a batch's events once they are on disk.
    fn committed(&self, _events: &[Event]) {}
}
