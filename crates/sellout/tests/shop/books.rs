//! Items, stock, credits, and the ledgers and figures that explain them.

use crate::support::*;

#[tokio::test]
async fn a_ledger_explains_every_quantity_and_balance() {
    let shop = Shop::open_with(&[("SELLOUT_POINTS__PER", "1000")]).await;
    shop.credit(&["ann"], 10_000).await;
    shop.sale(5, json!({})).await;
    shop.restock("drop", 7).await.ok();
    shop.buy("ann").await.ok();
    shop.settle().await;
    let refunded = shop.order("ann", &[("drop", 2)]).await.id();
    shop.settle().await;
    shop.admin.delete(&format!("/api/orders/{refunded}")).await.ok();
    shop.admin.post("/api/admin/sales/drop/end", json!({})).await.ok();
    shop.settle().await;

    let ledger = async |path: &str| {
        let entries = shop.admin.list(&format!("/api/admin/ledgers/{path}?limit=2")).await;
        let line =
            |entry: &Value| json!([entry["cause"], entry["state"], entry["amount"], entry["net"], entry["note"]]);
        entries.iter().map(line).collect::<Value>()
    };
    let stock = json!([
        ["adjustment", "taken", 5, 5, "operator"],
        ["sale", "taken", -5, -1, "drop"],
        ["adjustment", "taken", 7, 7, "operator"],
        ["order", "returned", -2, 0, null],
    ]);
    assert_eq!((ledger("stock/drop").await, shop.available("drop").await), (stock, 11));
    let account = json!([
        ["adjustment", "taken", 10_000, 10_000, "operator"],
        ["order", "taken", -1999, -1999, null],
        ["order", "returned", -3998, 0, null],
    ]);
    assert_eq!(ledger("account/ann").await, account);
    assert_eq!(ledger("points/ann").await, json!([["order", "taken", 1, 1, null], ["order", "returned", 3, 0, null]]));
    assert_eq!(
        shop.admin.get("/api/admin/buyers/ann").await.ok(),
        json!({"buyer": "ann", "balance": 8001, "points": 1})
    );

    let orders = json!({"CREATED": 0, "STOCK_CONFIRMED": 0, "PAID": 1, "CANCELLED": 0, "REFUNDED": 1});
    let stats = json!({"orders": orders, "points_issued": 1, "outbox_pending": 0, "dead_letters": 0});
    assert_eq!(shop.admin.get("/api/admin/stats").await.ok(), stats);
    shop.close().await;
}

#[tokio::test]
async fn bulk_changes_apply_whole_or_not_at_all() {
    let (shop, crowd) = (Shop::open().await, buyers(10_000));
    shop.item("a", 5).await;
    shop.item("b", 5).await;
    shop.credit(&crowd, 7).await;
    let adjust =
        |sku: &str, delta: i64| json!({"adjustments": [{"sku": "a", "delta": 1}, {"sku": sku, "delta": delta}]});
    let credit = |amount: i64| json!({"credits": [{"buyer": "buyer-0", "amount": 1}, {"buyer": "buyer-9999", "amount": amount}]});

    shop.admin.post("/api/admin/stock", adjust("b", -6)).await.is(409, "out_of_stock", "\"b\"");
    shop.admin.post("/api/admin/stock", adjust("c", 1)).await.is(422, "unknown_item", "\"c\"");
    shop.admin.post("/api/admin/credits", credit(-8)).await.is(409, "insufficient_balance", "buyer-9999");
    shop.admin.post("/api/admin/credits", credit((1 << 53) - 1)).await.is(422, "invalid", "buyer-9999");
    assert_eq!((shop.available("a").await, shop.wallet("buyer-0").await), (5, (7, 0)));

    shop.admin.post("/api/admin/stock", adjust("b", -5)).await.ok();
    shop.admin.post("/api/admin/credits", credit(-7)).await.ok();
    let items = json!([
        {"sku": "a", "name": "a", "price": PRICE, "available": 6},
        {"sku": "b", "name": "b", "price": PRICE, "available": 0},
    ]);
    assert_eq!(json!(shop.anyone.list("/api/items?limit=1").await), items);
    assert_eq!((shop.wallet("buyer-0").await, shop.wallet("buyer-9999").await), ((8, 0), (0, 0)));
    shop.close().await;
}

#[tokio::test]
async fn a_sku_is_any_text() {
    let shop = Shop::open().await;
    let (sku, path) = ("007/é ?#%", "007%2F%C3%A9%20%3F%23%25");
    shop.admin.put(&format!("/api/admin/items/{path}"), json!({"name": "<b>Free</b>", "price": 0})).await.ok();
    shop.restock(sku, 2).await.ok();

    assert_eq!(shop.fate(&shop.order("penniless", &[(sku, 1)]).await.id()).await, "PAID");
    let item = json!({"sku": sku, "name": "<b>Free</b>", "price": 0, "available": 1});
    assert_eq!(shop.anyone.get(&format!("/api/items/{path}")).await.ok(), item);
    shop.item("z", 1).await;
    assert_eq!(shop.anyone.list("/api/items?limit=1").await.len(), 2);
    shop.close().await;
}

#[tokio::test]
async fn an_event_that_can_never_succeed_is_parked_and_spares_its_neighbours() {
    let (shop, crowd) = (Shop::open().await, buyers(20));
    shop.credit(&crowd, PRICE).await;
    shop.sale(20, json!({})).await;
    let blockade = shop.deployment.block(Service::Account);
    let ids: Vec<_> = together(crowd.iter().map(|buyer| shop.buy(buyer))).await.into_iter().map(Answer::id).collect();
    let set_payment =
        |payment: &str| format!("UPDATE {{orders}} SET payment = '{payment}' WHERE id = {}", &ids[7][4..]);
    shop.deployment.tamper(Service::Order, &set_payment("shells"));
    drop(blockade);

    let parked = eventually("a dead letter", async || shop.admin.list("/api/admin/dead-letters?").await.pop()).await;
    assert_eq!([&parked["service"], &parked["type"]], ["order", "account.charged"]);
    assert!(parked["cause"].as_str().unwrap().contains("shells") && parked["body"].as_str().unwrap().contains(&ids[7]));
    for id in ids.iter().filter(|id| **id != ids[7]) {
        assert_eq!(shop.fate(id).await, "PAID");
    }

    let letter = format!("/api/admin/dead-letters/{}", parked["id"].as_str().unwrap());
    shop.admin.post(&format!("{letter}/replay"), json!({})).await.is(409, "wrong_state", "shells");
    shop.deployment.tamper(Service::Order, &set_payment("balance"));
    shop.admin.post(&format!("{letter}/replay"), json!({})).await.ok();
    shop.admin.delete(&letter).await.is(404, "not_found", "dead letter");
    assert_eq!(shop.settle().await, json!({"PAID": 20}));
    shop.close().await;
}
