use std::time::Duration;

use super::Drill;
use crate::support::*;

#[tokio::test]
#[ignore = "starts its own servers"]
async fn one_request_is_sent_three_times() {
    let servers = Servers::start();
    let mut drill =
        Drill::begin("One request is sent three times", "One order", servers.split_shop(2, &[]).await).await;
    drill.shop.credit(&["ann"], 3 * PRICE).await;

    let answers = together([(); 3].map(|()| drill.shop.buy_once("ann"))).await;

    assert_eq!(tally(&answers), json!({"201": 1, "200": 2}));
    let id = drill.shop.admin.list("/api/orders?buyer=ann").await[0]["id"].clone();
    assert!(answers.iter().all(|answer| answer.body["id"] == id));
    assert_eq!((&*drill.shop.fate(id.as_str().unwrap()).await, drill.shop.wallet("ann").await.0), ("PAID", 2 * PRICE));
    drill.saw("one 201 and two 200s with the same id, and one charge");
    drill.end_unnoticed().await;
}

#[tokio::test]
#[ignore = "starts its own servers"]
async fn two_race_for_the_last_unit() {
    let (servers, racers) = (Servers::start(), ["ann", "bob"]);
    let fault = "Two buyers race for the last unit, with the precheck up and with it down";
    let expected = "One wins, and the other is refused or cancelled; stock is never negative";
    let mut drill = Drill::begin(fault, expected, servers.split_shop(1, &[]).await).await;
    drill.shop.credit(&racers, 2 * PRICE).await;

    for precheck in ["up", "down"] {
        drill.shop.item(precheck, 1).await;
        if precheck == "down" {
            drill.shop.deployment.kill(Service::Stock);
        }
        let lines = [(precheck, 1)];
        let answers = together(racers.map(|buyer| drill.shop.order(buyer, &lines))).await;
        if precheck == "down" {
            assert!(answers.iter().all(|answer| answer.body["precheck"] == "skipped"));
            drill.recover(async |shop| shop.deployment.restart(Service::Stock).await).await;
        }
        let fate = async |answer: Answer| {
            if answer.status == 201 { drill.shop.fate(&answer.id()).await } else { answer.outcome() }
        };
        let mut fates = together(answers.into_iter().map(fate)).await;
        fates.sort_by_key(|fate| fate != "PAID");
        assert!(fates[0] == "PAID" && fates[1].ends_with("out_of_stock"), "{fates:?}");
        assert_eq!(drill.shop.available(precheck).await, 0);
        drill.saw(format!("precheck {precheck}: {}, with 0 left", fates.join(" and ")));
    }
    drill.end_unnoticed().await;
}

/// The latencies are shown and not judged, because they depend on the machine. What keeps them flat is judged: the
/// excess never reaches the order service.
#[tokio::test]
#[ignore = "starts its own servers"]
async fn load_passes_the_limit() {
    const LIMIT: f64 = 160.0;
    let servers = Servers::start();
    let shop = servers.split_shop(1, &[("SELLOUT_RATE_LIMITS__ORDERS", &LIMIT.to_string())]).await;
    let mut drill = Drill::begin(
        "Load passes the limit",
        "429 for the excess, which never reaches the order service; p99 is only shown",
        shop,
    )
    .await;
    drill.shop.credit(&["script"], 1_000_000 * PRICE).await;
    drill.traffic.brings(300).await;
    let (calm, receipts, began) = (drill.traffic.p99(0), drill.traffic.receipts().len(), std::time::Instant::now());
    let reached = async || {
        let of = |route| {
            format!(r#"sellout_http_requests_total{{role="order",method="POST",route="{route}",status="2xx"}}"#)
        };
        drill.shop.metric(&of("/api/orders")).await + drill.shop.metric(&of("/api/sales/{id}/orders")).await
    };
    let (before, press) = (reached().await, async |_| {
        let mut answers = Vec::new();
        for _ in 0..100 {
            answers.push(drill.shop.buy("script").await);
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
        answers
    });

    let answers: Vec<_> = together((0..40).map(press)).await.into_iter().flatten().collect();

    let (admitted, seconds) = (reached().await - before, began.elapsed().as_secs_f64());
    assert!(admitted <= LIMIT * (1.0 + seconds) + 8.0, "{admitted} were admitted in {seconds} s");
    assert!(answers.iter().any(|answer| answer.status == 429), "the load never passed the limit");
    answers.iter().filter(|answer| answer.status != 201).for_each(|answer| answer.is(429, "rate_limited", "orders"));
    let (refused, pressed) = (&tally(&answers)["rate_limited"], drill.traffic.p99(receipts));
    drill.saw(format!(
        "{refused} got 429 and {admitted} were admitted in {seconds:.1} s; p99 went from {calm:.1?} to {pressed:.1?}"
    ));
    drill.recover(async |_| ()).await;
    drill.end_unnoticed().await;
}
