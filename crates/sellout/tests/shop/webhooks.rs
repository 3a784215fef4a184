//! The notify role, and the storefront in the guide.

use std::collections::BTreeSet;
use std::process::Command;
use std::time::{Duration, Instant};

use axum::http::Response;
use sellout_testbed::{Port, Process, Program, project_file};

use crate::support::*;

fn status(code: u16) -> Option<Response<String>> {
    Response::builder().status(code).header("location", "/elsewhere").body(String::new()).ok()
}

#[tokio::test]
async fn a_silent_endpoint_holds_up_neither_orders_nor_another_endpoint_and_misses_nothing_in_a_crash() {
    let (quick, silent, crowd) = (Endpoint::start().await, Endpoint::start().await, buyers(100));
    silent.answer_with(|_| None);
    let second = [
        ("SELLOUT_WEBHOOKS__SILENT__URL", &*silent.url),
        ("SELLOUT_WEBHOOKS__SILENT__SECRET", WEBHOOK_SECRET),
        ("SELLOUT_WEBHOOKS__SILENT__EVENTS", "order.paid"),
    ];
    let mut shop = Shop::open_with(&quick.as_webhook(&second)).await;
    shop.credit(&crowd, PRICE).await;
    shop.sale(100, json!({})).await;
    let ids =
        |events: &[Value]| events.iter().map(|event| event["id"].as_str().unwrap().to_owned()).collect::<BTreeSet<_>>();

    let orders: Vec<_> =
        together(crowd.iter().map(|buyer| shop.buy(buyer))).await.into_iter().map(Answer::id).collect();

    let expected = |kinds: &[&str]| {
        orders.iter().flat_map(|order| kinds.iter().map(move |kind| format!("{order}.order.{kind}"))).collect()
    };
    eventually("the quick endpoint", async || (ids(&quick.events()) == expected(&["created", "paid"])).then_some(()))
        .await;
    assert_eq!(shop.settle().await, json!({"PAID": 100}));

    shop.deployment.nodes.iter_mut().filter(|node| node.runs("notify")).for_each(|node| node.process.kill());
    let unanswered = silent.heard().len();
    silent.answer_with(|_| status(204));
    shop.deployment.restart(Service::Notify).await;
    shop.use_running_gateways();
    eventually("the other endpoint", async || {
        (ids(&silent.events()[unanswered..]) == expected(&["paid"])).then_some(())
    })
    .await;
    shop.close().await;
}

#[tokio::test]
async fn an_event_that_is_never_taken_is_parked_and_its_replay_goes_to_that_endpoint_alone() {
    let (failing, working) = (Endpoint::start().await, Endpoint::start().await);
    failing.answer_with(|_| status(307));
    let shop = Shop::open_with(&failing.as_webhook(&[
        ("SELLOUT_WEBHOOKS__SHOP__EVENTS", "order.cancelled"),
        ("SELLOUT_WEBHOOKS__SHOP__RETRIES", "10ms,20ms"),
        ("SELLOUT_WEBHOOKS__OTHER__URL", &working.url),
        ("SELLOUT_WEBHOOKS__OTHER__SECRET", WEBHOOK_SECRET),
    ]))
    .await;
    shop.sale(1, json!({})).await;
    let id = shop.buy("penniless").await.id();

    let letter = eventually("the dead letter", async || shop.admin.list("/api/admin/dead-letters?").await.pop()).await;
    assert_eq!([&letter["service"], &letter["type"]], ["notify", "order.cancelled"]);
    assert!(letter["cause"].as_str().unwrap().contains("3 attempts: 307"), "{letter}");
    assert_eq!(
        failing.heard().iter().map(|request| request.uri().to_string()).collect::<Vec<_>>(),
        ["/hooks?from=sellout"; 3]
    );

    failing.answer_with(|_| status(200));
    assert_eq!(
        shop.admin
            .post(&format!("/api/admin/dead-letters/{}/replay", letter["id"].as_str().unwrap()), json!({}))
            .await
            .status,
        204
    );
    assert_eq!(eventually("the replay", async || failing.events().get(3).cloned()).await["data"]["id"], id);
    eventually("the other endpoint", async || (working.events().len() == 2).then_some(())).await;
    shop.close().await;
}

#[tokio::test]
async fn an_endpoint_that_asks_for_time_gets_it() {
    let hook = Endpoint::start().await;
    hook.answer_with(|_| Response::builder().status(429).header("retry-after", "2").body(String::new()).ok());
    let more = [("SELLOUT_WEBHOOKS__SHOP__EVENTS", "sale.created"), ("SELLOUT_WEBHOOKS__SHOP__RETRIES", "1ms,1h")];
    let (shop, began) = (Shop::on(Deployment::one_machine(&hook.as_webhook(&more)).await), Instant::now());
    shop.sale(1, json!({})).await;

    eventually("the retry", async || hook.events().get(1).cloned()).await;

    assert!(began.elapsed() >= Duration::from_secs(2));
    assert!(shop.deployment.command(&["backup", "copy"]).output().unwrap().status.success());
    assert!(shop.deployment.data_dir().with_file_name("copy/notify.db").exists());
    shop.close().await;
}

#[tokio::test]
#[ignore = "needs Python"]
async fn the_guides_storefront_queues_pays_ships_and_refunds() {
    const BUYER_SECRET: &str = "the-storefronts-own-secret-0123456789";
    let port = Port::reserve();
    let url = format!("http://{port}/");
    let settings = [
        ("SELLOUT_AUTH__BUYER_SECRET", BUYER_SECRET),
        ("SELLOUT_WEBHOOKS__SHOP__URL", &url),
        ("SELLOUT_WEBHOOKS__SHOP__SECRET", WEBHOOK_SECRET),
    ];
    let shop = Shop::on(Deployment::one_machine(&settings).await);
    let starts_at = sellout_contract::Time::now().after(Duration::from_secs(1));
    shop.sale(1, json!({"payment": "external", "queue": {"turn": "2m"}, "starts_at": starts_at})).await;
    let token = shop.deployment.command(&["token", "--buyer", "provider", "--payments"]).output().unwrap().stdout;

    let mut command = Command::new(Program::Pika.path().unwrap());
    command.arg(project_file("examples/storefront.py")).args([&port.number.to_string(), "drop", "drop"]);
    command
        .env("SELLOUT_URL", &shop.deployment.gateway_urls()[0])
        .env("PAYMENTS_TOKEN", String::from_utf8(token).unwrap().trim());
    command.env("BUYER_SECRET", BUYER_SECRET).env("WEBHOOK_SECRET", WEBHOOK_SECRET);
    let mut storefront = Process::start(command).unwrap();

    for line in ["charge-1: applied", "charge-2: refund_due", " to ann", "refund charge-2: second"] {
        storefront.wait_for(line, |storefront| storefront.output().contains(line)).unwrap();
    }
    eventually("the refund", async || shop.admin.list("/api/admin/refunds-due?").await.is_empty().then_some(())).await;
    assert_eq!(Client::new([url]).with("webhook-signature", "v1,AAAA").post("/", json!({})).await.status, 401);
    shop.close().await;
}
