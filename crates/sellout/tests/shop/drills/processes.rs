use sellout_testbed::{Node, Signal};

use super::Drill;
use crate::support::*;

async fn breaker(node: &Node, name: &str) -> Value {
    internal_port(node).get("/readyz").await.body["breakers"][name].clone()
}

#[tokio::test]
#[ignore = "starts its own servers"]
async fn stock_is_killed() {
    let servers = Servers::start();
    let expected =
        "The breaker opens, and orders are accepted at once as CREATED; afterwards it closes and the backlog settles";
    let mut drill = Drill::begin("Every stock instance is killed", expected, servers.split_shop(2, &[]).await).await;
    drill.shop.credit(&["ann"], PRICE).await;

    drill.shop.deployment.nodes.iter_mut().filter(|node| node.runs("stock")).for_each(|node| node.process.kill());
    for node in drill.shop.deployment.nodes.iter().filter(|node| node.runs("order")) {
        eventually("the breaker", async || (breaker(node, "precheck").await == "open").then_some(())).await;
    }
    let order = drill.shop.order("ann", &[("drop", 1)]).await.ok();
    assert_eq!([&order["precheck"], &order["status"]], ["skipped", "CREATED"]);
    drill.traffic.brings(100).await;
    assert_eq!(drill.shop.wallet("ann").await.0, PRICE, "money was taken before the stock was secured");
    assert_eq!(drill.shop.anyone.get("/api/items/drop").await.ok()["available"], Value::Null);
    drill.saw(format!(
        "both breakers opened, and {} orders waited as CREATED",
        drill.figure("/orders/CREATED").await.unwrap()
    ));

    drill.recover(async |shop| shop.deployment.restart(Service::Stock).await).await;
    assert_eq!(drill.shop.fate(order["id"].as_str().unwrap()).await, "PAID");
    drill.end_unnoticed().await;
}

#[tokio::test]
#[ignore = "starts its own servers"]
async fn account_then_points_is_down() {
    let servers = Servers::start();
    let expected = "They catch up, and each order is charged and awarded once";
    let mut drill = Drill::begin("Account, then points, is down", expected, servers.split_shop(1, &[]).await).await;

    drill.shop.credit(&["bob"], PRICE).await;
    drill.shop.deployment.kill(Service::Account);
    let uncharged = drill.shop.buy("bob").await.id();
    drill.traffic.brings(140).await;
    let order = drill.shop.admin.get(&format!("/api/orders/{uncharged}")).await.ok();
    assert_eq!(order["status"], "STOCK_CONFIRMED", "a charge was assumed");
    for _ in 0..20 {
        assert_eq!(
            drill.shop.buyer("ann").get("/api/me").await.ok(),
            json!({"buyer": "ann", "balance": null, "points": 0})
        );
    }
    assert_eq!(breaker(&drill.shop.deployment.nodes[0], "account").await, "open");
    let credits = json!({"credits": [{"buyer": "ann", "amount": 1}]});
    drill.shop.admin.post("/api/admin/credits", credits).await.is(503, "unavailable", "account");
    drill.saw(format!("{} orders waited for their charge", drill.figure("/orders/STOCK_CONFIRMED").await.unwrap()));
    drill.recover(async |shop| shop.deployment.restart(Service::Account).await).await;
    assert_eq!(drill.shop.fate(&uncharged).await, "PAID");

    drill.shop.deployment.kill(Service::Points);
    drill.traffic.brings(100).await;
    assert_eq!(drill.shop.fate(drill.traffic.receipts().last().unwrap()).await, "PAID");
    assert_eq!([drill.figure("/points_issued").await, drill.figure("/outbox_pending").await], [None; 2]);
    drill.saw("orders were paid without points");
    drill.recover(async |shop| shop.deployment.restart(Service::Points).await).await;
    drill.end_unnoticed().await;
}

#[tokio::test]
#[ignore = "starts its own servers"]
async fn roles_are_killed_at_random() {
    let (servers, mut random) = (Servers::start(), fastrand::Rng::with_seed(1));
    let fault = "Each role is killed at random, again and again";
    let mut drill = Drill::begin(fault, "No acknowledged order is lost", servers.split_shop(1, &[]).await).await;
    let mut victims: Vec<_> = (0..drill.shop.deployment.nodes.len()).cycle().take(20).collect();
    random.shuffle(&mut victims);

    for victim in &victims {
        drill.traffic.brings(random.usize(1..30)).await;
        drill.shop.deployment.nodes[*victim].process.restart().unwrap();
    }

    drill.saw(format!("{} kills, with no second instance to take over", victims.len()));
    drill.recover(async |_| ()).await;
    drill.end(..).await;
}

#[tokio::test]
#[ignore = "starts its own servers"]
async fn every_role_is_restarted_in_turn() {
    let servers = Servers::start();
    let (fault, expected) =
        ("Every role is restarted in turn, as in an upgrade", "A client that repeats its key sees no failure");
    let mut drill = Drill::begin(fault, expected, servers.split_shop(2, &[]).await).await;

    for index in 0..drill.shop.deployment.nodes.len() {
        let process = &mut drill.shop.deployment.nodes[index].process;
        process.signal(Signal::TERM);
        assert!(process.wait_for_exit().unwrap().success());
        drill.traffic.brings(10).await;
        let start = async |shop: &mut Shop| {
            shop.deployment.nodes[index].process.restart().unwrap();
            shop.deployment.wait_until_ready().await;
        };
        drill.recover(start).await;
    }

    drill.saw("each of 10 processes stopped in good order");
    drill.end_unnoticed().await;
}

#[tokio::test]
#[ignore = "starts its own servers"]
async fn an_instance_is_killed_or_frozen() {
    let servers = Servers::start();
    let fault = "One instance of two is killed, or frozen";
    let mut drill = Drill::begin(fault, "The sale goes on", servers.split_shop(2, &[]).await).await;

    for service in [Service::Order, Service::Stock, Service::Account, Service::Points] {
        drill.shop.deployment.kill(service);
        drill.traffic.flows().await;
        drill.recover(async |shop| shop.deployment.restart(service).await).await;
    }
    for service in [Service::Order, Service::Stock, Service::Points] {
        drill.shop.deployment.node(service).process.signal(Signal::STOP);
        let answers = together((0..30).map(|_| drill.shop.admin.get("/api/admin/stats"))).await;
        assert!(answers.iter().all(|answer| !answer.body.to_string().contains("null")));
        drill.traffic.flows().await;
        drill.recover(async |shop| shop.deployment.node(service).process.signal(Signal::CONT)).await;
    }

    drill.saw("the other instance took its calls and messages");
    drill.end_unnoticed().await;
}

#[tokio::test]
#[ignore = "starts its own servers"]
async fn stock_is_frozen_then_cut_off() {
    let servers = Servers::start();
    let cables = [&servers.postgres.port, &servers.rabbitmq.port].map(|server| Cable::to(server.address()));
    let mut shop = servers
        .split_shop(1, &[("SELLOUT_PRECHECK__TIMEOUT", "300ms"), ("SELLOUT_PRECHECK__BREAKER__PROBE_EVERY", "1s")])
        .await;
    shop.deployment.set(
        Service::Stock,
        "SELLOUT_DATABASE__URL",
        &format!("postgres://postgres@{}/postgres", cables[0].address),
    );
    shop.deployment.set(Service::Stock, "SELLOUT_BROKER__URL", &format!("amqp://guest:guest@{}", cables[1].address));
    shop.deployment.restart(Service::Stock).await;
    let fault = "The only stock instance is frozen; then it is cut off from its database and the broker";
    let mut drill = Drill::begin(fault, "The sale goes on", shop).await;

    for is_cut_off in [false, true] {
        if is_cut_off {
            cables.iter().for_each(Cable::unplug);
        } else {
            drill.shop.deployment.node(Service::Stock).process.signal(Signal::STOP);
        }
        drill.traffic.brings(150).await;
        assert_eq!(breaker(drill.shop.deployment.node(Service::Order), "precheck").await, "open");
        drill.saw(format!("{} orders waited", drill.figure("/orders/CREATED").await.unwrap()));
        cables.iter().for_each(Cable::mend);
        drill.recover(async |shop| shop.deployment.node(Service::Stock).process.signal(Signal::CONT)).await;
    }
    drill.end_unnoticed().await;
}
