use std::collections::BTreeMap;

use sellout_contract::{Event, Serials, Time, TraceId, TraceParent};

/// All that rules have besides their rows: the time, new ids, and what they want stored along with those rows.
pub struct Batch<'a> {
    pub now: Time,
    pub serials: &'a mut Serials,
    /// Changes to the service's running counts.
    pub counts: BTreeMap<&'static str, i64>,
    events: Vec<Event>,
    /// For each event.
    origins: Vec<Origin>,
    duplicates: Vec<(String, TraceId)>,
    /// For each command, the span that asked for it.
    causes: &'a [TraceParent],
    /// That of the command which is being decided.
    cause: Option<TraceParent>,
    clock: Option<fn() -> Time>,
}

struct Origin {
    cause: TraceParent,
    is_repeat: bool,
}

impl<'a> Batch<'a> {
    /// One in which time stands still.
    pub fn new(now: Time, serials: &'a mut Serials) -> Self {
        let (events, origins, duplicates) = (Vec::new(), Vec::new(), Vec::new());
        Self {
            now,
            serials,
            counts: BTreeMap::new(),
            events,
            origins,
            duplicates,
            causes: &[],
            cause: None,
            clock: None,
        }
    }

    pub(crate) fn live(serials: &'a mut Serials, causes: &'a [TraceParent]) -> Self {
        Self { causes, clock: Some(Time::now), ..Self::new(Time::now(), serials) }
    }

    /// Call it after taking locks: a wait for one must not let an order in after a sale's end.
    pub fn read_clock(&mut self) {
        self.now = self.clock.map_or(self.now, |clock| clock());
    }

    /// Decides all the batch's commands in turn, so that each one's events stay in its own trace.
    pub fn decide_each<C, T>(&mut self, commands: &[&C], mut decide: impl FnMut(&C, &mut Self) -> T) -> Vec<T> {
        let in_its_trace = |(index, command): (usize, &&C)| {
            self.cause = self.causes.get(index).copied();
            decide(command, self)
        };
        let outcomes = commands.iter().enumerate().map(in_its_trace).collect();
        self.cause = None;
        outcomes
    }

    pub fn publish(&mut self, event: Event) {
        self.push(event, false);
    }

    /// For what has been published before, and must not be counted again.
    pub fn republish(&mut self, event: Event) {
        self.push(event, true);
    }

    /// Something was heard about this order or lot that had been heard before.
    pub fn note_duplicate(&mut self, id: String) {
        self.duplicates.push((id, self.cause.unwrap_or_default().trace));
    }

    pub fn count(&mut self, name: &'static str, change: i64) {
        let count = self.counts.entry(name).or_default();
        *count = count.saturating_add(change);
    }

    /// The trace of the command that is being decided, if its spans are recorded.
    pub fn sampled_trace(&self) -> Option<TraceId> {
        self.cause.filter(|cause| cause.sampled).map(|cause| cause.trace)
    }

    pub fn events(&self) -> &[Event] {
        &self.events
    }

    pub fn duplicates(&self) -> &[(String, TraceId)] {
        &self.duplicates
    }

    pub(crate) fn news(&self) -> impl Iterator<Item = &Event> {
        self.events.iter().zip(&self.origins).filter(|(_, origin)| !origin.is_repeat).map(|(event, _)| event)
    }

    /// With the span that caused each.
    pub(crate) fn sampled(&self) -> impl Iterator<Item = (&Event, TraceParent)> {
        self.events.iter().zip(self.origins.iter().map(|origin| origin.cause)).filter(|(_, cause)| cause.sampled)
    }

    fn push(&mut self, event: Event, is_repeat: bool) {
        let cause = self.cause.unwrap_or_else(TraceParent::root);
        self.events.push(Event { trace: cause.child(), ..event });
        self.origins.push(Origin { cause, is_repeat });
    }
}
