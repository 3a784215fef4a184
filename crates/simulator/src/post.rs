//! The messages between the services.

use std::time::Duration;

use fastrand::Rng;
use sellout_contract::{Data, Event, Resend, Service, Time};

use crate::services::hearers;

#[derive(Default)]
pub(crate) struct Post {
    on_the_way: Vec<Message>,
    /// What a message has been lost about, and a repair would send again.
    lost: Resend,
    pub(crate) faults: Faults,
}

/// Chances, from 0 to 1.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Faults {
    pub(crate) loss: f64,
    pub(crate) repeat: f64,
    pub(crate) delay: f64,
    pub(crate) crash: f64,
}

struct Message {
    to: Service,
    due: Time,
    event: Event,
}

impl Faults {
    /// Some runs have none of a fault and some have a great deal, which finds more than an even mix does.
    pub(crate) fn drawn(random: &mut Rng) -> Self {
        let [loss, repeat, delay, crash] = [(); 4].map(|()| [0.0, 0.05, 0.3][random.usize(..3)]);
        Self { loss, repeat, delay, crash }
    }
}

impl Post {
    pub(crate) fn publish(&mut self, event: &Event, now: Time, random: &mut Rng) {
        for to in hearers(event.kind) {
            if random.f64() < self.faults.loss {
                self.lost.orders.extend(event.order());
                self.lost.sales.extend(if let Data::Lot(lot) = &event.data { Some(lot.sale.clone()) } else { None });
                continue;
            }
            for _ in 0..=u8::from(random.f64() < self.faults.repeat) {
                let delay = if random.f64() < self.faults.delay { random.u64(..20_000) } else { 0 };
                self.put_back(to, event.clone(), now.after(Duration::from_millis(delay)));
            }
        }
    }

    pub(crate) fn put_back(&mut self, to: Service, event: Event, due: Time) {
        self.on_the_way.push(Message { to, due, event });
    }

    /// Some of what is due, in any order.
    pub(crate) fn take(&mut self, service: Service, now: Time, random: &mut Rng) -> Vec<Event> {
        let is_taken = |message: &mut Message| message.to == service && message.due <= now && random.u8(..4) > 0;
        let mut taken: Vec<_> = self.on_the_way.extract_if(.., is_taken).map(|message| message.event).collect();
        random.shuffle(&mut taken);
        taken
    }

    pub(crate) fn take_lost(&mut self) -> Resend {
        std::mem::take(&mut self.lost)
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.on_the_way.is_empty()
    }
}
