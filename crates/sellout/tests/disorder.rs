//! The real services on real databases, joined by a bus that duplicates, delays and reorders their events.

#![allow(clippy::unwrap_used, reason = "a failed unwrap is a failed test, in helpers too")]

use std::sync::{Arc, Mutex};
use std::time::Duration;

use async_trait::async_trait;
use fastrand::Rng;
use sellout_bus::{Bus, Parcel, Receiver, Sink, Undelivered};
use sellout_contract::{Caller, Event, EventType, Refusal, Role, Service};
use sellout_db::{Db, Location};
use sellout_runtime::{Breaker, BreakerSettings, Host, Peer, Peers, Rule, Running, live};
use serde_json::{Value, json};
use tempfile::TempDir;

const SEEDS: u64 = 12;
const UNITS: i64 = 12;
const CREDIT: i64 = 1500;
const BUYERS: [&str; 4] = ["ann", "bob", "cat", "dan"];

/// Keeps what is published until the test delivers it.
#[derive(Clone, Default)]
struct Post {
    receivers: Arc<Mutex<Vec<Arc<dyn Sink>>>>,
    published: Arc<Mutex<Vec<Event>>>,
}

#[async_trait]
impl Bus for Post {
    fn subscribe(&self, receiver: Arc<dyn Receiver>) {
        self.receivers.lock().unwrap().push(receiver);
    }

    async fn sinks(&self) -> Vec<Arc<dyn Sink>> {
        vec![Arc::new(self.clone())]
    }
}

#[async_trait]
impl Sink for Post {
    fn name(&self) -> &str {
        "the test"
    }

    fn wants(&self, _: EventType) -> bool {
        true
    }

    fn patience(&self) -> Duration {
        Duration::ZERO
    }

    async fn deliver(&self, parcels: &[Arc<Parcel>]) -> Result<(), Undelivered> {
        self.published.lock().unwrap().extend(parcels.iter().flat_map(|parcel| parcel.events.clone()));
        Ok(())
    }
}

struct World {
    services: Vec<Running>,
    peers: Peers,
    post: Post,
    in_flight: Vec<(Arc<dyn Sink>, Event)>,
    _folder: TempDir,
}

impl World {
    /// Has `UNITS` of `a`, half of them in a sale whose events are still in flight, and buyers with `CREDIT` each.
    async fn new() -> Self {
        let (folder, post) = (TempDir::new().unwrap(), Post::default());
        let host = Host {
            bus: Arc::new(post.clone()),
            controls: Arc::default(),
            queue_capacity: 100,
            stopping: Default::default(),
            metrics: sellout_runtime::observe::Metrics::register(&mut Default::default()),
            tracers: Default::default(),
        };
        let db = |schema| {
            let db = Db::new(&Location::Folder(folder.path().into()), schema);
            db.migrate().unwrap();
            db
        };
        // With no precheck, the deduction is what stands between the buyers and the last unit.
        let no_stock = Peer::new(axum::Router::new());
        let (window, long) = (1.try_into().unwrap(), Duration::from_secs(60));
        let breaker = BreakerSettings { window, error_share: 1.0, slow_share: 1.0, slow_call: long, probe_every: long };
        let breaker = Arc::new(Breaker::new("precheck", live(breaker)));
        let precheck = sellout_order::PrecheckControls { timeout: live(long), breaker, flow: no_limit() };
        let services = vec![
            sellout_order::start(&host, &db(sellout_order::SCHEMA), no_stock, precheck),
            sellout_stock::start(&host, &db(sellout_stock::SCHEMA), no_limit()),
            sellout_account::start(&host, &db(sellout_account::SCHEMA)),
            sellout_points::start(
                &host,
                &db(sellout_points::SCHEMA),
                sellout_points::Points { per: 100.try_into().unwrap() },
            ),
        ];
        let peers = Peers::new(|service| services[service as usize].peer.clone());
        let world = Self { services, peers, post, in_flight: Vec::new(), _folder: folder };

        let credits = json!({"credits": BUYERS.map(|buyer| json!({"buyer": buyer, "amount": CREDIT}))});
        world.call(Service::Account, "boss", "POST /api/admin/credits", credits).await.unwrap();
        world.call(Service::Order, "boss", "PUT /api/admin/items/a", json!({"name": "A", "price": 300})).await.unwrap();
        let stock = json!({"adjustments": [{"sku": "a", "delta": UNITS}]});
        world.call(Service::Stock, "boss", "POST /api/admin/stock", stock).await.unwrap();
        world
    }

    async fn call(&self, service: Service, caller: &str, route: &str, body: Value) -> Result<Value, Refusal> {
        let (method, path) = route.split_once(' ').unwrap();
        let mut request = Peer::request(method.parse().unwrap(), path, body.to_string())?;
        request.headers_mut().insert("idempotency-key", fastrand::u64(..).into());
        request.extensions_mut().insert(Caller { id: caller.parse().unwrap(), roles: vec![Role::Admin] });
        self.peers[service].ask(request).await
    }

    async fn order(&self, buyer: &str, path: &str, quantity: i64) -> Result<String, Refusal> {
        let cart = json!({"lines": [{"sku": "a", "quantity": quantity}]});
        Ok(self.call(Service::Order, buyer, &format!("POST {path}"), cart).await?["id"].as_str().unwrap().to_owned())
    }

    /// Takes in all that has been published, in an order that does not depend on timing.
    async fn collect(&mut self) {
        while !self.services.iter().all(Running::is_idle) {
            tokio::time::sleep(Duration::from_millis(2)).await;
        }
        let mut events = std::mem::take(&mut *self.post.published.lock().unwrap());
        events.sort_by_key(|event| event.kind);
        for event in events {
            let receivers = self.post.receivers.lock().unwrap().clone();
            self.in_flight
                .extend(receivers.into_iter().filter(|sink| sink.wants(event.kind)).map(|sink| (sink, event.clone())));
        }
    }

    async fn deliver(&self, index: usize) {
        let (receiver, event) = &self.in_flight[index];
        receiver.deliver(&[Arc::new(Parcel { kind: event.kind, events: vec![event.clone()] })]).await.unwrap();
    }

    /// Delivers a random half of what is in flight. One delivery in three stays in flight, to arrive again.
    async fn deliver_some(&mut self, random: &mut Rng) {
        self.collect().await;
        for _ in 0..self.in_flight.len().div_ceil(2) {
            let index = random.usize(..self.in_flight.len());
            self.deliver(index).await;
            if random.u8(..3) > 0 {
                self.in_flight.swap_remove(index);
            }
        }
    }

    async fn deliver_all_newest_first(&mut self) {
        self.collect().await;
        while !self.in_flight.is_empty() {
            while !self.in_flight.is_empty() {
                self.deliver(self.in_flight.len() - 1).await;
                self.in_flight.pop();
            }
            self.collect().await;
        }
    }

    async fn sum_of(&self, service: Service, holders: &[&str]) -> i64 {
        let amounts: Value = self.peers[service].post("/internal/balances", &holders).await.unwrap();
        amounts.as_object().unwrap().values().map(|amount| amount.as_i64().unwrap()).sum()
    }

    /// Checks that paid orders account for every unit, coin and point that has moved. Gives their number.
    async fn check(self, name: &str) -> usize {
        let report = sellout_audit::audit(&self.peers).await.unwrap();
        assert!(report.ok && report.unsettled == 0, "{name}: {report}");
        let paid = self.call(Service::Order, "boss", "GET /api/orders?status=PAID", json!({})).await.unwrap();
        let paid = paid["data"].as_array().unwrap();
        let units: i64 = paid.iter().map(|order| order["lines"][0]["quantity"].as_i64().unwrap()).sum();
        assert_eq!(self.sum_of(Service::Stock, &["a"]).await, UNITS - units, "{name}");
        assert_eq!(self.sum_of(Service::Account, &BUYERS).await, 4 * CREDIT - 300 * units, "{name}");
        assert_eq!(self.sum_of(Service::Points, &BUYERS).await, 3 * units, "{name}");
        for service in self.services {
            assert_eq!(service.peer.get::<Value>("/internal/stats").await.unwrap()["dead_letters"], 0, "{name}");
            service.stop().await;
        }
        paid.len()
    }
}

fn no_limit() -> Arc<Rule> {
    Arc::new(Rule::new("none", live(0), 0))
}

async fn run(seed: u64) -> usize {
    let (mut world, mut random, mut orders) = (World::new().await, Rng::with_seed(seed), Vec::<(&str, String)>::new());
    let terms = json!({"items": [{"sku": "a", "price": 300, "quantity": UNITS / 2}], "per_buyer": 3});
    world.call(Service::Order, "boss", "PUT /api/admin/sales/drop", terms).await.unwrap();
    for round in 0..14 {
        for _ in 0..3 {
            let (buyer, path) =
                (BUYERS[random.usize(..4)], ["/api/orders", "/api/sales/drop/orders"][random.usize(..2)]);
            orders.extend(world.order(buyer, path, random.i64(1..=2)).await.map(|id| (buyer, id)));
        }
        if let Some((buyer, id)) = random.choice(&orders) {
            let route = if random.bool() {
                format!("POST /api/orders/{id}/cancel")
            } else {
                format!("DELETE /api/orders/{id}")
            };
            world.call(Service::Order, buyer, &route, json!({})).await.ok();
        }
        if round == seed % 14 {
            world.call(Service::Order, "boss", "POST /api/admin/sales/drop/end", json!({})).await.ok();
        }
        world.deliver_some(&mut random).await;
    }
    world.deliver_all_newest_first().await;
    world.check(&format!("seed {seed}")).await
}

#[tokio::test]
async fn the_books_agree_however_events_are_repeated_and_reordered() {
    let paid = futures_util::future::join_all((0..SEEDS).map(run)).await;
    assert!(paid.iter().sum::<usize>() as u64 >= SEEDS, "too few orders were paid to show anything: {paid:?}");
}

#[tokio::test]
async fn a_cancellation_that_overtakes_its_order_leaves_nothing_to_take() {
    let mut world = World::new().await;
    let unconfirmed = world.order("ann", "/api/orders", 1).await.unwrap();
    world.collect().await;
    let late = std::mem::take(&mut world.in_flight);
    let confirmed = world.order("bob", "/api/orders", 1).await.unwrap();
    // Stock deducts and the order service hears of it, but the account does not yet.
    for _ in 0..2 {
        world.collect().await;
        for index in 0..world.in_flight.len() {
            world.deliver(index).await;
        }
        world.in_flight.clear();
    }
    world.collect().await;
    world.in_flight.extend(late);

    for id in [unconfirmed, confirmed] {
        assert_eq!(
            world.call(Service::Order, "boss", &format!("DELETE /api/orders/{id}"), json!({})).await.unwrap()["status"],
            "CANCELLED"
        );
    }
    world.deliver_all_newest_first().await;

    assert_eq!(world.check("overtaken").await, 0);
}
