//! Connections, and the topology that each of them declares.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use lapin::options::{ExchangeDeclareOptions, QueueDeclareOptions};
use lapin::types::{AMQPValue, FieldTable, ShortString};
use lapin::uri::AMQPUri;
use lapin::{Channel, Connection, ConnectionProperties, ExchangeKind, Queue};
use sellout_contract::{EventType, Service};
use tokio::time::timeout;

use crate::Undelivered;

pub(super) const EXCHANGE: &str = "sellout.events";
pub(super) const ANSWER_WITHIN: Duration = Duration::from_secs(10);
/// The broker gives a frozen consumer's messages to another after two of these.
const HEARTBEAT_SECONDS: u16 = 5;
/// RabbitMQ 4 would drop a message after 20 deliveries, and 3.10 does not know -1 for "never".
const DELIVERY_LIMIT: i32 = 1_000_000_000;

/// An `amqp://` or `amqps://` URL. It displays without its password.
#[derive(Clone)]
pub struct BrokerUrl(AMQPUri);

pub(super) struct Broker {
    url: BrokerUrl,
    hearing: Vec<(Service, &'static [EventType])>,
}

/// A connection with one channel. Dropping it closes both.
pub(super) struct Line {
    pub(super) channel: Channel,
    pub(super) connection: Connection,
}

pub(super) fn queue_of(service: Service) -> ShortString {
    format!("sellout.{service}").into()
}

impl Broker {
    pub(super) fn new(url: BrokerUrl, hearing: Vec<(Service, &'static [EventType])>) -> Self {
        Self { url, hearing }
    }

    /// Connects, and declares the exchange and every service's queue.
    pub(super) async fn connect(&self, purpose: &str) -> Result<Line, Undelivered> {
        self.in_time(async {
            let properties = ConnectionProperties::default().with_connection_name(format!("sellout {purpose}").into());
            let connection = Connection::connect_uri(self.url.0.clone(), properties).await?;
            let line = Line { channel: connection.create_channel().await?, connection };
            for (service, _) in &self.hearing {
                self.declare(&line.channel, *service).await?;
            }
            Ok(line)
        })
        .await
    }

    /// Declares the exchange, and one service's queue with its bindings.
    pub(super) async fn declare(&self, channel: &Channel, service: Service) -> lapin::Result<()> {
        let durable = ExchangeDeclareOptions { durable: true, ..Default::default() };
        channel.exchange_declare(EXCHANGE.into(), ExchangeKind::Topic, durable, FieldTable::default()).await?;
        let mut arguments = FieldTable::default();
        arguments.insert("x-queue-type".into(), AMQPValue::LongString("quorum".into()));
        arguments.insert("x-delivery-limit".into(), AMQPValue::LongInt(DELIVERY_LIMIT));
        channel.queue_declare(queue_of(service), QueueDeclareOptions::durable(), arguments).await?;
        for &kind in self.hearing.iter().filter(|(hearer, _)| *hearer == service).flat_map(|(_, kinds)| *kinds) {
            let key = <&str>::from(kind).into();
            channel
                .queue_bind(queue_of(service), EXCHANGE.into(), key, Default::default(), FieldTable::default())
                .await?;
        }
        Ok(())
    }

    pub(super) fn queues_hearing(&self, kind: EventType) -> impl Iterator<Item = ShortString> {
        self.hearing.iter().filter(move |(_, kinds)| kinds.contains(&kind)).map(|(service, _)| queue_of(*service))
    }

    /// How a service's queue stands. `line` is kept for the next question.
    pub(super) async fn look_at(&self, service: Service, line: &mut Option<Line>) -> Result<Queue, Undelivered> {
        let open = match line.take().filter(Line::is_open) {
            Some(open) => open,
            None => self.connect("inspector").await?,
        };
        let look = open.channel.queue_declare(
            queue_of(service),
            QueueDeclareOptions::default().passive(),
            FieldTable::default(),
        );
        let queue = self.in_time(look).await?;
        *line = Some(open);
        Ok(queue)
    }

    /// The client library can hang for good when a connection dies at the wrong moment.
    pub(super) async fn in_time<T>(&self, work: impl Future<Output = lapin::Result<T>>) -> Result<T, Undelivered> {
        let outcome = timeout(ANSWER_WITHIN, work)
            .await
            .map_err(|_| self.failure(format!("no answer within {ANSWER_WITHIN:?}")))?;
        outcome.map_err(|error| self.failure(error))
    }

    pub(super) fn failure(&self, cause: impl fmt::Display) -> Undelivered {
        Undelivered(format!("{}: {cause}", self.url))
    }
}

impl Line {
    pub(super) fn is_open(&self) -> bool {
        self.connection.status().connected() && self.channel.status().connected()
    }
}

impl FromStr for BrokerUrl {
    type Err = &'static str;

    /// The parser's own message would repeat the URL, with its password.
    fn from_str(url: &str) -> Result<Self, Self::Err> {
        let mut url: AMQPUri = url.parse().map_err(|_| "must be a URL such as amqp://user:password@host:5672/vhost")?;
        url.query.heartbeat.get_or_insert(HEARTBEAT_SECONDS);
        // A URL that ends in a slash is commonly meant for the default virtual host, and one with no name cannot exist.
        if url.vhost.is_empty() {
            url.vhost = "/".to_owned();
        }
        Ok(Self(url))
    }
}

impl fmt::Display for BrokerUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "RabbitMQ at {}:{}, virtual host {:?}", self.0.authority.host, self.0.authority.port, self.0.vhost)
    }
}

impl fmt::Debug for BrokerUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
