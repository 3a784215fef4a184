use std::collections::VecDeque;

use parking_lot::{Condvar, Mutex};
use prometheus_client::metrics::gauge::Gauge;

/// Work from many tasks for one thread, which takes it a batch at a time.
pub(super) struct Queue<T> {
    state: Mutex<State<T>>,
    arrived: Condvar,
    weight: Gauge,
    capacity: usize,
}

struct State<T> {
    waiting: VecDeque<(T, usize)>,
    closed: bool,
}

impl<T> Queue<T> {
    pub(super) fn new(capacity: usize, weight: Gauge) -> Self {
        let state = Mutex::new(State { waiting: VecDeque::new(), closed: false });
        Self { state, arrived: Condvar::new(), weight, capacity }
    }

    pub(super) fn is_full(&self) -> bool {
        self.weight.get() as usize >= self.capacity
    }

    /// Drops the item if the queue is closed.
    pub(super) fn push(&self, item: T, weight: usize) {
        let mut state = self.state.lock();
        if !state.closed {
            state.waiting.push_back((item, weight));
            self.weight.inc_by(weight as i64);
            drop(state);
            self.arrived.notify_one();
        }
    }

    pub(super) fn close(&self) {
        self.state.lock().closed = true;
        self.arrived.notify_one();
    }

    /// Blocks until something waits, then takes items until they weigh `enough`. `None` once closed and empty.
    pub(super) fn take(&self, enough: usize) -> Option<Vec<T>> {
        let mut state = self.state.lock();
        self.arrived.wait_while(&mut state, |state| state.waiting.is_empty() && !state.closed);
        let (mut batch, mut taken) = (Vec::with_capacity(state.waiting.len().min(enough)), 0);
        while taken < enough
            && let Some((item, weight)) = state.waiting.pop_front()
        {
            batch.push(item);
            taken += weight;
        }
        self.weight.dec_by(taken as i64);
        (!batch.is_empty()).then_some(batch)
    }
}
