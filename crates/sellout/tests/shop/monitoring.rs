//! Logs, timelines, metrics, dashboards and alerts.

use std::process::Command;

use sellout_testbed::{Program, project_file, run};

use crate::support::*;

async fn timeline(shop: &Shop, order: &str) -> Value {
    shop.admin.get(&format!("/api/admin/orders/{order}/timeline")).await.ok()
}

fn steps(timeline: &Value) -> Vec<String> {
    let words = |step: &Value| {
        ["service", "step", "by"].iter().filter_map(|key| step[key].as_str()).collect::<Vec<_>>().join(" ")
    };
    timeline["steps"].as_array().unwrap().iter().map(words).collect()
}

#[tokio::test]
async fn a_timeline_says_where_a_late_order_is_and_then_all_that_happened_to_it() {
    let shop = Shop::open().await;
    shop.credit(&["ann"], PRICE).await;
    shop.item("a", 1).await;
    let blockade = shop.deployment.block(Service::Account);
    let id = shop.order("ann", &[("a", 1)]).await.id();

    let is_confirmed =
        async || Some(timeline(&shop, &id).await).filter(|late| late["order"]["status"] == "STOCK_CONFIRMED");
    let late = eventually("the stock", is_confirmed).await;
    assert_eq!(steps(&late), ["order created ann", "stock taken", "order stock_confirmed"]);
    let place = if shop.deployment.nodes[0].role.is_some() { "queue" } else { "outbox" };
    let is_there =
        async || Some(timeline(&shop, &id).await["waiting"].clone()).filter(|waiting| waiting[0]["place"] == place);
    let waiting = eventually("the event's place", is_there).await;
    assert_eq!(
        (&waiting[0]["from"], &waiting[0]["to"], &waiting[1]),
        (&json!("order"), &json!("account"), &Value::Null)
    );
    assert!(shop.metric("sellout_orders_waiting{receiver=\"account\"}").await >= 1.0);

    drop(blockade);
    shop.settle().await;
    shop.admin.delete(&format!("/api/orders/{id}")).await.ok();
    shop.settle().await;

    let done = timeline(&shop, &id).await;
    let mut later = steps(&done).split_off(3);
    later[4..].sort();
    let expected = [
        "account taken",
        "order paid",
        "points taken",
        "order refunded operator",
        "account returned",
        "points returned",
        "stock returned",
    ];
    assert_eq!(
        (later, &done["waiting"], &done["trace_id"]),
        (expected.map(String::from).into(), &json!([]), &Value::Null)
    );
    shop.close().await;
}

#[tokio::test]
async fn metrics_count_each_order_once_and_take_no_label_from_a_client() {
    let shop = Shop::open().await;
    shop.credit(&["ann"], 2 * PRICE).await;
    shop.item("a", 5).await;
    shop.sale(5, json!({})).await;
    for buyer in ["ann", "penniless"] {
        shop.order(buyer, &[("a", 1)]).await.ok();
        together([(); 2].map(|()| shop.buy_once(buyer))).await;
        shop.settle().await;
    }
    for (method, path) in [
        ("GET", "/chosen-path"),
        ("GET", "/api/sales/chosen-name"),
        ("CHOSEN", "/api/sales"),
        ("GET", "/api/sales/a/chosen"),
    ] {
        shop.anyone.send(method, path, "").await;
    }

    let requests = |role| {
        format!(
            r#"sellout_http_requests_total{{role="{role}",method="POST",route="/api/sales/{{id}}/orders",status="2xx"}}"#
        )
    };
    for (series, expected) in [
        (r#"sellout_orders_total{status="CREATED"}"#, 4.0),
        (r#"sellout_orders_total{status="STOCK_CONFIRMED"}"#, 4.0),
        (r#"sellout_orders_total{status="PAID"}"#, 2.0),
        (r#"sellout_orders_total{status="CANCELLED"}"#, 2.0),
        (r#"sellout_stock_deductions_total{outcome="deducted"}"#, 2.0),
        ("sellout_order_settle_seconds_count", 2.0),
        (&requests("gateway"), 4.0),
        (&requests("order"), 4.0),
    ] {
        assert_eq!(shop.metric(series).await, expected, "{series}");
    }
    for node in &shop.deployment.nodes {
        assert!(!internal_port(node).get("/metrics").await.ok().to_string().to_lowercase().contains("chosen"));
    }
    shop.close().await;
}

#[tokio::test]
async fn the_log_names_orders_and_traces_and_never_a_secret() {
    let shop = Shop::open_with(&[("SELLOUT_LOG__FORMAT", "json"), ("SELLOUT_LOG__LEVEL", "debug")]).await;
    shop.admin.put("/api/admin/users/ann", json!({"password": "correct horse"})).await.ok();
    shop.anyone.post("/api/auth/login", json!({"username": "ann", "password": "wrong horse"})).await;
    let token = shop.anyone.post("/api/auth/login", json!({"username": "ann", "password": "correct horse"})).await.ok()
        ["token"]
        .take();
    shop.credit(&["ann"], PRICE).await;
    shop.item("a", 1).await;

    let answer = shop.anyone.bearing(token.as_str().unwrap()).post("/api/orders", cart(&[("a", 1)])).await;

    let (trace, order) = (answer.trace_id(), answer.id());
    let line: Value = serde_json::from_str(&shop.logs(&["order.paid", &order]).await).unwrap();
    assert_eq!(
        [&line["level"], &line["role"], &line["order_id"], &line["trace_id"]],
        ["INFO", "order", &order, &trace]
    );
    for line in shop.deployment.log().lines() {
        assert!(serde_json::from_str::<Value>(line).is_ok(), "{line}");
        assert!(
            ![SECRET, "horse", "argon2", "eyJ", "Bearer", "guest"].iter().any(|secret| line.contains(secret)),
            "{line}"
        );
    }
    shop.close().await;
}

#[tokio::test]
async fn a_flood_of_requests_does_not_flood_the_log() {
    let (shop, crowd, began) = (Shop::on(Deployment::one_machine(&[]).await), buyers(1000), std::time::Instant::now());
    shop.sale(1000, json!({})).await;

    for wave in crowd.chunks(10) {
        together(wave.iter().map(|buyer| shop.buy(buyer))).await;
        together(wave.iter().map(|buyer| async { shop.anyone.bearing(buyer).get("/api/me").await })).await;
    }

    let lines = shop.deployment.log().lines().count() as u64;
    assert!((1..=60 + 2 * began.elapsed().as_secs()).contains(&lines), "{lines}");
    assert!(shop.metric("sellout_log_lines_left_out_total").await > 0.0);
    shop.close().await;
}

#[test]
#[ignore = "needs promtool"]
fn the_alert_rules_pass_their_tests() {
    for arguments in [["check", "config", "prometheus.yml"], ["test", "rules", "alerts_test.yml"]] {
        let mut promtool = Command::new(Program::Prometheus.path().unwrap().with_file_name("promtool"));
        run(promtool.args(arguments).current_dir(project_file("deploy/prometheus"))).unwrap();
    }
}

fn queries_in(part: &Value) -> Vec<String> {
    match part {
        Value::Array(parts) => parts.iter().flat_map(queries_in).collect(),
        Value::Object(fields) => {
            fields.values().flat_map(queries_in).chain(part["expr"].as_str().map(String::from)).collect()
        }
        _ => Vec::new(),
    }
}

#[tokio::test]
#[ignore = "starts its own servers"]
async fn every_dashboard_query_has_data_and_failing_orders_page_until_they_work_again() {
    let servers = Servers::start();
    let mut shop = servers.split_shop(1, &[]).await;
    let (watch, mut traffic) = (Watch::over(&shop, &servers).await, shop.traffic().await);

    for dashboard in ["services", "runtime", "business"] {
        let json = std::fs::read(project_file(&format!("deploy/grafana/dashboards/{dashboard}.json"))).unwrap();
        let queries = queries_in(&serde_json::from_slice(&json).unwrap());
        assert!(queries.len() > 5);
        for query in queries.iter().map(|query| query.replace("$__rate_interval", "1m")) {
            eventually(&query, async || watch.query(&query).await.into_iter().find(|value| !value.is_nan())).await;
        }
    }
    assert_eq!(watch.receiver_of("HighOrderErrorRate").await, None);

    shop.deployment.kill(Service::Order);
    watch.pages("HighOrderErrorRate").await;
    shop.deployment.restart(Service::Order).await;
    watch.clears("HighOrderErrorRate").await;

    assert!(traffic.finish(&shop).await > 0);
    shop.close().await;
}
