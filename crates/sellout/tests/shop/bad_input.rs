//! Each gets a clear error, and stores nothing.

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use crate::support::*;

async fn connect(shop: &Shop, sent: &str) -> TcpStream {
    let mut stream = TcpStream::connect(shop.deployment.nodes[0].public.address()).await.unwrap();
    stream.write_all(sent.as_bytes()).await.unwrap();
    stream
}

/// All that the server says before it hangs up.
async fn last_words(mut stream: TcpStream) -> String {
    let mut text = String::new();
    tokio::time::timeout(std::time::Duration::from_mins(1), stream.read_to_string(&mut text)).await.unwrap().unwrap();
    text
}

#[tokio::test]
async fn a_bad_order_is_refused_with_its_cause() {
    let shop = Shop::open().await;
    shop.item("a", 10).await;
    shop.item("dear", 10).await;
    shop.admin.put("/api/admin/items/dear", json!({"name": "Dear", "price": (1i64 << 53) - 1})).await.ok();
    let with_quantity =
        |quantity: &str| format!(r#"{{"lines": [{{"sku": "a", "quantity": {quantity}}}]}}"#).into_bytes();
    let with_field = |field: &str| format!(r#"{{"lines": [{{"sku": "a", "quantity": 1}}], {field}}}"#).into_bytes();
    let of = |lines: &[(&str, i64)]| cart(lines).to_string().into_bytes();
    let ann = shop.buyer("ann").keyed("k");

    for (body, status, code, cause) in [
        (Vec::new(), 400, "malformed", "not JSON"),
        (b"{\"lines\": 5, ".to_vec(), 400, "malformed", "not JSON"),
        (b"{\"lines\": [{\"sku\": \"\xff\", \"quantity\": 1}]}".to_vec(), 400, "malformed", "lines[0].sku"),
        (b"[".repeat(60_000), 400, "malformed", "not JSON"),
        (b"{}".to_vec(), 422, "invalid", "lines"),
        (of(&[]), 422, "invalid", "1 to 100"),
        (of(&[("a", 1); 101]), 422, "invalid", "1 to 100"),
        (of(&[("a\n", 1)]), 422, "invalid", "control"),
        (of(&[(&"a".repeat(129), 1)]), 422, "invalid", "128"),
        (of(&[("dear", 2)]), 422, "invalid", "total"),
        (with_quantity("0"), 422, "invalid", "lines[0].quantity"),
        (with_quantity("-1"), 422, "invalid", "lines[0].quantity"),
        (with_quantity("10001"), 422, "invalid", "10000"),
        (with_quantity("1.5"), 422, "invalid", "lines[0].quantity"),
        (with_quantity("\"1\""), 422, "invalid", "lines[0].quantity"),
        (with_quantity("18446744073709551617"), 422, "invalid", "lines[0].quantity"),
        (with_field("\"price\": 1"), 422, "invalid", "price"),
        (with_field("\"expected_total\": -1"), 422, "invalid", "expected_total"),
        (with_field(&format!("\"metadata\": \"{}\"", "x".repeat(2047))), 422, "invalid", "metadata"),
        (b" ".repeat(65_537), 413, "too_large", "64 KiB"),
        (b" ".repeat(6 << 20), 413, "too_large", "64 KiB"),
    ] {
        ann.send("POST", "/api/orders", body).await.is(status, code, cause);
    }
    shop.buyer("ann").send("POST", "/api/orders", of(&[("a", 1)])).await.is(
        400,
        "idempotency_key_missing",
        "Idempotency-Key",
    );
    ann.keyed(&"k".repeat(256)).send("POST", "/api/orders", of(&[("a", 1)])).await.is(422, "invalid", "255");
    ann.send("POST", "/api/sales/none/orders", of(&[("a", 1)])).await.is(404, "not_found", "none");
    ann.send("PATCH", "/api/orders", "").await.is(405, "method_not_allowed", "PATCH");
    assert_eq!(shop.settle().await, json!({}));
    shop.close().await;
}

#[tokio::test]
async fn a_bad_query_or_admin_request_is_refused_with_its_cause() {
    let shop = Shop::open().await;
    shop.item("a", 10).await;
    for (query, cause) in [("limit=0", "limit"), ("limit=1001", "1000"), ("status=paid", "PAID"), ("after=7", "after")]
    {
        shop.admin.get(&format!("/api/orders?{query}")).await.is(422, "invalid", cause);
    }
    for wait in ["5", "-1s", "61s"] {
        shop.admin.get(&format!("/api/orders/ord_0000000000000000001?wait={wait}")).await.is(422, "invalid", "wait");
    }
    shop.admin.get("/api/orders/7").await.is(404, "not_found", "ord_");

    let item = json!({"sku": "a", "price": 1, "quantity": 1});
    for (terms, cause) in [
        (json!({"items": [item], "per_byer": 5}), "per_byer"),
        (json!({"items": [item], "per_buyer": 0}), "per_buyer"),
        (json!({"items": [item], "starts_at": "2030-01-01T20:00:00"}), "offset"),
        (json!({"items": [item], "ends_at": "2020-01-01T20:00:00Z"}), "ends_at"),
        (json!({"items": [item, item]}), "twice"),
        (json!({"items": [{"sku": "a", "price": 19.99, "quantity": 1}]}), "items[0].price"),
    ] {
        shop.admin.put("/api/admin/sales/drop", terms).await.is(422, "invalid", cause);
    }
    shop.admin.put("/api/admin/items/a%00", json!({"name": "a", "price": 1})).await.is(422, "invalid", "control");
    let too_many = json!({"credits": vec![json!({"buyer": "ann", "amount": 1}); 10_001]});
    shop.admin.post("/api/admin/credits", too_many).await.is(422, "invalid", "10000");
    shop.admin.keyed("k").send("POST", "/api/admin/credits", b" ".repeat((4 << 20) + 1)).await.is(
        413,
        "too_large",
        "4096 KiB",
    );
    assert_eq!((shop.anyone.list("/api/sales?").await.len(), shop.wallet("ann").await), (0, (0, 0)));
    shop.close().await;
}

#[tokio::test]
async fn slow_and_idle_connections_are_closed_and_hold_nobody_up() {
    let shop = Shop::open_with(&[("SELLOUT_CAPACITY__IDLE_TIMEOUT", "2s")]).await;
    let head = "POST /api/auth/login HTTP/1.1\r\nHost: shop\r\n";
    let silent = connect(&shop, "").await;
    let half_a_head = connect(&shop, head).await;
    let half_a_body = connect(&shop, &format!("{head}Content-Length: 100\r\n\r\n{{")).await;
    let kept_alive = connect(&shop, "GET /api/shop HTTP/1.1\r\nHost: shop\r\n\r\n").await;
    let endless =
        connect(&shop, &format!("{head}Transfer-Encoding: chunked\r\n\r\n10001\r\n{}", " ".repeat(65_537))).await;

    shop.deployment.gateways().get("/api/shop").await.ok();

    assert_eq!((last_words(silent).await, last_words(half_a_head).await), (String::new(), String::new()));
    assert!(last_words(half_a_body).await.contains("the body did not arrive"));
    assert!(last_words(kept_alive).await.starts_with("HTTP/1.1 200"));
    assert!(last_words(endless).await.contains("too_large"));
    shop.close().await;
}

#[tokio::test]
async fn a_connection_past_the_limit_is_told_so() {
    let shop = Shop::open_with(&[("SELLOUT_CAPACITY__CONNECTIONS", "100")]).await;
    let mut idle = Vec::new();
    for _ in 0..100 {
        idle.push(connect(&shop, "").await);
    }

    let words = last_words(connect(&shop, "GET /api/shop HTTP/1.1\r\nHost: shop\r\n\r\n").await).await;

    assert!(
        words.starts_with("HTTP/1.1 503") && words.contains("retry-after") && words.contains("too many connections"),
        "{words}"
    );
    internal_port(&shop.deployment.nodes[0]).get("/healthz").await.ok();
    drop(idle);
    shop.close().await;
}
