//! Identical instances, and what can go wrong with them and with their database.

use std::time::Duration;

use sellout_testbed::{Backends, Database, MySql, Postgres, Process, Shape, Signal, create_database, mysql, psql};

use crate::support::*;

async fn instances_on(url: String) -> Shop {
    Shop::on(Deployment::start(Shape::Instances, Backends { database: Some(url), broker: None }, &[]).await)
}

#[tokio::test]
#[ignore = "starts its own servers"]
async fn after_a_switchover_nothing_is_read_from_the_old_primary() {
    let [primary, standby] = Postgres::with_synchronous_standby().unwrap();
    let shop = instances_on(format!("postgres://postgres@{},{}/postgres", primary.port, standby.port)).await;
    let mut traffic = shop.traffic().await;

    psql(&primary.url(), "ALTER SYSTEM SET default_transaction_read_only = on").unwrap();
    psql(&primary.url(), "SELECT pg_reload_conf()").unwrap();
    standby.promote().unwrap();
    traffic.flows().await;

    traffic.finish(&shop).await;
    shop.close().await;
}

#[tokio::test]
#[ignore = "starts its own servers"]
async fn what_a_dead_instance_left_is_delivered_by_the_other() {
    let (postgres, crowd) = (Postgres::start().unwrap(), buyers(20));
    let mut shop = instances_on(postgres.url()).await;
    shop.credit(&crowd, PRICE).await;
    shop.sale(20, json!({})).await;
    let blockade = shop.deployment.block(Service::Account);
    assert_eq!(tally(&together(crowd.iter().map(|buyer| shop.buy(buyer))).await), json!({"201": 20}));

    shop.deployment.kill(Service::Order);
    drop(blockade);

    shop.use_running_gateways();
    assert_eq!(shop.settle().await, json!({"PAID": 20}));
    shop.close().await;
}

#[tokio::test]
#[ignore = "starts its own servers"]
async fn an_instance_that_freezes_with_the_sale_locked_does_not_stall_the_other() {
    let postgres = Postgres::start().unwrap();
    let shop = instances_on(postgres.url()).await;
    shop.credit(&["ann", "bob"], PRICE).await;
    shop.sale(5, json!({})).await;
    shop.settle().await;
    let buy_at = async |node: usize, buyer: &str| {
        let gateway = Client::new([format!("http://{}", shop.deployment.nodes[node].public)]);
        gateway
            .bearing(&sign(json!({"sub": buyer}), SECRET))
            .keyed("k")
            .post("/api/sales/drop/orders", cart(&[("drop", 1)]))
            .await
    };

    // Ann's transaction locks the sale, waits at the blockade to insert her order, and is frozen there.
    let blockade = shop.deployment.block(Service::Order);
    let freeze_then_buy = async {
        const WAITING: &str =
            "SELECT count(*) FROM pg_locks WHERE NOT granted AND relation = 'sellout_order.orders'::regclass";
        eventually("Ann's insert", async || (psql(&postgres.url(), WAITING).unwrap() == "1").then_some(())).await;
        shop.deployment.nodes[0].process.signal(Signal::STOP);
        drop(blockade);
        let bobs = buy_at(1, "bob").await;
        shop.deployment.nodes[0].process.signal(Signal::CONT);
        bobs
    };
    let (anns, bobs) = tokio::join!(buy_at(0, "ann"), freeze_then_buy);

    assert_eq!((anns.status, bobs.status, buy_at(0, "ann").await.status), (503, 201, 201));
    assert_eq!(shop.settle().await, json!({"PAID": 2}));
    shop.close().await;
}

#[tokio::test]
#[ignore = "starts its own servers"]
async fn a_commit_that_lands_late_and_unheard_is_delivered_and_found_by_its_repeat() {
    let postgres = Postgres::start().unwrap();
    let cable = Cable::to(postgres.port.address());
    let shop = instances_on(format!("postgres://postgres@{}/postgres?sslmode=disable", cable.address)).await;
    cable.cut_commit_after("unlucky");
    shop.item("a", 10).await;
    let unlucky = shop.buyer("unlucky").keyed("k");

    unlucky.post("/api/orders", cart(&[("a", 1)])).await.is(503, "unavailable", "may not have been saved");
    // One of these goes to the other instance. It commits first, unless the two happen to share a row of counts.
    let newer = together([(); 2].map(|()| shop.order("ann", &[("a", 1)])));
    let (newer, ()) = tokio::join!(newer, async {
        tokio::time::sleep(Duration::from_millis(100)).await;
        cable.mend();
    });

    assert_eq!(tally(&newer), json!({"201": 2}));
    assert_eq!(shop.settle().await, json!({"CANCELLED": 3}));
    assert_eq!(unlucky.post("/api/orders", cart(&[("a", 1)])).await.status, 200);
    assert!(
        shop.deployment.nodes.iter().all(|node| !node.process.output().contains("stuck")),
        "the outbox did not deliver it"
    );
    shop.close().await;
}

#[tokio::test]
#[ignore = "starts its own servers"]
async fn it_runs_behind_pgbouncer_in_transaction_mode() {
    let postgres = Postgres::start().unwrap();
    let pooler = postgres.behind_pgbouncer().unwrap();
    let shop = instances_on(pooler.url()).await;
    let mut traffic = shop.traffic().await;
    traffic.flows().await;
    assert_eq!(traffic.finish(&shop).await, 0);
    shop.close().await;
}

#[tokio::test]
#[ignore = "starts its own servers"]
async fn each_service_can_have_a_database_of_its_own_but_not_one_that_loses_commits() {
    let postgres = Postgres::start().unwrap();
    psql(&postgres.url(), "CREATE DATABASE postgres_stock").unwrap();
    let (backends, stock_url) =
        (Backends { database: Some(postgres.url()), broker: None }, format!("{}_stock", postgres.url()));
    let shop =
        Shop::on(Deployment::start(Shape::Instances, backends, &[("SELLOUT_DATABASE__STOCK_URL", &stock_url)]).await);
    shop.item("a", 7).await;
    assert_eq!(psql(&stock_url, "SELECT amount FROM sellout_stock.balances").unwrap(), "7");
    assert!(!shop.deployment.data_dir().exists());

    psql(&stock_url, "ALTER DATABASE postgres_stock SET synchronous_commit = false").unwrap();
    let mut third = Process::start(shop.deployment.command(&["serve"])).unwrap();
    assert_eq!(third.wait_for_exit().unwrap().code(), Some(2));
    assert!(third.output().contains("synchronous_commit is off"), "{}", third.output());
    psql(&stock_url, "ALTER DATABASE postgres_stock RESET synchronous_commit").unwrap();
    shop.close().await;
}

#[tokio::test]
#[ignore = "starts its own servers"]
async fn on_mysql_a_service_can_have_its_own_database_and_similar_names_are_different_buyers() {
    let server = MySql::start().unwrap();
    let account_url = create_database(&server.url(), "_account").unwrap();
    let backends = Backends { database: Some(server.url()), broker: None };
    let settings = [("SELLOUT_DATABASE__ACCOUNT_URL", &*account_url)];
    let shop = Shop::on(Deployment::start(Shape::Instances, backends, &settings).await);
    let crowd = ["ann", "Ann", "ann ", "änn", "🎟", "🎫"];
    shop.credit(&crowd, PRICE).await;
    shop.sale(10, json!({})).await;

    assert_eq!(tally(&together(crowd.map(|buyer| shop.buy(buyer))).await), json!({"201": 6}));

    assert_eq!(shop.settle().await, json!({"PAID": 6}));
    assert_eq!(mysql(&account_url, "SELECT COUNT(*), SUM(amount) FROM sellout_account_balances").unwrap(), "6\t0");
    assert_eq!(mysql(&server.url(), "SHOW TABLES LIKE 'sellout_account%'").unwrap(), "");
    shop.close().await;
}
