//! Ordinary orders: their way from `CREATED` to `PAID`, and every way back.

use crate::support::*;

async fn shop_with_ann() -> Shop {
    let shop = Shop::open().await;
    shop.item("a", 10).await;
    shop.item("b", 10).await;
    shop.credit(&["ann"], 10_000).await;
    shop
}

#[tokio::test]
async fn an_order_takes_stock_then_money_and_earns_points() {
    let shop = shop_with_ann().await;
    let body = r#"{"lines": [{"sku": "b", "quantity": 2}, {"sku": "a", "quantity": 1}], "expected_total": 5997,
                   "metadata": {"note": "'); DROP TABLE orders; -- \u0000 🎁"}}"#;

    let answer = shop.buyer("ann").keyed("k").send("POST", "/api/orders", body).await;

    assert_eq!(answer.status, 201);
    let order = answer.ok();
    let expected = json!({
        "id": order["id"], "buyer": "ann", "status": "CREATED", "reason": null, "sale": null, "total": 5997,
        "lines": [{"sku": "b", "quantity": 2, "price": PRICE}, {"sku": "a", "quantity": 1, "price": PRICE}],
        "payment": "balance", "pay_by": null, "metadata": {"note": "'); DROP TABLE orders; -- \0 🎁"},
        "created_at": order["created_at"], "precheck": "passed",
    });
    assert_eq!(order, expected);
    let paid = shop.buyer("ann").get(&format!("/api/orders/{}?wait=60s", order["id"].as_str().unwrap())).await.ok();
    assert_eq!((&paid["status"], &paid["metadata"]), (&json!("PAID"), &expected["metadata"]));
    shop.settle().await;
    assert_eq!((shop.available("a").await, shop.available("b").await), (9, 8));
    assert_eq!(shop.wallet("ann").await, (4003, 59));
    shop.close().await;
}

#[tokio::test]
async fn a_refusal_stores_nothing_so_its_key_can_be_used_again() {
    let shop = shop_with_ann().await;
    let ann = shop.buyer("ann").keyed("k");
    ann.post("/api/orders", cart(&[("a", 6), ("a", 5)])).await.is(409, "out_of_stock", "\"a\"");
    ann.post("/api/orders", cart(&[("A", 1)])).await.is(422, "unknown_item", "\"A\"");
    let stale = json!({"lines": [{"sku": "a", "quantity": 1}], "expected_total": 1500});
    ann.post("/api/orders", stale).await.is(409, "price_changed", "1999");

    assert_eq!(ann.post("/api/orders", cart(&[("a", 1)])).await.status, 201);
    assert_eq!(shop.settle().await, json!({"PAID": 1}));
    shop.close().await;
}

#[tokio::test]
async fn a_repeat_gets_its_order_as_it_now_stands_and_another_request_does_not() {
    let shop = shop_with_ann().await;
    shop.restock("a", -9).await.ok();
    let ann = shop.buyer("ann").keyed("k");
    let id =
        ann.send("POST", "/api/orders", r#"{"lines":[{"sku":"a","quantity":1}],"metadata":{"x":1,"y":2}}"#).await.id();
    shop.settle().await;
    shop.admin.put("/api/admin/items/a", json!({"name": "Dearer", "price": 5000})).await.ok();

    let reordered = r#"{ "metadata": {"y": 2, "x": 1}, "lines": [{"quantity": 1, "sku": "a"}] }"#;
    let repeat = ann.keyed("\"k\"").send("POST", "/api/orders", reordered).await;
    assert_eq!((repeat.status, repeat.headers["idempotent-replayed"].as_bytes()), (200, &b"true"[..]));
    assert_eq!(
        [&repeat.body["id"], &repeat.body["status"], &repeat.body["total"]],
        [&json!(id), &json!("PAID"), &json!(PRICE)]
    );

    let more = reordered.replace("\"quantity\": 1", "\"quantity\": 2");
    ann.send("POST", "/api/orders", more).await.is(422, "idempotency_key_reused", "different");
    shop.buyer("bob").keyed("k").send("POST", "/api/orders", reordered).await.is(409, "out_of_stock", "");
    assert_eq!(shop.settle().await, json!({"PAID": 1}));
    assert_eq!(shop.wallet("ann").await, (10_000 - PRICE, 19));
    shop.close().await;
}

#[tokio::test]
async fn a_buyer_who_cannot_pay_gives_the_stock_back() {
    let shop = shop_with_ann().await;
    let id = shop.order("ann", &[("a", 3), ("b", 3)]).await.id();

    assert_eq!(shop.fate(&id).await, "CANCELLED insufficient_balance");
    shop.settle().await;
    assert_eq!((shop.available("a").await, shop.available("b").await, shop.wallet("ann").await), (10, 10, (10_000, 0)));
    shop.close().await;
}

#[tokio::test]
async fn a_refund_gives_everything_back_once_and_keeps_the_record() {
    let shop = shop_with_ann().await;
    let id = shop.order("ann", &[("a", 2)]).await.id();
    assert_eq!(shop.fate(&id).await, "PAID");
    shop.buyer("ann").post(&format!("/api/orders/{id}/cancel"), json!({})).await.is(409, "wrong_state", "paid");

    let path = format!("/api/orders/{id}");
    for answer in together((0..5).map(|_| shop.admin.delete(&path))).await {
        assert_eq!(answer.ok()["status"], "REFUNDED");
    }

    assert_eq!(shop.settle().await, json!({"REFUNDED": 1}));
    assert_eq!((shop.available("a").await, shop.wallet("ann").await), (10, (10_000, 0)));
    assert_eq!(shop.admin.get("/api/admin/stats").await.ok()["points_issued"], 0);
    shop.close().await;
}

#[tokio::test]
async fn an_unpaid_order_can_be_cancelled_at_either_step() {
    let shop = shop_with_ann().await;
    for (stalled, status) in [(Service::Stock, "CREATED"), (Service::Account, "STOCK_CONFIRMED")] {
        let blockade = shop.deployment.block(stalled);
        let id = shop.order("ann", &[("a", 1)]).await.id();
        let look = async || {
            (shop.admin.get(&format!("/api/orders/{id}?wait=50ms")).await.ok()["status"] == status).then_some(())
        };
        eventually(status, look).await;

        let cancel = format!("/api/orders/{id}/cancel");
        shop.buyer("bob").post(&cancel, json!({})).await.is(404, "not_found", &id);
        assert_eq!(shop.buyer("ann").post(&cancel, json!({})).await.ok()["reason"], "by_buyer");
        assert_eq!(shop.admin.delete(&format!("/api/orders/{id}")).await.ok()["reason"], "by_buyer");
        drop(blockade);

        shop.settle().await;
        assert_eq!((shop.available("a").await, shop.wallet("ann").await), (10, (10_000, 0)));
    }
    shop.close().await;
}

#[tokio::test]
async fn lists_filter_and_page_and_show_a_buyer_only_their_own() {
    let shop = shop_with_ann().await;
    shop.sale(5, json!({})).await;
    let mut anns = vec![shop.buy("ann").await.id()];
    for _ in 0..3 {
        shop.settle().await;
        anns.push(shop.order("ann", &[("a", 1)]).await.id());
    }
    let bobs = [shop.buy("bob").await.id()];
    shop.settle().await;

    let ids = async |client: &Client, query: &str| {
        let orders = client.list(&format!("/api/orders?limit=2&{query}")).await;
        orders.iter().map(|order| order["id"].as_str().unwrap().to_owned()).collect::<Vec<_>>()
    };
    let ann = shop.buyer("ann");
    assert_eq!(ids(&ann, "").await, anns);
    assert_eq!(ids(&ann, "sort=newest").await, anns.iter().rev().cloned().collect::<Vec<_>>());
    assert_eq!(ids(&ann, "sale=drop&status=PAID").await, anns[..1]);
    assert_eq!(ids(&ann, "buyer=bob").await, [""; 0]);
    assert_eq!(ids(&shop.admin, "").await.len(), 5);
    assert_eq!(ids(&shop.admin, "buyer=bob").await, bobs);
    assert_eq!(ids(&shop.admin, "status=PAID").await, anns);
    assert_eq!(ids(&shop.admin, "status=CANCELLED&sale=drop").await, bobs);
    assert_eq!(ids(&shop.admin, "sale=drop").await, [anns[0].clone(), bobs[0].clone()]);
    ann.get(&format!("/api/orders/{}", bobs[0])).await.is(404, "not_found", "");
    shop.close().await;
}

#[tokio::test]
async fn names_that_differ_only_in_case_accent_or_space_are_different_buyers() {
    let shop = Shop::open().await;
    let names = ["ann", "Ann", "ann ", "änn", "🎟\"\\{,}NULL"];
    shop.credit(&names, PRICE).await;
    shop.sale(10, json!({})).await;

    assert_eq!(tally(&together(names.map(|name| shop.buy_once(name))).await), json!({"201": 5}));
    shop.settle().await;
    assert_eq!(together(names.map(|name| shop.wallet(name))).await, [(0, 19); 5]);
    shop.close().await;
}
