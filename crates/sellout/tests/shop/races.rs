//! Requests that arrive together.

use crate::support::*;

#[tokio::test]
async fn one_unit_and_200_buyers_make_one_paid_order() {
    let (shop, crowd) = (Shop::open().await, buyers(200));
    shop.credit(&crowd, 2 * PRICE).await;
    shop.sale(1, json!({})).await;
    shop.item("last", 1).await;

    let in_sale = together(crowd.iter().map(|buyer| shop.buy(buyer))).await;
    let ordinary = together(crowd.iter().map(|buyer| shop.order(buyer, &[("last", 1)]))).await;

    assert_eq!(tally(&in_sale)["201"], 1);
    assert!(in_sale.iter().chain(&ordinary).all(|answer| matches!(answer.status, 201 | 409)));
    assert_eq!(shop.settle().await["PAID"], 2);
    assert_eq!((shop.left().await, shop.available("last").await), ((0, 0), 0));
    // A balance that was charged and refunded would look the same as one that was never touched, but for its ledger.
    let mut charges = 0;
    for buyer in &crowd {
        let entries = shop.admin.list(&format!("/api/admin/ledgers/account/{buyer}?")).await;
        charges += entries.iter().filter(|entry| entry["cause"] == "order" && entry["state"] != "voided").count();
    }
    assert_eq!(charges, 2);
    shop.close().await;
}

#[tokio::test]
async fn carts_in_opposite_orders_neither_fail_nor_split() {
    let (shop, crowd) = (Shop::open().await, buyers(1000));
    shop.credit(&crowd, 4 * PRICE).await;
    shop.item("a", 2000).await;
    shop.item("b", 1100).await;

    // The second time round, b runs out.
    for paid in [1000, 1100] {
        let carts = [[("a", 1), ("b", 1)], [("b", 1), ("a", 1)]];
        let mut answers = Vec::new();
        for wave in crowd.chunks(250) {
            answers.extend(
                together(wave.iter().zip(carts.iter().cycle()).map(|(buyer, cart)| shop.order(buyer, cart))).await,
            );
        }
        assert!(
            answers.iter().all(|answer| answer.status == 201 || answer.outcome() == "out_of_stock"),
            "{}",
            tally(&answers)
        );
        assert_eq!(shop.settle().await["PAID"], paid);
        assert_eq!((shop.available("a").await, shop.available("b").await), (2000 - paid, 1100 - paid));
    }
    shop.close().await;
}

#[tokio::test]
async fn renames_and_restocks_during_sales_lose_no_unit() {
    let (shop, crowd) = (Shop::open().await, buyers(50));
    shop.credit(&crowd, PRICE).await;
    shop.item("a", 100).await;

    let orders = together(crowd.iter().map(|buyer| shop.order(buyer, &[("a", 1)])));
    let renames =
        (0..20).map(|n| shop.admin.put("/api/admin/items/a", json!({"name": format!("Name {n}"), "price": PRICE})));
    let (orders, renames, restocks) =
        tokio::join!(orders, together(renames), together([5, 5].map(|by| shop.restock("a", by))));

    assert_eq!(
        [tally(&orders), tally(&renames), tally(&restocks)],
        [json!({"201": 50}), json!({"200": 20}), json!({"201": 2})]
    );
    shop.settle().await;
    assert_eq!(shop.available("a").await, 60);
    shop.close().await;
}

#[tokio::test]
async fn a_greedy_buyer_gets_one_and_costs_the_others_nothing() {
    let (shop, crowd) = (Shop::open().await, buyers(100));
    shop.credit(&crowd, 500 * PRICE).await;
    shop.sale(100, json!({})).await;

    let mut greedy = together((0..250).map(|_| shop.buy(&crowd[0]))).await;
    greedy.extend(together((0..250).map(|_| shop.buy(&crowd[0]))).await);
    let others = together(crowd[1..].iter().map(|buyer| shop.buy(buyer))).await;

    assert_eq!([tally(&greedy), tally(&others)], [json!({"201": 1, "limit_reached": 499}), json!({"201": 99})]);
    assert_eq!(shop.settle().await, json!({"PAID": 100}));
    shop.close().await;
}

#[tokio::test]
async fn cancellations_that_coincide_return_the_unit_and_the_allowance_once() {
    let shop = Shop::open().await;
    shop.credit(&["ann"], 5 * PRICE).await;
    shop.sale(3, json!({})).await;
    let blockade = shop.deployment.block(Service::Account);
    let path = format!("/api/orders/{}", shop.buy("ann").await.id());

    let (ann, cancel) = (shop.buyer("ann"), format!("{path}/cancel"));
    let by_ann = together((0..10).map(|_| ann.post(&cancel, json!({}))));
    let (by_ann, by_admin) = tokio::join!(by_ann, together((0..10).map(|_| shop.admin.delete(&path))));
    drop(blockade);

    assert_eq!([tally(&by_ann), tally(&by_admin)], [json!({"200": 10}), json!({"200": 10})]);
    assert_eq!(shop.left().await, (3, 0));
    assert_eq!(tally(&together((0..3).map(|_| shop.buy("ann"))).await), json!({"201": 1, "limit_reached": 2}));
    assert_eq!(shop.settle().await, json!({"CANCELLED": 1, "PAID": 1}));
    assert_eq!(shop.wallet("ann").await, (4 * PRICE, 19));
    shop.close().await;
}

#[tokio::test]
async fn fifty_copies_of_a_request_have_one_effect() {
    let shop = Shop::open().await;
    shop.sale(1, json!({})).await;
    shop.item("last", 0).await;
    let (ann, admin) = (shop.buyer("ann"), shop.admin.keyed("k"));

    for (client, path, body) in [
        (admin.clone(), "/api/admin/credits", json!({"credits": [{"buyer": "ann", "amount": 3 * PRICE}]})),
        (admin, "/api/admin/stock", json!({"adjustments": [{"sku": "last", "delta": 1}]})),
        (ann.keyed("1"), "/api/sales/drop/orders", cart(&[("drop", 1)])),
        (ann.keyed("2"), "/api/orders", cart(&[("last", 1)])),
    ] {
        let answers = together((0..50).map(|_| client.post(path, body.clone()))).await;
        assert_eq!(tally(&answers), json!({"200": 49, "201": 1}), "{path}");
        assert!(answers.iter().all(|answer| answer.body["id"] == answers[0].body["id"]));
    }
    assert_eq!(shop.settle().await, json!({"PAID": 2}));
    assert_eq!((shop.wallet("ann").await, shop.available("last").await), ((PRICE, 38), 0));
    shop.close().await;
}

#[tokio::test]
async fn one_balance_pays_for_only_one_of_many_orders() {
    let shop = Shop::open().await;
    shop.item("a", 100).await;
    shop.credit(&["ann"], PRICE).await;

    together((0..40).map(|_| shop.order("ann", &[("a", 1)]))).await;

    assert_eq!(shop.settle().await, json!({"CANCELLED": 39, "PAID": 1}));
    assert_eq!((shop.wallet("ann").await, shop.available("a").await), ((0, 19), 99));
    shop.close().await;
}
