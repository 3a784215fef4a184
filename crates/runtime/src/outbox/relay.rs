//! Carries streams to their sinks. Each sink has a lane of its own, so one that is stuck holds up no other.
//!
//! Cursors live in memory only. After a crash every row that is still stored goes to every sink again.

use std::collections::HashMap;
use std::iter::repeat;
use std::mem::replace;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use futures_util::TryFutureExt;
use futures_util::future::{join, join_all};
use parking_lot::Mutex;
use sellout_bus::{Bus, Gathering, Parcel, Sink, persist};
use sellout_contract::Service;
use sellout_db::Db;
use tokio::sync::watch;
use tokio::time::sleep;

use super::stream::{Next, Placed, Stream};
use super::{leases, store};
use crate::host::Tasks;
use crate::observe::{Span, SpanKind, Tracer};
use crate::{Chores, dead_letters};

const EVENTS_PER_DELIVERY: i64 = 4096;
const TRIM_EVERY: Duration = Duration::from_millis(20);
const SWEEP_EVERY: Duration = Duration::from_secs(1);

/// A parcel, and since when it has been in the outbox.
type Waiting = (Arc<Parcel>, SystemTime);

#[derive(Clone)]
pub(crate) struct Relay(Arc<Shared>);

struct Shared {
    service: Service,
    db: Db,
    bus: Arc<dyn Bus>,
    chores: Chores,
    tasks: Tasks,
    tracer: Tracer,
    streams: Mutex<HashMap<i64, Arc<Stream>>>,
}

impl Relay {
    pub(crate) fn start(
        service: Service,
        db: Db,
        bus: Arc<dyn Bus>,
        chores: Chores,
        tasks: Tasks,
        tracer: Tracer,
    ) -> Self {
        let relay = Self(Arc::new(Shared { service, db, bus, chores, tasks, tracer, streams: Mutex::default() }));
        relay.0.tasks.spawn(relay.clone().sweep());
        relay
    }

    /// Whether all that this process has taken on is delivered.
    pub(crate) fn is_idle(&self) -> bool {
        self.0.streams.lock().values().all(|stream| stream.is_drained())
    }

    pub(super) fn open_stream(&self) -> Arc<Stream> {
        self.carry(Stream::new(fastrand::i64(1..)))
    }

    /// Finds the streams that no writer owns any more.
    async fn sweep(self) {
        let (what, mut watcher) = (format!("sweeping the {} outbox", self.0.service), leases::Watcher::default());
        loop {
            let stored = persist(&what, || self.0.db.read(store::backlog)).await.outbox;
            let is_carried = |stream: &i64| self.0.streams.lock().contains_key(stream);
            let orphans = if self.0.db.is_shared() {
                let claim = watcher.look(&stored, is_carried);
                persist(&what, || claim.make(&self.0.chores)).await
            } else {
                stored.iter().map(|span| span.stream).filter(|stream| !is_carried(stream)).collect()
            };
            orphans.into_iter().for_each(|stream| self.carry(Stream::new(stream)).close());
            sleep(SWEEP_EVERY).await;
        }
    }

    fn carry(&self, stream: Stream) -> Arc<Stream> {
        let stream = Arc::new(stream);
        self.0.streams.lock().insert(stream.id, stream.clone());
        let (relay, carried) = (self.0.clone(), stream.clone());
        self.0.tasks.spawn(async move {
            relay.deliver_and_trim(&carried).await;
            relay.streams.lock().remove(&carried.id);
        });
        stream
    }
}

impl Shared {
    /// Returns when the stream is closed and empty.
    async fn deliver_and_trim(&self, stream: &Stream) {
        let sinks = self.bus.sinks().await;
        let (cursors, progress) = watch::channel(vec![0; sinks.len()]);
        let lanes = async move {
            let report = |lane: usize, cursor| cursors.send_modify(|cursors| cursors[lane] = cursor);
            let lanes = sinks.iter().enumerate();
            join_all(lanes.map(|(lane, sink)| self.run_lane(stream, &**sink, move |cursor| report(lane, cursor))))
                .await;
        };
        join(lanes, self.trim_behind(stream, progress)).await;
    }

    async fn run_lane(&self, stream: &Stream, sink: &dyn Sink, report: impl Fn(i64)) {
        let delivering = format!("delivery from {} to {}", self.service, sink.name());
        let mut cursor = 0;
        while let Some((mut wanted, end)) = self.next(stream, cursor).await {
            wanted.retain(|(parcel, _)| sink.wants(parcel.kind));
            let events: usize = wanted.iter().map(|(parcel, _)| parcel.events.len()).sum();
            if events > 0 {
                self.deliver(&delivering, sink, &wanted).await;
            }
            cursor = end;
            report(cursor);
            let (mut seen, full) = (stream.end(), cursor + EVENTS_PER_DELIVERY);
            if (cursor..full).contains(&seen) {
                let is_filling = || replace(&mut seen, stream.end()) < seen && seen < full;
                Gathering::after_delivery(events, sink.patience()).wait(is_filling).await;
            }
        }
    }

    /// An event's wait ends when the delivery that succeeds begins.
    async fn deliver(&self, what: &str, sink: &dyn Sink, waiting: &[Waiting]) {
        let parcels: Vec<_> = waiting.iter().map(|(parcel, _)| parcel.clone()).collect();
        let attempt = || {
            let began = SystemTime::now();
            sink.deliver(&parcels).map_ok(move |()| began)
        };
        let end = persist(what, attempt).await;
        for (event, since) in waiting.iter().flat_map(|(parcel, since)| parcel.events.iter().zip(repeat(*since))) {
            self.tracer.record(event.trace, || {
                let name = format!("outbox {} to {}", event.kind, sink.name());
                Span {
                    end,
                    ..Span::since(since, event.trace.child(), event.trace, SpanKind::Internal, name).about(event)
                }
            });
        }
    }

    /// The parcels from `cursor` on and the position after them, or `None` when there will be no more.
    async fn next(&self, stream: &Stream, cursor: i64) -> Option<(Vec<Waiting>, i64)> {
        match stream.next(cursor, EVENTS_PER_DELIVERY).await {
            Next::InMemory(placed) => {
                let end = placed.last().map(Placed::end)?;
                Some((placed.into_iter().map(|placed| (placed.parcel, placed.since)).collect(), end))
            }
            Next::Stored { otherwise } => {
                let what = format!("reading the {} outbox", self.service);
                let (parcels, end) = persist(what, || self.read_stored(stream.id, cursor)).await;
                Some((parcels, end.or(otherwise)?))
            }
        }
    }

    async fn read_stored(&self, stream: i64, cursor: i64) -> sellout_db::Result<(Vec<Waiting>, Option<i64>)> {
        let rows = self.db.read(move |tx| store::read(tx, stream, cursor, EVENTS_PER_DELIVERY)).await?;
        let (mut waiting, mut damaged) = (Vec::new(), Vec::new());
        for row in &rows {
            let (parcels, letters) = Parcel::sort(store::unpack(&row.event_type, &row.body, &row.traces));
            waiting.extend(parcels.into_iter().zip(repeat(row.created_at.into())));
            damaged.extend(letters);
        }
        dead_letters::keep(self.service, &self.chores, damaged).await?;
        Ok((waiting, rows.last().map(|row| row.start + row.events)))
    }

    /// Deletes what the slowest lane has passed.
    async fn trim_behind(&self, stream: &Stream, mut progress: watch::Receiver<Vec<i64>>) {
        let slowest = |cursors: &Vec<i64>| cursors.iter().copied().min().unwrap_or(0);
        let (id, mut trimmed) = (stream.id, 0);
        while progress.wait_for(|cursors| slowest(cursors) > trimmed).await.is_ok() {
            sleep(TRIM_EVERY).await;
            let before = slowest(&progress.borrow());
            let trim = || self.chores.run(move |tx| store::trim(tx, id, before));
            persist(format!("trimming the {} outbox", self.service), trim).await;
            stream.trimmed(before);
            trimmed = before;
        }
    }
}
