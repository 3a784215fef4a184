//! RabbitMQ: one topic exchange, and a quorum queue for each service.
//!
//! A memory or disk alarm blocks every connection that publishes, so each consumer has a connection of its own, and
//! goes on draining the queue that caused it.

mod broker;
mod consumer;
mod publisher;

use std::collections::HashMap;
use std::sync::Arc;

use async_trait::async_trait;
use parking_lot::Mutex;
use sellout_contract::{EventType, Holding, Service};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

pub use self::broker::BrokerUrl;
use self::broker::{Broker, Line};
use self::consumer::Consumer;
use self::publisher::Publisher;
use crate::{Bus, Receiver, Sink};

pub struct RabbitMq {
    broker: Arc<Broker>,
    publisher: Arc<Publisher>,
    /// For questions about queues, which an alarm must not block.
    inspector: tokio::sync::Mutex<Option<Line>>,
    consumers: Mutex<HashMap<Service, Arc<Consumer>>>,
    stop: CancellationToken,
    tasks: TaskTracker,
}

impl RabbitMq {
    /// `hearing` is what every service hears, wherever it runs: a queue has to exist before its consumer first does.
    ///
    /// It connects in the background, and again whenever it has to.
    pub fn new(url: BrokerUrl, hearing: Vec<(Service, &'static [EventType])>) -> Self {
        let broker = Arc::new(Broker::new(url, hearing));
        let (publisher, stop, tasks) =
            (Arc::new(Publisher::new(broker.clone())), CancellationToken::new(), TaskTracker::new());
        Self { broker, publisher, inspector: None.into(), consumers: Mutex::default(), stop, tasks }
    }
}

#[async_trait]
impl Bus for RabbitMq {
    fn subscribe(&self, receiver: Arc<dyn Receiver>) {
        let consumer = Arc::new(Consumer::new(self.broker.clone(), receiver.clone()));
        self.consumers.lock().insert(receiver.service(), consumer.clone());
        self.tasks.spawn(consumer.run(self.stop.clone()));
    }

    async fn sinks(&self) -> Vec<Arc<dyn Sink>> {
        vec![self.publisher.clone()]
    }

    async fn holding(&self, receiver: Service) -> Holding {
        let queue = self.broker.look_at(receiver, &mut *self.inspector.lock().await).await;
        let own = self.consumers.lock().get(&receiver).cloned();
        match queue {
            Ok(queue) if queue.message_count() == 0 && !own.as_ref().is_some_and(|own| own.is_busy()) => {
                let own = own.is_some_and(|own| own.trouble().is_none());
                if queue.consumer_count() > own.into() { Holding::Elsewhere } else { Holding::NoneSeen }
            }
            _ => Holding::Maybe,
        }
    }

    fn trouble(&self) -> Option<String> {
        self.consumers.lock().values().find_map(|consumer| consumer.trouble()).or_else(|| self.publisher.trouble())
    }

    async fn stop_receiving(&self) {
        self.stop.cancel();
        self.tasks.close();
        self.tasks.wait().await;
    }
}

impl Drop for RabbitMq {
    fn drop(&mut self) {
        self.stop.cancel();
    }
}
