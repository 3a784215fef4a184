//! A sale's queue: the draw, turns and the waitlist.

use aws_lc_rs::{digest, hmac};

use crate::support::*;

const QUEUE: &str = "/api/sales/drop/queue";
const FAR_OFF: &str = "2999-01-01T00:00:00Z";

async fn join(shop: &Shop, buyer: &str, units: i64) -> Value {
    shop.buyer(buyer).post(QUEUE, cart(&[("drop", units)])).await.ok()
}

async fn place(shop: &Shop, buyer: &str) -> Value {
    shop.buyer(buyer).get(QUEUE).await.ok()
}

async fn becomes(shop: &Shop, buyer: &str, state: &str) -> Value {
    eventually(&format!("{buyer} to be {state}"), async || {
        Some(place(shop, buyer).await).filter(|place| place["state"] == state)
    })
    .await
}

fn hex(bytes: impl AsRef<[u8]>) -> String {
    bytes.as_ref().iter().map(|byte| format!("{byte:02x}")).collect()
}

#[tokio::test]
async fn the_draw_follows_the_published_key_whoever_was_quick_and_outlasts_a_crash() {
    let (mut shop, crowd) = (Shop::open().await, buyers(40));
    shop.sale(3, json!({"queue": {"turn": "1h"}, "starts_at": FAR_OFF})).await;
    let before = shop.anyone.get("/api/sales/drop").await.ok()["queue"].clone();
    for buyer in &crowd {
        let place = join(&shop, buyer, 1).await;
        assert_eq!(
            [&place["state"], &place["ahead"], &place["ticket"], &place["outlook"]],
            [&json!("waiting"), &Value::Null, &Value::Null, &json!("not_started")]
        );
    }
    assert_eq!(shop.buyer(&crowd[0]).delete(QUEUE).await.ok()["state"], "closed");
    together(crowd.iter().map(|buyer| join(&shop, buyer, 1))).await;
    shop.deployment.restart(Service::Order).await;

    let terms = json!({"items": [{"sku": "drop", "price": PRICE, "quantity": 3}], "queue": {"turn": "1h"}, "starts_at": "2020-01-01T00:00:00Z"});
    shop.put_sale(terms).await;
    let latecomer = join(&shop, "latecomer", 1).await;
    let places = together(crowd.iter().map(|buyer| place(&shop, buyer))).await;
    let key =
        shop.admin.post("/api/admin/sales/drop/end", json!({})).await.ok()["queue"]["key"].as_str().unwrap().to_owned();

    assert_eq!(
        (&before["key"], &before["commitment"]),
        (&Value::Null, &json!(hex(digest::digest(&digest::SHA256, key.as_bytes()))))
    );
    let ticket = |buyer: &String| {
        hex(hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, key.as_bytes()), buyer.as_bytes()))[..15].to_owned()
    };
    let mut drawn: Vec<_> = crowd.iter().map(ticket).zip(places).collect();
    drawn.sort_by(|one, other| one.0.cmp(&other.0));
    for (position, (ticket, place)) in drawn.into_iter().enumerate() {
        let expected = position
            .checked_sub(3)
            .map_or(json!(["admitted", null, ticket]), |ahead| json!(["waiting", ahead, ticket]));
        assert_eq!(json!([place["state"], place["ahead"], place["ticket"]]), expected);
    }
    assert_eq!([&latecomer["ahead"], &latecomer["outlook"]], [&json!(37), &json!("all_held")]);
    assert_eq!(place(&shop, "latecomer").await["state"], "closed");
    shop.buyer("too late").post(QUEUE, cart(&[("drop", 1)])).await.is(409, "sale_not_open", "ended");
    shop.settle().await;
    assert_eq!(shop.available("drop").await, 3);
    shop.close().await;
}

#[tokio::test]
async fn when_those_whose_turn_it_is_walk_away_the_next_get_in() {
    let hook = Endpoint::start().await;
    let (shop, crowd) =
        (Shop::open_with(&hook.as_webhook(&[("SELLOUT_WEBHOOKS__SHOP__EVENTS", "queue.admitted")])).await, buyers(6));
    shop.sale(2, json!({"queue": {"turn": "300ms"}})).await;

    for buyer in &crowd {
        join(&shop, buyer, 1).await;
    }

    for buyer in &crowd {
        becomes(&shop, buyer, "missed").await;
    }
    shop.buy(&crowd[5]).await.is(403, "not_admitted", "not your turn");
    let turns = eventually("six turns", async || Some(hook.events()).filter(|events| events.len() == 6)).await;
    let mut turns: Vec<_> =
        turns.iter().map(|turn| (turn["id"].as_str().unwrap(), turn["data"]["buyer"].as_str().unwrap())).collect();
    turns.sort_by_key(|(_, buyer)| *buyer);
    assert_eq!(turns.iter().map(|(_, buyer)| *buyer).collect::<Vec<_>>(), crowd);
    eventually("the units", async || (shop.left().await == (2, 0)).then_some(())).await;
    shop.close().await;
}

#[tokio::test]
async fn units_that_come_back_go_to_the_first_who_fits_and_a_larger_wish_keeps_its_place() {
    let shop = Shop::open().await;
    shop.credit(&["ann", "bob", "big", "small"], 2 * PRICE).await;
    shop.sale(2, json!({"queue": {"turn": "1h"}, "per_buyer": 2})).await;
    shop.buyer("ann").get(QUEUE).await.is(404, "not_found", "not in");
    shop.buyer("ann").post(QUEUE, cart(&[("drop", 3)])).await.is(409, "sold_out", "ever");
    let mut orders = Vec::new();
    for buyer in ["ann", "bob"] {
        assert_eq!(join(&shop, buyer, 1).await["state"], "admitted");
        shop.buyer(buyer).post("/api/sales/drop/orders", cart(&[("drop", 2)])).await.is(403, "not_admitted", "so many");
        orders.push(shop.buy_once(buyer).await.id());
        assert_eq!((shop.buy_once(buyer).await.status, &place(&shop, buyer).await["state"]), (200, &json!("ordered")));
    }
    shop.settle().await;
    join(&shop, "big", 2).await;
    let waiting = shop.buyer("small").post(QUEUE, cart(&[("drop", 1)])).await;
    assert_eq!(
        [&waiting.body["ahead"], &waiting.body["outlook"], &waiting.body["ask_again_in"]],
        [&json!(1), &json!("sold_out"), &json!(1)]
    );
    assert_eq!(waiting.headers["retry-after"], "1");

    shop.admin.delete(&format!("/api/orders/{}", orders[0])).await.ok();
    becomes(&shop, "small", "admitted").await;
    shop.buy("big").await.is(403, "not_admitted", "not your turn");
    shop.admin.delete(&format!("/api/orders/{}", orders[1])).await.ok();
    assert_eq!((&place(&shop, "big").await["ahead"], shop.left().await), (&json!(0), (1, 1)));
    shop.buyer("small").delete(QUEUE).await.ok();

    becomes(&shop, "big", "admitted").await;
    assert_eq!(shop.admin.get("/api/admin/audit").await.ok()["ok"], true);
    assert_eq!(shop.fate(&shop.buy("big").await.id()).await, "PAID");
    assert_eq!(shop.left().await, (1, 0));
    shop.close().await;
}

#[tokio::test]
async fn a_crowd_that_joins_and_orders_at_once_gets_exactly_the_stock() {
    let (shop, crowd) = (Shop::open().await, buyers(200));
    shop.credit(&crowd, PRICE).await;
    shop.sale(20, json!({"queue": {"turn": "1h"}})).await;

    let answers = together(crowd.iter().map(async |buyer| (join(&shop, buyer, 1).await, shop.buy(buyer).await))).await;

    assert!(answers.iter().all(|(place, order)| (place["state"] == "admitted") == (order.status == 201)));
    assert_eq!(shop.settle().await, json!({"PAID": 20}));
    let mut ahead: Vec<_> = together(crowd.iter().map(|buyer| place(&shop, buyer)))
        .await
        .iter()
        .filter_map(|place| place["ahead"].as_i64())
        .collect();
    ahead.sort_unstable();
    assert_eq!(ahead, Vec::from_iter(0..180));
    shop.close().await;
}

#[tokio::test]
async fn in_a_long_queue_the_estimate_of_who_is_ahead_is_close() {
    let (shop, crowd) = (Shop::on(Deployment::one_machine(&[]).await), buyers(1600));
    shop.sale(100, json!({"queue": {}, "starts_at": FAR_OFF})).await;
    for wave in crowd.chunks(100) {
        together(wave.iter().map(|buyer| join(&shop, buyer, 1))).await;
    }
    shop.put_sale(json!({"items": [{"sku": "drop", "price": PRICE, "quantity": 100}], "queue": {}, "starts_at": "2020-01-01T00:00:00Z"})).await;

    let mut places = Vec::new();
    for wave in crowd.chunks(100) {
        places.extend(
            together(wave.iter().map(|buyer| place(&shop, buyer)))
                .await
                .into_iter()
                .filter(|place| place["state"] == "waiting"),
        );
    }

    places.sort_by_key(|place| place["ticket"].to_string());
    assert_eq!(places.len(), 1500);
    assert!(places.iter().zip(0..).all(|(place, truly)| (place["ahead"].as_i64().unwrap() - truly).abs() < 200));
    assert_eq!(join(&shop, "latecomer", 1).await["ahead"], 1500);
    shop.close().await;
}
