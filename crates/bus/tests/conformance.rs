//! What every bus has to do.

#![allow(clippy::unwrap_used, reason = "a failed unwrap is a failed test, in helpers too")]

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use async_trait::async_trait;
use sellout_bus::{Bus, InProcess, Letter, Parcel, RabbitMq, Receiver, Sink, Undelivered, persist};
use sellout_contract::EventType::{self, AccountCharged, StockDeducted};
use sellout_contract::{Event, Holding, Service};
use tokio::sync::watch;
use tokio::task::JoinSet;

const HEARING: [(Service, &[EventType]); 2] =
    [(Service::Order, &[StockDeducted, AccountCharged]), (Service::Points, &[AccountCharged])];

struct Listener {
    service: Service,
    hears: &'static [EventType],
    is_failing: AtomicBool,
    failures: watch::Sender<usize>,
    heard: watch::Sender<Vec<Event>>,
}

#[async_trait]
impl Sink for Listener {
    fn name(&self) -> &str {
        self.service.into()
    }

    fn wants(&self, kind: EventType) -> bool {
        self.hears.contains(&kind)
    }

    fn patience(&self) -> Duration {
        Duration::ZERO
    }

    async fn deliver(&self, parcels: &[Arc<Parcel>]) -> Result<(), Undelivered> {
        if self.is_failing.load(Ordering::Relaxed) {
            self.failures.send_modify(|failures| *failures += 1);
            return Err(Undelivered("its database is down".to_owned()));
        }
        self.heard.send_modify(|heard| heard.extend(parcels.iter().flat_map(|parcel| parcel.events.clone())));
        Ok(())
    }
}

#[async_trait]
impl Receiver for Listener {
    fn service(&self) -> Service {
        self.service
    }

    async fn check(&self) -> Result<(), Undelivered> {
        self.deliver(&[]).await
    }

    async fn park(&self, letters: Vec<Letter>) -> Result<(), Undelivered> {
        assert_eq!(letters, [], "nothing here is unreadable, and an outage parks nothing");
        Ok(())
    }
}

impl Listener {
    /// Waits for as many events as are expected, and checks that they are the ones.
    async fn hears(&self, expected: &[&Arc<Parcel>]) {
        let mut expected: Vec<_> = expected.iter().flat_map(|parcel| parcel.events.clone()).collect();
        let mut heard = self.heard.subscribe().wait_for(|heard| heard.len() >= expected.len()).await.unwrap().clone();
        self.heard.send_replace(Vec::new());
        [&mut heard, &mut expected].into_iter().for_each(|events| events.sort_by_cached_key(Event::id));
        assert!(heard == expected, "{} heard other events", self.service);
    }
}

fn parcel(kind: EventType, events: i64) -> Arc<Parcel> {
    let trace = "00-0123456789abcdef0123456789abcdef-00000000000000a1-01".parse().unwrap();
    let event = |serial: i64| Event { trace, ..Event::receipt(kind, serial.into()) };
    Arc::new(Parcel { kind, events: (0..events).map(event).collect() })
}

/// Does what an outbox does: tries each sink by itself until it has the parcels that it wants.
async fn publish(bus: Arc<dyn Bus>, parcels: Vec<Arc<Parcel>>) {
    let mut lanes = JoinSet::new();
    for sink in bus.sinks().await {
        let wanted: Vec<_> = parcels.iter().filter(|parcel| sink.wants(parcel.kind)).cloned().collect();
        lanes.spawn(async move { persist("the test", || sink.deliver(&wanted)).await });
    }
    lanes.join_all().await;
}

async fn conforms(bus: Arc<dyn Bus>) {
    let [order, points] = HEARING.map(|(service, hears)| {
        Arc::new(Listener {
            service,
            hears,
            is_failing: false.into(),
            failures: Default::default(),
            heard: Default::default(),
        })
    });
    let (deducted, charged) = (parcel(StockDeducted, 3), parcel(AccountCharged, 5000));

    // What is published before a receiver has started waits for it. Each gets only the types that it hears.
    bus.subscribe(order.clone());
    let early = tokio::spawn(publish(bus.clone(), vec![deducted.clone(), charged.clone()]));
    tokio::time::sleep(Duration::from_millis(300)).await;
    bus.subscribe(points.clone());
    early.await.unwrap();
    order.hears(&[&deducted, &charged]).await;
    points.hears(&[&charged]).await;

    // A receiver that fails holds up no other, and loses nothing. Meanwhile either its publisher or the bus has them.
    points.is_failing.store(true, Ordering::Relaxed);
    let during = tokio::spawn(publish(bus.clone(), vec![charged.clone()]));
    order.hears(&[&charged]).await;
    points.failures.subscribe().wait_for(|failures| *failures >= 3).await.unwrap();
    assert!(!during.is_finished() || bus.holding(Service::Points).await == Holding::Maybe);
    points.is_failing.store(false, Ordering::Relaxed);
    points.hears(&[&charged]).await;

    // More messages than a consumer takes at once all arrive, and then nothing is held.
    let many: Vec<_> = (0..500).map(|_| parcel(StockDeducted, 1)).collect();
    publish(bus.clone(), many.clone()).await;
    order.hears(&many.iter().collect::<Vec<_>>()).await;
    while bus.holding(Service::Order).await == Holding::Maybe {}
    assert_eq!(bus.trouble(), None);
    bus.stop_receiving().await;
}

const PATIENCE: Duration = Duration::from_secs(90);

#[tokio::test]
async fn in_process() {
    tokio::time::timeout(PATIENCE, conforms(Arc::new(InProcess::expecting(HEARING.len())))).await.unwrap();
}

#[tokio::test]
#[ignore = "starts its own servers"]
async fn rabbitmq() {
    let broker = sellout_testbed::RabbitMq::start(0).unwrap();
    let bus = RabbitMq::new(broker.url().parse().unwrap(), HEARING.into());
    tokio::time::timeout(PATIENCE, conforms(Arc::new(bus))).await.unwrap();
}
