//! The newest part of a stream, kept in memory so that a receiver that keeps up never reads the table.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::SystemTime;

use sellout_bus::Parcel;
use tokio::sync::watch;

/// A receiver that is further behind than this reads from the table, so an outage costs no memory.
const MEMORY_BYTES: usize = 8 << 20;

pub(super) struct Stream {
    pub(super) id: i64,
    tail: watch::Sender<Tail>,
}

#[derive(Default)]
struct Tail {
    recent: VecDeque<Placed>,
    bytes: usize,
    /// The position after the last event that is known to be committed.
    end: i64,
    /// Every row before this position has been delivered and deleted.
    trimmed: i64,
    /// Nothing more will be appended, and only the table knows where the stream ends.
    closed: bool,
}

/// A parcel and its place in its stream.
#[derive(Clone)]
pub(super) struct Placed {
    pub(super) start: i64,
    pub(super) bytes: usize,
    pub(super) since: SystemTime,
    pub(super) parcel: Arc<Parcel>,
}

impl Placed {
    pub(super) fn end(&self) -> i64 {
        self.start + self.parcel.events.len() as i64
    }
}

pub(super) enum Next {
    InMemory(Vec<Placed>),
    /// Ask the table. If it has nothing, go on from `otherwise`, or stop if that is `None`.
    Stored {
        otherwise: Option<i64>,
    },
}

impl Stream {
    pub(super) fn new(id: i64) -> Self {
        Self { id, tail: watch::Sender::default() }
    }

    pub(super) fn end(&self) -> i64 {
        self.tail.borrow().end
    }

    pub(super) fn is_drained(&self) -> bool {
        let tail = self.tail.borrow();
        !tail.closed && tail.trimmed >= tail.end
    }

    pub(super) fn extend(&self, committed: impl Iterator<Item = Placed>) {
        self.tail.send_modify(|tail| {
            for placed in committed {
                (tail.end, tail.bytes) = (placed.end(), tail.bytes + placed.bytes);
                tail.recent.push_back(placed);
            }
            tail.forget_while(|tail, _| tail.bytes > MEMORY_BYTES);
        });
    }

    pub(super) fn trimmed(&self, before: i64) {
        self.tail.send_if_modified(|tail| {
            tail.trimmed = before;
            tail.forget_while(|_, oldest| oldest.start < before);
            false
        });
    }

    pub(super) fn close(&self) {
        self.tail.send_modify(|tail| tail.closed = true);
    }

    /// Waits until there is something from `cursor` on, and gives about `events` events of it.
    pub(super) async fn next(&self, cursor: i64, events: i64) -> Next {
        let mut tail = self.tail.subscribe();
        let tail = tail.wait_for(|tail| tail.closed || tail.end > cursor).await.expect("this stream holds the sender");
        match tail.recent.binary_search_by_key(&cursor, |placed| placed.start) {
            Ok(index) => {
                let wanted = tail.recent.range(index..).take_while(|placed| placed.start < cursor + events);
                Next::InMemory(wanted.cloned().collect())
            }
            Err(_) => Next::Stored { otherwise: (!tail.closed).then_some(tail.end) },
        }
    }
}

impl Tail {
    fn forget_while(&mut self, condition: impl Fn(&Self, &Placed) -> bool) {
        while let Some(oldest) = self.recent.front().filter(|oldest| condition(self, oldest)) {
            self.bytes -= oldest.bytes;
            self.recent.pop_front();
        }
    }
}
