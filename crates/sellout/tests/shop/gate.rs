//! The gate, and what gateways share through Redis.

use std::cell::Cell;
use std::time::Instant;

use sellout_testbed::{Backends, Database, Postgres, Redis, Shape, Signal};

use crate::support::*;

const GATE_REFUSALS: &str = "sellout_gate_refusals_total";

async fn two_instances(postgres: &Postgres, redis_url: &str, settings: &[(&str, &str)]) -> Shop {
    let settings = [&[("SELLOUT_REDIS__URL", redis_url)], settings].concat();
    let shop = Shop::on(
        Deployment::start(Shape::Instances, Backends { database: Some(postgres.url()), broker: None }, &settings).await,
    );
    redis_is(&shop, true).await;
    shop
}

async fn redis_is(shop: &Shop, fine: bool) {
    for node in &shop.deployment.nodes {
        eventually("Redis's state", async || {
            ((internal_port(node).get("/readyz").await.body["redis"] == "ok") == fine).then_some(())
        })
        .await;
    }
}

/// Sends 50 buyers who have no order, and checks what they are told.
async fn losers(shop: &Shop, sale: &str, expected: &str) {
    let (path, losers) =
        (format!("/api/sales/{sale}/orders"), (0..50).map(|number| shop.buyer(&format!("loser-{number}"))));
    let answers = together(losers.map(async |loser| loser.post(&path, cart(&[("drop", 1)])).await)).await;
    assert_eq!(tally(&answers), json!({expected: 50}));
}

/// Keeps sending losers until one whole wave of them is turned away by the gateways alone.
async fn until_gated(shop: &Shop, sale: &str, expected: &str) {
    eventually("the gate", async || {
        let before = shop.metric(GATE_REFUSALS).await;
        losers(shop, sale, expected).await;
        (shop.metric(GATE_REFUSALS).await - before == 50.0).then_some(())
    })
    .await;
}

#[tokio::test]
#[ignore = "starts its own servers"]
async fn the_gate_turns_losers_away_but_never_a_winner_and_lapses_before_the_sale_sells_again() {
    let (postgres, redis) = (Postgres::start().unwrap(), Redis::start().unwrap());
    let shop = two_instances(&postgres, &format!("redis://{}", redis.port), &[]).await;
    shop.credit(&["ann", "bob"], 5 * PRICE).await;
    shop.sale(1, json!({})).await;
    shop.admin.post("/api/admin/sales/drop/pause", json!({})).await.ok();
    until_gated(&shop, "drop", "sale_not_open").await;
    shop.admin.post("/api/admin/sales/drop/resume", json!({})).await.ok();
    let anns = shop.buy_once("ann").await.id();
    shop.settle().await;

    until_gated(&shop, "drop", "sold_out").await;
    assert!(redis.ask("keys *").unwrap().contains(":buyers:"));
    for _ in 0..2 {
        assert_eq!(shop.buy_once("ann").await.id(), anns);
        shop.buy("ann").await.is(409, "limit_reached", "");
        shop.buyer("bob").post("/api/sales/drop/orders", cart(&[("dorp", 1)])).await.is(422, "unknown_item", "dorp");
        shop.buyer("bob").send("POST", "/api/sales/drop/orders", cart(&[("drop", 1)]).to_string()).await.is(
            400,
            "idempotency_key_missing",
            "",
        );
    }

    // The unit comes back while both gateways have a gate that does not know Bob. Once he has won, neither may say no.
    until_gated(&shop, "drop", "sold_out").await;
    shop.admin.delete(&format!("/api/orders/{anns}")).await.ok();
    let direct = async || {
        let answers = together((0..4).map(|_| shop.buy_once("bob"))).await;
        answers.into_iter().find(|answer| answer.status == 201)
    };
    let bobs = eventually("the unit to go on sale again", direct).await.id();
    let repeats = together((0..20).map(|_| shop.buy_once("bob"))).await;
    assert_eq!(tally(&repeats), json!({"200": 20}));
    shop.settle().await;
    until_gated(&shop, "drop", "sold_out").await;
    assert_eq!([shop.buy_once("bob").await.id(), shop.buy_once("ann").await.id()], [bobs, anns]);
    shop.close().await;
}

#[tokio::test]
#[ignore = "starts its own servers"]
async fn a_sale_sells_exactly_its_stock_through_a_failover_a_flush_a_freeze_and_a_dead_redis() {
    let (postgres, [mut master, mut replica, sentinel], crowd) =
        (Postgres::start().unwrap(), Redis::behind_sentinel().unwrap(), buyers(4));
    let url = format!("redis+sentinel://{}/shop", sentinel.port);
    let shop = two_instances(&postgres, &url, &[("SELLOUT_RATE_LIMITS__PER_BUYER", "100000")]).await;
    shop.credit(&crowd, 1_000_000 * PRICE).await;
    shop.sale(10, json!({"per_buyer": 10})).await;
    // With an order each, these buyers always pass the gate, and all its refusals are the losers'.
    let firsts: Vec<_> =
        together(crowd.iter().map(|buyer| shop.buy(buyer))).await.into_iter().map(Answer::id).collect();

    // Buyers never stop asking, and each fault is followed by a refund for them to fight over.
    let (is_over, receipts) = (Cell::new(false), std::cell::RefCell::new(firsts));
    let pressing = together(crowd.iter().map(async |buyer| {
        for number in (0..100_000).take_while(|_| !is_over.get()) {
            let client = shop.buyer(buyer).keyed(&number.to_string());
            let answer = client.post("/api/sales/drop/orders", cart(&[("drop", 1)])).await;
            assert!(matches!(answer.status, 201 | 409), "{answer:?}");
            if answer.status == 201 {
                assert_eq!(client.post("/api/sales/drop/orders", cart(&[("drop", 1)])).await.status, 200);
                receipts.borrow_mut().push(answer.id());
            }
        }
    }));
    let faults = async {
        for round in 0..5 {
            eventually("the sale to sell out", async || {
                (receipts.borrow().len() == 10 + round && shop.left().await == (0, 0)).then_some(())
            })
            .await;
            until_gated(&shop, "drop", "sold_out").await;
            match round {
                0 => {
                    master.process.kill();
                    eventually("the failover", async || sentinel.has_promoted(&replica).unwrap().then_some(())).await;
                    replica.ask("flushall").unwrap();
                    eventually("the new master to be used", async || {
                        losers(&shop, "drop", "sold_out").await;
                        replica.ask("keys *").unwrap().contains(":gate").then_some(())
                    })
                    .await;
                }
                1 => _ = replica.ask("flushall").unwrap(),
                2 => replica.process.signal(Signal::STOP),
                3 => replica.process.kill(),
                _ => break,
            }
            let refunded = receipts.borrow()[round].clone();
            shop.admin.delete(&format!("/api/orders/{refunded}")).await.ok();
        }
        is_over.set(true);
    };
    tokio::join!(pressing, faults);

    redis_is(&shop, false).await;
    assert_eq!(shop.settle().await, json!({"PAID": 10, "REFUNDED": 4}));
    shop.item("a", 1).await;
    let ann = shop.buyer(&crowd[0]).keyed("copy");
    assert_eq!(
        tally(&together((0..50).map(|_| ann.post("/api/orders", cart(&[("a", 1)])))).await),
        json!({"200": 49, "201": 1})
    );
    shop.close().await;
}

#[tokio::test]
#[ignore = "starts its own servers"]
async fn sales_spread_over_the_nodes_of_a_cluster() {
    let (postgres, nodes) = (Postgres::start().unwrap(), Redis::cluster().unwrap());
    let shop = two_instances(&postgres, &format!("redis+cluster://{},{}", nodes[0].port, nodes[1].port), &[]).await;
    shop.item("drop", 100).await;
    let terms = json!({"items": [{"sku": "drop", "price": 1, "quantity": 1}], "starts_at": "2099-01-01T00:00:00Z"});

    for number in 0..20 {
        shop.admin.put(&format!("/api/admin/sales/sale-{number}"), terms.clone()).await.ok();
        let report = shop.admin.post(&format!("/api/admin/sales/sale-{number}/preheat"), json!({})).await.ok();
        assert_eq!(report["parts"]["gate"]["ready"], true, "{report}");
    }

    until_gated(&shop, "sale-0", "sale_not_open").await;
    assert!(nodes.iter().all(|node| node.ask("keys *").unwrap().contains(":buyers:")));
    shop.close().await;
}

#[tokio::test]
#[ignore = "starts its own servers"]
async fn a_limit_holds_across_gateways_without_a_command_for_each_request() {
    let (postgres, redis) = (Postgres::start().unwrap(), Redis::start().unwrap());
    let shop =
        two_instances(&postgres, &format!("redis://{}", redis.port), &[("SELLOUT_RATE_LIMITS__PER_BUYER", "10")]).await;
    let (ann, began, mut answers) = (shop.buyer("ann"), Instant::now(), Vec::new());

    while began.elapsed().as_secs() < 5 {
        answers.extend(together((0..20).map(|_| ann.get("/api/shop"))).await);
        tokio::time::sleep(std::time::Duration::from_millis(10)).await;
    }

    // Each gateway by itself would let a burst and then 10 a second through. Together they may only differ by a burst.
    let (admitted, seconds) = (tally(&answers)["200"].as_f64().unwrap(), began.elapsed().as_secs_f64());
    assert!((10.0..=25.0 + 10.0 * seconds).contains(&admitted), "{admitted} in {seconds} s");

    redis.ask("config resetstat").unwrap();
    let (began, crowd) = (Instant::now(), buyers(200));
    for _ in 0..5 {
        let clients: Vec<_> = crowd.iter().map(|buyer| shop.buyer(buyer)).collect();
        assert_eq!(tally(&together(clients.iter().map(|client| client.get("/api/shop"))).await), json!({"200": 200}));
    }
    let stats = eventually("a write", async || {
        Some(redis.ask("info commandstats").unwrap().split_once("cmdstat_xadd:calls=")?.1.to_owned())
    })
    .await;
    let writes: f64 = stats.split(',').next().unwrap().parse().unwrap();
    assert!(
        writes <= 4.0 + 40.0 * began.elapsed().as_secs_f64(),
        "{writes} writes, where two gateways make 20 a second each"
    );
    shop.close().await;
}

#[tokio::test]
#[ignore = "starts its own servers"]
async fn losers_at_the_gate_use_up_no_order_limit_and_a_wrong_password_shows() {
    let redis = Redis::start().unwrap();
    let shop = Shop::on(Deployment::one_machine(&[("SELLOUT_REDIS__URL", &format!("redis://{}", redis.port))]).await);
    shop.sale(1, json!({"starts_at": "2099-01-01T00:00:00Z"})).await;
    shop.deployment.write_settings("[rate_limits]\norders = 150");
    shop.setting_becomes("rate_limits.orders", json!(150)).await;

    let crowd = buyers(300);
    let all_are_gated = async || {
        let before = shop.metric(GATE_REFUSALS).await;
        let answers = together(crowd.iter().map(|buyer| shop.buy(buyer))).await;
        (tally(&answers) == json!({"sale_not_open": 300}) && shop.metric(GATE_REFUSALS).await == before + 300.0)
            .then_some(())
    };
    eventually("the gate to take the crowd off the limit", all_are_gated).await;

    redis.ask("config set requirepass unknown").unwrap();
    redis.ask("--pass unknown client kill type normal").unwrap();
    let says_why = async || {
        internal_port(&shop.deployment.nodes[0]).get("/readyz").await.body["redis"]
            .as_str()?
            .contains("AUTH")
            .then_some(())
    };
    eventually("health to name the cause", says_why).await;
    shop.close().await;
}

#[tokio::test]
async fn preheat_reports_each_part_and_sells_nothing() {
    let shop = Shop::open().await;
    shop.admin.post("/api/admin/sales/drop/preheat", json!({})).await.is(404, "not_found", "drop");
    shop.sale(3, json!({"starts_at": "2099-01-01T00:00:00Z"})).await;
    let unready = async || {
        let report = shop.admin.post("/api/admin/sales/drop/preheat", json!({})).await.ok();
        let parts = report["parts"].as_object().unwrap();
        let unready: Vec<_> =
            parts.iter().filter(|(_, part)| part["ready"] == false).map(|(name, _)| name.clone()).collect();
        assert_eq!((parts.len(), &report["ready"]), (6, &json!(unready.is_empty())));
        unready
    };

    // The first probe opens connections, which may take a busy machine longer than a preheat waits.
    eventually("every part to be ready", async || unready().await.is_empty().then_some(())).await;
    let blockade = shop.deployment.block(Service::Account);
    assert_eq!(unready().await, ["account"]);
    drop(blockade);

    assert_eq!((shop.settle().await, shop.left().await), (json!({}), (3, 0)));
    let soon = sellout_contract::Time::now().checked_add(std::time::Duration::from_secs(8)).unwrap();
    shop.put_sale(json!({"items": [{"sku": "drop", "price": 1, "quantity": 3}], "starts_at": soon})).await;
    let has_preheated = async || shop.deployment.nodes[0].process.output().contains("is preheated").then_some(());
    eventually("the gateway to preheat by itself", has_preheated).await;
    shop.close().await;
}
