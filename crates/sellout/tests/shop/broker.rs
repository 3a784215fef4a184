//! A process per role, and what can go wrong with RabbitMQ between them.

use std::process::Command;

use sellout_testbed::{Backends, Process, Program, Shape, Signal};

use crate::support::*;

async fn readiness(shop: &Shop, service: Service) -> Answer {
    internal_port(shop.deployment.node(service)).get("/readyz").await
}

async fn health_says(shop: &Shop, service: Service, cause: &str) -> u16 {
    let says = async || {
        Some(readiness(shop, service).await).filter(|answer| answer.body["broker"].as_str().unwrap().contains(cause))
    };
    eventually(&format!("health to say {cause:?}"), says).await.status
}

async fn pending(shop: &Shop) -> Option<i64> {
    shop.admin.get("/api/admin/stats").await.ok()["outbox_pending"].as_i64()
}

#[tokio::test]
#[ignore = "starts its own servers"]
async fn services_start_before_the_broker_and_its_virtual_host() {
    let mut servers = Servers::start();
    servers.rabbitmq.crash();
    let backends = Backends { broker: Some(servers.rabbitmq.url().replace("%2f", "shop")), ..servers.backends() };
    let mut shop = Shop::on(Deployment::launch(Shape::Split(1), backends, &[]));

    assert_eq!(health_says(&shop, Service::Stock, "refused").await, 503);
    assert_eq!(health_says(&shop, Service::Order, "refused").await, 200);
    shop.item("a", 1).await;
    shop.credit(&["ann"], PRICE).await;
    let id = shop.order("ann", &[("a", 1)]).await.id();
    assert_eq!(pending(&shop).await, Some(1));

    servers.rabbitmq.restart().unwrap();
    assert_eq!(health_says(&shop, Service::Stock, "vhost shop not found").await, 503);
    servers.rabbitmq.control(&["add_vhost", "shop"]).unwrap();
    servers.rabbitmq.control(&["set_permissions", "--vhost", "shop", "guest", ".*", ".*", ".*"]).unwrap();

    shop.deployment.wait_until_ready().await;
    assert_eq!(shop.fate(&id).await, "PAID");
    assert!(shop.deployment.nodes.iter().all(|node| !node.process.output().contains("guest:guest")));
    shop.close().await;
}

#[tokio::test]
#[ignore = "starts its own servers"]
async fn orders_go_on_through_three_restarts_and_a_memory_alarm() {
    let mut servers = Servers::start();
    let shop = servers.split_shop(1, &[]).await;
    let mut traffic = shop.traffic().await;

    for crashes in [false, true, true] {
        if crashes {
            servers.rabbitmq.crash();
            traffic.flows().await;
            assert!(pending(&shop).await >= Some(30));
        }
        servers.rabbitmq.restart().unwrap();
        eventually("the outbox to drain", async || pending(&shop).await.filter(|events| *events < 30)).await;
        traffic.flows().await;
    }

    servers.rabbitmq.control(&["set_vm_memory_high_watermark", "0"]).unwrap();
    assert_eq!(health_says(&shop, Service::Order, "alarm").await, 200);
    traffic.flows().await;
    servers.rabbitmq.control(&["set_vm_memory_high_watermark", "0.4"]).unwrap();

    assert_eq!(traffic.finish(&shop).await, 0);
    shop.close().await;
}

#[tokio::test]
#[ignore = "starts its own servers"]
async fn what_the_broker_loses_is_sent_again_or_repaired() {
    let servers = Servers::start();
    let (mut shop, outsider) = (servers.split_shop(1, &[]).await, servers.outsider().await);
    shop.credit(&["ann"], 10 * PRICE).await;
    shop.sale(5, json!({"per_buyer": 5})).await;
    shop.item("a", 10).await;

    // Nobody hears an event: it comes back, and its publisher declares the bindings again.
    // Account is frozen meanwhile. If it restored its own binding first, the broker would return nothing.
    shop.deployment.node(Service::Account).process.signal(Signal::STOP);
    for queue in ["sellout.stock", "sellout.account"] {
        outsider.unbind(queue, "order.created").await;
    }
    let unheard = shop.order("ann", &[("a", 1)]).await.id();
    eventually("the deduction", async || (shop.available("a").await == 9).then_some(())).await;
    shop.deployment.node(Service::Account).process.signal(Signal::CONT);
    assert_eq!(shop.fate(&unheard).await, "PAID");
    assert!(!shop.deployment.node(Service::Order).process.output().contains("stuck"), "the return went unnoticed");

    // A queue is deleted with an order and a new sale in it: both are stuck, and are sent again unaided.
    shop.deployment.kill(Service::Stock);
    let stuck = shop.order("ann", &[("a", 1)]).await.id();
    shop.admin.put("/api/admin/sales/next", json!({"items": [{"sku": "a", "price": 1, "quantity": 1}]})).await.ok();
    shop.admin.post("/api/admin/sales/drop/end", json!({})).await.ok();
    eventually("the messages", async || (outsider.look_at("sellout.stock").await.0 >= 3).then_some(())).await;
    outsider.channel.queue_delete("sellout.stock".into(), Default::default()).await.unwrap();
    shop.deployment.restart(Service::Stock).await;
    assert_eq!(shop.fate(&stuck).await, "PAID");
    eventually("the sale", async || (shop.anyone.get("/api/sales/next").await.ok()["state"] == "open").then_some(()))
        .await;

    // Only the points binding goes, and another queue hides that from the publisher. No order is stuck.
    eventually("the points", async || (shop.wallet("ann").await.1 == 2 * 19).then_some(())).await;
    outsider.bind_own_queue("outsider", "order.paid").await;
    shop.deployment.node(Service::Points).process.signal(Signal::STOP);
    outsider.unbind("sellout.points", "order.paid").await;
    let pointless = shop.order("ann", &[("a", 1)]).await.id();
    eventually("order.paid", async || (outsider.look_at("outsider").await.0 > 0).then_some(())).await;
    shop.deployment.restart(Service::Points).await;

    let (code, report) = shop.audit_command(&[]);
    let named: Vec<_> =
        report["findings"].as_array().unwrap().iter().map(|finding| [&finding["book"], &finding["subject"]]).collect();
    assert_eq!((code, json!(named)), (1, json!([["stock", "drop"], ["points", pointless]])), "{report:#}");
    let (code, report) = shop.audit_command(&["--repair"]);
    assert_eq!((code, &report["resent"]), (0, &json!(2)), "{report:#}");
    assert_eq!((shop.wallet("ann").await, shop.available("drop").await), ((7 * PRICE, 3 * 19), 5));
    shop.close().await;
}

#[tokio::test]
#[ignore = "starts its own servers"]
async fn a_consumer_whose_queue_is_deleted_during_a_burst_comes_back() {
    let servers = Servers::start();
    let (shop, outsider, crowd) = (servers.split_shop(1, &[]).await, servers.outsider().await, buyers(64));
    shop.credit(&crowd, 100 * PRICE).await;
    shop.sale(10_000, json!({"per_buyer": 100})).await;
    let burst = together(crowd.iter().map(async |buyer| {
        for _ in 0..10 {
            shop.buy(buyer).await.ok();
        }
    }));
    let delete = async {
        eventually("a charge", async || (shop.wallet(&crowd[0]).await.0 < 99 * PRICE).then_some(())).await;
        outsider.channel.queue_delete("sellout.account".into(), Default::default()).await.unwrap();
    };

    tokio::join!(burst, delete);

    let are_all_paid = async || (shop.admin.get("/api/admin/stats").await.ok()["orders"]["PAID"] == 640).then_some(());
    eventually("the lost orders to be sent again", are_all_paid).await;
    assert_eq!(shop.wallet(&crowd[0]).await.0, 90 * PRICE);
    shop.close().await;
}

#[tokio::test]
#[ignore = "starts its own servers"]
async fn bad_messages_are_parked_once_and_a_duplicate_changes_nothing() {
    let servers = Servers::start();
    let (shop, outsider) = (servers.split_shop(1, &[]).await, servers.outsider().await);
    outsider.bind_own_queue("outsider", "order.created").await;
    shop.credit(&["ann"], 10 * PRICE).await;
    shop.item("a", 10).await;
    let id = shop.order("ann", &[("a", 1)]).await.id();
    shop.settle().await;

    let message = outsider.channel.basic_get("outsider".into(), Default::default()).await.unwrap().unwrap().delivery;
    assert_eq!(message.properties.content_type().as_ref().unwrap().as_str(), "application/cloudevents-batch+json");
    assert_eq!(*message.properties.delivery_mode(), Some(2));
    let good = serde_json::from_slice::<Value>(&message.data).unwrap()[0].clone();
    assert_eq!([&good["type"], &good["data"]["id"], &good["data"]["status"]], ["order.created", &id, "CREATED"]);

    let mut negative = good.clone();
    negative["data"]["lines"][0]["quantity"] = json!(-5);
    let unknown = json!([{"specversion": "1.0", "id": "1", "source": "/x", "type": "order.shipped", "data": {}}]);
    for body in [String::new(), "\0not JSON".to_owned(), unknown.to_string(), json!([negative, good]).to_string()] {
        outsider.publish("", "sellout.stock", body.as_bytes()).await;
        outsider.publish("", "sellout.stock", body.as_bytes()).await;
    }
    assert_eq!(shop.fate(&shop.order("ann", &[("a", 1)]).await.id()).await, "PAID");

    let parked =
        async || Some(shop.admin.list("/api/admin/dead-letters?limit=3").await).filter(|letters| letters.len() >= 4);
    let letters = eventually("four dead letters", parked).await;
    assert_eq!((letters.len(), shop.available("a").await), (4, 8));
    assert_eq!(shop.metric("sellout_duplicate_events_total{role=\"stock\"}").await, 2.0);
    shop.logs(&["duplicate", "stock", &id]).await;
    for letter in letters {
        let path = format!("/api/admin/dead-letters/{}", letter["id"].as_str().unwrap());
        shop.admin.post(&format!("{path}/replay"), json!({})).await.is(409, "wrong_state", "still fails");
        assert_eq!(shop.admin.delete(&path).await.status, 204);
    }
    shop.close().await;
}

#[tokio::test]
#[ignore = "starts its own servers"]
async fn an_outsiders_full_queue_stops_no_order() {
    let servers = Servers::start();
    let (shop, outsider) = (servers.split_shop(1, &[]).await, servers.outsider().await);
    let policy = r#"{"max-length": 2, "overflow": "reject-publish"}"#;
    servers.rabbitmq.control(&["set_policy", "tiny", "^outsider$", policy, "--apply-to", "queues"]).unwrap();
    outsider.bind_own_queue("outsider", "order.paid").await;

    assert_eq!(shop.traffic().await.finish(&shop).await, 0);
    shop.logs(&["refuses events"]).await;
    shop.close().await;
}

#[tokio::test]
#[ignore = "starts its own servers"]
async fn the_broker_is_reached_over_tls_only_if_its_certificate_is_trusted() {
    let servers = Servers::start();
    let url = format!("amqps://guest:guest@localhost:{}/", servers.rabbitmq.tls_port.number);
    let backends = Backends { database: None, broker: Some(url) };
    let [right, wrong] =
        [&servers.rabbitmq.certificates, &servers.postgres.certificates].map(|own| own.authority.to_str().unwrap());

    for authority in [wrong, right] {
        let shop =
            Shop::on(Deployment::start(Shape::OneMachine, backends.clone(), &[("SSL_CERT_FILE", authority)]).await);
        if authority == right {
            shop.sale(1, json!({})).await;
            assert_eq!(shop.fate(&shop.buy("ann").await.id()).await, "CANCELLED insufficient_balance");
        } else {
            health_says(&shop, Service::Order, "certificate").await;
        }
        shop.close().await;
    }
}

#[tokio::test]
#[ignore = "starts its own servers"]
async fn the_example_consumer_handles_each_paid_order_once() {
    let (servers, folder) = (Servers::start(), tempfile::TempDir::new().unwrap());
    let (shop, outsider) = (servers.split_shop(1, &[]).await, servers.outsider().await);
    let mut command = Command::new(Program::Pika.path().unwrap());
    command.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/ship_paid_orders.py")).arg(servers.rabbitmq.url());
    command.current_dir(&folder);
    let mut consumer = Process::start(command).unwrap();
    consumer.wait_for("the consumer", |consumer| consumer.output().contains("waiting")).unwrap();
    outsider.bind_own_queue("outsider", "order.paid").await;
    shop.credit(&["ann", "bob"], PRICE).await;
    shop.sale(5, json!({})).await;

    let first = shop.buy("ann").await.id();
    consumer.wait_for("the first shipment", |consumer| consumer.output().contains(&first)).unwrap();
    consumer.kill();
    shop.buy("penniless").await.ok();
    shop.settle().await;
    let message = outsider.channel.basic_get("outsider".into(), Default::default()).await.unwrap().unwrap().delivery;
    outsider.publish("", "shipping", &message.data).await;
    eventually("the duplicate", async || (outsider.look_at("shipping").await.0 > 0).then_some(())).await;
    let second = shop.buy("bob").await.id();
    consumer.restart().unwrap();
    consumer.wait_for("the second shipment", |consumer| consumer.output().contains(&second)).unwrap();

    let output = consumer.output();
    let shipped: Vec<_> = output.lines().filter(|line| line.starts_with("ship ")).collect();
    assert_eq!(shipped, [format!("ship {first} to ann"), format!("ship {second} to bob")]);
    shop.close().await;
}
