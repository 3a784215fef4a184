//! Crashes, stalls and overload.

use std::cell::RefCell;

use sellout_testbed::Signal;

use crate::support::*;

/// Lets 32 buyers at a time order, and returns once `enough` receipts have been added. Requests are then under way.
async fn burst_until(
    shop: &Shop,
    crowd: &[String],
    receipts: &RefCell<Vec<String>>,
    enough: usize,
    fault: impl FnOnce(),
) {
    let (target, fault) = (receipts.borrow().len() + enough, RefCell::new(Some(fault)));
    let queue = RefCell::new(crowd.iter());
    together((0..32).map(async |_| {
        while let Some(buyer) = { queue.borrow_mut().next() }.filter(|_| fault.borrow().is_some()) {
            let answer = shop.buy_once(buyer).await;
            assert!(matches!(answer.status, 200 | 201 | 503), "{answer:?}");
            if answer.status == 201 && answer.body.is_object() {
                receipts.borrow_mut().push(answer.id());
            }
            if receipts.borrow().len() >= target {
                fault.take().into_iter().for_each(|fault| fault());
            }
        }
    }))
    .await;
    assert!(fault.borrow().is_none(), "the crowd ran out before the fault");
}

#[tokio::test]
async fn kill_9_in_a_burst_loses_no_receipt_and_the_rest_still_sells() {
    let (mut shop, crowd, receipts) = (Shop::open().await, buyers(800), RefCell::default());
    shop.credit(&crowd, 2 * PRICE).await;
    shop.sale(750, json!({"per_buyer": 2})).await;

    for enough in [1, 150, 37, 90] {
        let node = shop.deployment.node(Service::Order);
        burst_until(&shop, &crowd, &receipts, enough, || node.process.signal(Signal::KILL)).await;
        shop.deployment.restart(Service::Order).await;
    }
    shop.settle().await;
    for wave in crowd.chunks(200) {
        together(wave.iter().map(|buyer| shop.buy_once(buyer))).await;
    }

    assert_eq!(shop.settle().await, json!({"PAID": 750}));
    shop.assert_paid(&receipts.take()).await;
    let orders = shop.admin.list("/api/orders?limit=1000").await;
    let winners: std::collections::HashSet<_> = orders.iter().map(|order| &order["buyer"]).collect();
    assert_eq!(winners.len(), 750, "a repeated key made a second order");
    shop.close().await;
}

#[tokio::test]
async fn sigterm_in_a_burst_finishes_what_was_accepted() {
    let (mut shop, crowd, receipts) = (Shop::on(Deployment::one_machine(&[]).await), buyers(1000), RefCell::default());
    shop.credit(&crowd, PRICE).await;
    shop.sale(1000, json!({})).await;

    burst_until(&shop, &crowd, &receipts, 100, || shop.deployment.nodes[0].process.signal(Signal::TERM)).await;
    assert!(shop.deployment.nodes[0].process.wait_for_exit().unwrap().success());

    // Looked at before a restart could finish the work.
    let count = |file: &str, sql: &str| {
        let db = rusqlite::Connection::open(shop.deployment.data_dir().join(file)).unwrap();
        db.query_row(sql, [], |row| row.get::<_, u32>(0)).unwrap() as usize
    };
    let accepted = receipts.borrow().len();
    assert_eq!(count("order.db", "SELECT COUNT(*) FROM orders"), accepted, "an order was stored and not answered");
    assert_eq!(count("order.db", "SELECT COUNT(*) FROM orders WHERE status = 'PAID'"), accepted);
    assert_eq!(count("points.db", "SELECT COUNT(*) FROM ledger"), accepted);
    shop.deployment.restart(Service::Order).await;
    shop.close().await;
}

#[tokio::test]
async fn a_stalled_service_holds_up_no_other_and_catches_up_after_a_crash() {
    let (mut shop, crowd) = (Shop::open().await, buyers(50));
    shop.credit(&crowd, PRICE).await;
    shop.item("a", 50).await;
    let blockade = shop.deployment.block(Service::Points);

    for answer in together(crowd.iter().map(|buyer| shop.order(buyer, &[("a", 1)]))).await {
        assert_eq!(shop.fate(&answer.id()).await, "PAID");
    }
    assert_eq!(shop.admin.get("/api/admin/stats").await.ok()["points_issued"], 0);
    let node = shop.deployment.node(Service::Points);
    let readiness = internal_port(node).get("/readyz").await;
    assert_ne!(readiness.body["roles"]["points"], "ok");
    assert_eq!(readiness.status, if node.runs("order") { 200 } else { 503 }, "a process that can take orders is ready");

    shop.deployment.kill(Service::Points);
    drop(blockade);
    shop.deployment.restart(Service::Points).await;
    assert_eq!(shop.settle().await, json!({"PAID": 50}));
    assert_eq!(shop.admin.get("/api/admin/stats").await.ok()["points_issued"], 50 * 19);
    shop.close().await;
}

#[tokio::test]
async fn more_load_than_the_queue_holds_gets_503_and_stores_nothing() {
    let (shop, crowd) = (Shop::open_with(&[("SELLOUT_CAPACITY__QUEUE", "10")]).await, buyers(200));
    shop.credit(&crowd, PRICE).await;
    shop.sale(200, json!({})).await;

    // The blockade is lifted by the first refusal, which therefore came without waiting for the database.
    let blockade = RefCell::new(Some(shop.deployment.block(Service::Order)));
    let answers = together(crowd.iter().zip(0..).map(async |(buyer, place)| {
        // Spread out, so that some refusal shares no bundle with an order that waits.
        tokio::time::sleep(std::time::Duration::from_millis(2 * place)).await;
        let answer = shop.buy_once(buyer).await;
        drop(blockade.take());
        answer
    }))
    .await;

    answers.iter().find(|answer| answer.status != 201).unwrap().is(503, "overloaded", "nothing was stored");
    assert_eq!(shop.settle().await, json!({"PAID": tally(&answers)["201"]}));
    for buyer in &crowd {
        eventually("room", async || (shop.buy_once(buyer).await.status != 503).then_some(())).await;
    }
    assert_eq!(shop.settle().await, json!({"PAID": 200}));
    shop.close().await;
}
