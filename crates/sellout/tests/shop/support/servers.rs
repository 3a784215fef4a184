//! For the tests that start servers of their own, in order to break them.

use lapin::options::QueueDeclareOptions;
use lapin::{Channel, Connection};
use sellout_testbed::{Backends, Database, Postgres, RabbitMq, Shape};

use super::{Deployment, Shop};

pub(crate) struct Servers {
    pub(crate) postgres: Postgres,
    pub(crate) rabbitmq: RabbitMq,
}

/// An outsider's connection to the broker.
pub(crate) struct Outsider {
    pub(crate) channel: Channel,
    _connection: Connection,
}

impl Servers {
    pub(crate) fn start() -> Self {
        Self { postgres: Postgres::start().unwrap(), rabbitmq: RabbitMq::start(0).unwrap() }
    }

    pub(crate) fn backends(&self) -> Backends {
        Backends { database: Some(self.postgres.url()), broker: Some(self.rabbitmq.url()) }
    }

    /// A shop with `copies` processes for each role.
    pub(crate) async fn split_shop(&self, copies: usize, settings: &[(&str, &str)]) -> Shop {
        Shop::on(Deployment::start(Shape::Split(copies), self.backends(), settings).await)
    }

    pub(crate) async fn outsider(&self) -> Outsider {
        let connection = Connection::connect(&self.rabbitmq.url(), Default::default()).await.unwrap();
        Outsider { channel: connection.create_channel().await.unwrap(), _connection: connection }
    }
}

impl Outsider {
    pub(crate) async fn publish(&self, exchange: &str, key: &str, body: &[u8]) {
        self.channel
            .basic_publish(exchange.into(), key.into(), Default::default(), body, Default::default())
            .await
            .unwrap();
    }

    pub(crate) async fn unbind(&self, queue: &str, key: &str) {
        self.channel.queue_unbind(queue.into(), "sellout.events".into(), key.into(), Default::default()).await.unwrap();
    }

    pub(crate) async fn bind_own_queue(&self, queue: &str, key: &str) {
        self.channel.queue_declare(queue.into(), QueueDeclareOptions::durable(), Default::default()).await.unwrap();
        let bound = self.channel.queue_bind(
            queue.into(),
            "sellout.events".into(),
            key.into(),
            Default::default(),
            Default::default(),
        );
        bound.await.unwrap();
    }

    /// Messages that no consumer has been given, and consumers.
    pub(crate) async fn look_at(&self, queue: &str) -> (u32, u32) {
        let passive = QueueDeclareOptions::default().passive();
        let queue = self.channel.queue_declare(queue.into(), passive, Default::default()).await.unwrap();
        (queue.message_count(), queue.consumer_count())
    }
}
