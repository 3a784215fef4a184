//! Orders that the shop is paid for itself, and their holds.

use sellout_contract::Time;

use crate::support::*;

fn external(hold: &str) -> Value {
    json!({"payment": "external", "hold": hold})
}

async fn refunds_due(shop: &Shop) -> Vec<String> {
    let due = shop.provider().list("/api/admin/refunds-due?limit=2").await;
    due.iter()
        .map(|refund| format!("{} {} {}", refund["payment_id"], refund["amount"], refund["reason"]).replace('"', ""))
        .collect()
}

fn time(text: &Value) -> Time {
    text.as_str().unwrap().parse().unwrap()
}

#[tokio::test]
async fn one_payment_reported_twenty_times_pays_once_and_never_touches_the_balance() {
    let shop = Shop::open_with(&[("SELLOUT_RATE_LIMITS__PER_BUYER", "10")]).await;
    shop.credit(&["ann"], PRICE).await;
    shop.sale(1, external("1h")).await;
    let id = shop.buy("ann").await.id();
    assert_eq!(shop.fate(&id).await, "STOCK_CONFIRMED");
    shop.buy("bob").await.is(409, "all_held", "");
    assert_eq!(shop.metric("sellout_orders_waiting{receiver=\"account\"}").await, 0.0);
    let report = json!({"payment_id": "p", "amount": PRICE});
    shop.buyer("ann").post(&format!("/api/admin/orders/{id}/payments"), report).await.is(403, "forbidden", "");

    for answer in together((0..20).map(|_| shop.pay(&id, "p", PRICE))).await {
        assert_eq!([&answer.body["outcome"], &answer.body["order"]["status"]], ["applied", "PAID"]);
    }

    assert_eq!(
        (shop.settle().await, shop.wallet("ann").await, refunds_due(&shop).await),
        (json!({"PAID": 1}), (PRICE, 19), vec![])
    );
    shop.close().await;
}

#[tokio::test]
async fn a_payment_after_the_hold_leaves_the_unit_with_its_next_buyer_and_is_due_back_once() {
    let hook = Endpoint::start().await;
    let shop = Shop::open_with(&hook.as_webhook(&[("SELLOUT_WEBHOOKS__SHOP__EVENTS", "payment.refund_due")])).await;
    shop.sale(1, external("300ms")).await;
    let late = shop.buy("ann").await.id();
    eventually("the hold to end", async || (shop.left().await == (1, 0)).then_some(())).await;
    shop.put_sale(json!({"items": [{"sku": "drop", "price": PRICE, "quantity": 1}], "payment": "external"})).await;
    let next = shop.buy("bob").await.id();

    for answer in together((0..5).map(|_| shop.pay(&late, "späte Zahlung/1", PRICE))).await {
        assert_eq!([&answer.body["outcome"], &answer.body["order"]["reason"]], ["refund_due", "expired"]);
    }

    assert_eq!(shop.pay(&next, "in time", PRICE).await.ok()["outcome"], "applied");
    assert_eq!(refunds_due(&shop).await, ["späte Zahlung/1 1999 late"]);
    shop.settle().await;
    let announced =
        eventually("the announcement", async || Some(hook.events()).filter(|events| !events.is_empty())).await;
    assert_eq!((announced.len(), &announced[0]["data"]["order"]), (1, &json!(late)));
    for _ in 0..2 {
        assert!(shop.provider().post("/api/admin/refunds-due/sp%C3%A4te%20Zahlung%2F1/done", json!({})).await.ok()["done_at"].is_string());
    }
    shop.provider().post("/api/admin/refunds-due/in%20time/done", json!({})).await.is(
        404,
        "not_found",
        "no refund is due",
    );
    assert_eq!(refunds_due(&shop).await, [""; 0]);
    shop.close().await;
}

#[tokio::test]
async fn a_payment_that_cannot_be_applied_is_kept_and_so_is_a_refunded_one() {
    let shop = Shop::open_with(&[("SELLOUT_ORDERS__PAYMENT", "external")]).await;
    shop.item("a", 5).await;
    shop.credit(&["bob"], PRICE).await;
    shop.sale(1, json!({})).await;
    let (from_balance, id) = (shop.buy("bob").await.id(), shop.order("ann", &[("a", 1)]).await.id());

    for (order, payment, amount, outcome) in [
        (&id, "a", PRICE - 1, "refund_due"),
        (&id, "a", PRICE, "refund_due"),
        (&id, "b", PRICE, "applied"),
        (&id, "c", PRICE, "refund_due"),
        (&from_balance, "d", PRICE, "refund_due"),
    ] {
        assert_eq!(shop.pay(order, payment, amount).await.ok()["outcome"], outcome, "{payment}");
    }
    shop.pay(&from_balance, "b", PRICE).await.is(422, "idempotency_key_reused", &id);
    shop.pay("ord_0000000000000000001", "e", PRICE).await.is(404, "not_found", "no order");
    together([(); 2].map(|()| async { shop.admin.delete(&format!("/api/orders/{id}")).await.ok() })).await;

    assert_eq!(shop.pay(&id, "b", PRICE).await.ok()["outcome"], "applied");
    assert_eq!(refunds_due(&shop).await, ["a 1998 wrong_amount", "b 1999 refunded", "c 1999 second", "d 1999 second"]);
    shop.settle().await;
    assert_eq!((shop.wallet("ann").await, shop.available("a").await), ((0, 0), 5));

    shop.deployment.tamper(Service::Order, "UPDATE {payments} SET amount = amount + 1 WHERE id = 'b'");
    assert!(shop.audit_command(&[]).1["findings"].to_string().contains("does not account for the payment"));
    shop.deployment.tamper(Service::Order, "UPDATE {payments} SET amount = amount - 1 WHERE id = 'b'");
    shop.close().await;
}

#[tokio::test]
async fn a_hold_can_be_extended_once() {
    let shop = Shop::open().await;
    shop.sale(1, external("1h")).await;
    let order = shop.buy("ann").await.ok();
    let path = format!("/api/orders/{}/extend", order["id"].as_str().unwrap());

    shop.buyer("bob").post(&path, json!({})).await.is(404, "not_found", "");
    for client in [&shop.buyer("ann"), &shop.provider(), &shop.admin] {
        assert_eq!(
            time(&client.post(&path, json!({})).await.ok()["pay_by"]).since(time(&order["created_at"])).as_secs(),
            7200
        );
    }

    let extenders = eventually("the record", async || {
        let mut actions = shop.admin.list("/api/admin/actions?").await;
        actions.retain(|action| action["path"] == path);
        Some(Vec::from_iter(actions.iter().map(|action| action["admin"].clone()))).filter(|admins| !admins.is_empty())
    });
    assert_eq!(extenders.await, ["operator"]);

    shop.deployment.tamper(Service::Order, "UPDATE {holds} SET pay_by = pay_by + 1");
    assert_eq!(shop.audit_command(&[]).1["findings"][0]["subject"], order["id"]);
    shop.deployment.tamper(Service::Order, "UPDATE {holds} SET pay_by = pay_by - 1");

    shop.buyer("ann").post(&path.replace("extend", "cancel"), json!({})).await.ok();
    shop.provider().post(&path, json!({})).await.is(409, "wrong_state", "no longer");
    shop.close().await;
}

#[tokio::test]
async fn cancellations_payments_and_expiry_that_coincide_settle_each_order_one_way() {
    let (shop, crowd) = (Shop::open().await, buyers(30));
    shop.sale(30, external("400ms")).await;

    let race = async |(number, buyer): (usize, &String)| {
        let id = shop.buy(buyer).await.id();
        tokio::time::sleep(std::time::Duration::from_millis(250 + 10 * number as u64)).await;
        let (path, cancel, buyer) =
            (format!("/api/orders/{id}"), format!("/api/orders/{id}/cancel"), shop.buyer(buyer));
        match number % 2 {
            0 => _ = tokio::join!(buyer.post(&cancel, json!({})), shop.admin.delete(&path)),
            _ => return shop.pay(&id, &id, PRICE).await.ok()["outcome"] == "applied",
        }
        false
    };
    let paid = together(crowd.iter().enumerate().map(race)).await.into_iter().filter(|paid| *paid).count();

    shop.settle().await;
    assert_eq!((shop.left().await, refunds_due(&shop).await.len()), ((30 - paid as i64, 0), 15 - paid));
    shop.buy(&crowd[0]).await.ok();
    shop.close().await;
}

#[tokio::test]
async fn a_hold_that_ends_while_the_service_is_down_expires_when_it_starts() {
    let mut shop = Shop::open().await;
    shop.sale(1, external("1s")).await;
    let order = shop.buy("ann").await.ok();

    shop.deployment.nodes.iter_mut().filter(|node| node.runs("order")).for_each(|node| node.process.kill());
    eventually("the deadline", async || (Time::now() > time(&order["pay_by"])).then_some(())).await;
    shop.deployment.restart(Service::Order).await;
    shop.use_running_gateways();

    eventually("the unit", async || (shop.left().await == (1, 0)).then_some(())).await;
    assert_eq!(shop.fate(order["id"].as_str().unwrap()).await, "CANCELLED expired");
    shop.buy("bob").await.ok();
    shop.close().await;
}
