use std::time::Duration;

use sellout_contract::Time;

use crate::support::*;

#[tokio::test]
async fn a_sale_sets_its_units_aside_and_returns_what_it_does_not_sell() {
    let shop = Shop::open().await;
    shop.item("small", 10).await;
    shop.item("large", 10).await;
    shop.credit(&["ann"], 1000).await;
    let items = json!([{"sku": "small", "price": 100, "quantity": 4}, {"sku": "large", "price": 200, "quantity": 10}]);
    let sale = shop.put_sale(json!({"items": items, "per_buyer": 3})).await;
    assert_eq!(
        [&sale["state"], &sale["items"][0]["sku"], &sale["items"][0]["remaining"]],
        [&json!("open"), &json!("small"), &json!(4)]
    );
    assert_eq!((shop.available("small").await, shop.available("large").await), (6, 0));
    shop.order("ann", &[("large", 1)]).await.is(409, "out_of_stock", "large");

    let ann = shop.buyer("ann");
    let order = ann.post("/api/sales/drop/orders", cart(&[("small", 1), ("large", 2)])).await.ok();
    assert_eq!(
        [&order["status"], &order["sale"], &order["total"]],
        [&json!("STOCK_CONFIRMED"), &json!("drop"), &json!(500)]
    );
    ann.post("/api/sales/drop/orders", cart(&[("small", 1)])).await.is(409, "limit_reached", "3");
    shop.settle().await;

    assert_eq!(shop.admin.post("/api/admin/sales/drop/end", json!({})).await.ok()["state"], "ended");
    shop.settle().await;
    assert_eq!((shop.available("small").await, shop.available("large").await), (9, 8));
    shop.admin.delete(&format!("/api/orders/{}", order["id"].as_str().unwrap())).await.ok();
    shop.settle().await;
    assert_eq!(
        (shop.available("small").await, shop.available("large").await, shop.wallet("ann").await),
        (10, 10, (1000, 0))
    );
    shop.admin.post("/api/admin/sales/drop/resume", json!({})).await.is(409, "wrong_state", "ended");
    shop.close().await;
}

#[tokio::test]
async fn a_sale_with_too_little_stock_is_rejected_and_can_be_put_again() {
    let shop = Shop::open().await;
    shop.item("drop", 4).await;
    let terms = |sku: &str, quantity: i64| json!({"items": [{"sku": sku, "price": 1, "quantity": quantity}]});
    shop.admin.put("/api/admin/sales/drop", terms("dorp", 5)).await.is(422, "unknown_item", "dorp");

    assert_eq!(shop.put_sale(terms("drop", 5)).await["state"], "rejected");
    shop.buy("ann").await.is(409, "sale_not_open", "rejected");
    assert_eq!(shop.available("drop").await, 4);

    shop.restock("drop", 1).await.ok();
    assert_eq!(shop.put_sale(terms("drop", 5)).await["state"], "open");
    assert_eq!(shop.put_sale(terms("drop", 5)).await["state"], "open");
    shop.admin.put("/api/admin/sales/drop", terms("drop", 4)).await.is(409, "wrong_state", "fixed");
    assert_eq!((shop.available("drop").await, shop.left().await), (0, (5, 0)));
    assert_eq!(shop.anyone.list("/api/sales?limit=1").await.len(), 1);
    shop.close().await;
}

#[tokio::test]
async fn a_paused_sale_sells_nothing_but_still_answers_its_winners() {
    let shop = Shop::open().await;
    shop.credit(&["ann", "bob"], PRICE).await;
    shop.sale(5, json!({})).await;
    let id = shop.buy_once("ann").await.id();

    assert_eq!(shop.admin.post("/api/admin/sales/drop/pause", json!({})).await.ok()["state"], "paused");
    shop.buy_once("bob").await.is(409, "sale_not_open", "paused");
    assert_eq!(shop.buy_once("ann").await.id(), id);

    assert_eq!(shop.admin.post("/api/admin/sales/drop/resume", json!({})).await.ok()["state"], "open");
    assert_eq!(shop.buy_once("bob").await.status, 201);
    shop.close().await;
}

#[tokio::test]
async fn held_is_not_sold_out() {
    let shop = Shop::open().await;
    shop.credit(&["bob"], PRICE).await;
    shop.sale(1, json!({})).await;
    let blockade = shop.deployment.block(Service::Account);
    let unaffordable = shop.buy("ann").await.id();
    assert_eq!(shop.left().await, (0, 1));
    shop.buy("bob").await.is(409, "all_held", "drop");

    drop(blockade);
    assert_eq!(shop.fate(&unaffordable).await, "CANCELLED insufficient_balance");
    assert_eq!(shop.fate(&shop.buy("bob").await.id()).await, "PAID");
    shop.buy("cat").await.is(409, "sold_out", "drop");
    assert_eq!(shop.left().await, (0, 0));
    assert_eq!(shop.metric("sellout_refusals_total{code=\"sold_out\"}").await, 1.0);
    shop.close().await;
}

#[tokio::test]
async fn a_sale_opens_and_ends_at_its_instants_on_a_server_in_another_zone() {
    let shop = Shop::open_with(&[("TZ", "America/Los_Angeles")]).await;
    shop.credit(&["ann"], 100 * PRICE).await;
    shop.item("drop", 100).await;
    let from_now = |seconds| Time::now().checked_add(Duration::from_secs(seconds)).unwrap();
    let start = from_now(2);
    let in_beijing = start.checked_add(Duration::from_hours(8)).unwrap().to_string().replace('Z', "+08:00");
    let mut terms =
        json!({"items": [{"sku": "drop", "price": PRICE, "quantity": 100}], "per_buyer": 100, "starts_at": in_beijing});
    assert_eq!(shop.put_sale(terms.clone()).await["starts_at"], start.to_string());

    let first = eventually("the start", async || {
        let (asked_at, answer) = (Time::now(), shop.buy("ann").await);
        assert!(answer.status == 201 || (answer.outcome() == "sale_not_open" && asked_at < start), "{answer:?}");
        (answer.status == 201).then_some(answer.body)
    });
    assert!(first.await["created_at"].as_str().unwrap().parse::<Time>().unwrap() >= start);

    terms["ends_at"] = json!(from_now(1));
    shop.put_sale(terms).await;
    eventually("the rest to return unaided", async || (shop.available("drop").await == 99).then_some(())).await;
    shop.buy("ann").await.is(409, "sale_not_open", "ended");
    shop.close().await;
}
