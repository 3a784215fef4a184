//! The routes behind the console. The pages themselves are tested in a browser, from `crates/console`.

use crate::support::*;

#[tokio::test]
async fn a_limit_that_is_changed_in_the_console_reaches_every_instance_and_outlasts_them() {
    let mut shop = Shop::open().await;
    for (key, value, cause) in [
        ("auth.secret", json!(SECRET), "not a limit"),
        ("flow.typo", json!(1), "not a limit"),
        ("flow.deductions", json!(0.5), "whole number"),
    ] {
        shop.admin.put(&format!("/api/admin/settings/{key}"), json!({"value": value})).await.is(422, "invalid", cause);
    }
    for (key, value) in [
        ("flow.deductions", json!(5000)),
        ("rate_limits.per_buyer", json!(900)),
        ("precheck.breaker.slow_call", json!("750ms")),
    ] {
        assert_eq!(shop.admin.put(&format!("/api/admin/settings/{key}"), json!({"value": value})).await.status, 204);
    }

    shop.deployment.nodes.iter_mut().for_each(|node| node.process.restart().unwrap());
    shop.deployment.wait_until_ready().await;
    shop.use_running_gateways();

    let shown = shop.setting_becomes("rate_limits.per_buyer", json!("900")).await;
    assert_eq!(shown["settings"]["precheck.breaker.slow_call"]["source"], "console");
    let has_reached_stock = async || {
        (shop.admin.get("/api/admin/settings").await.ok()["rules"]["flow.deductions"]["per_second"] == 5000)
            .then_some(())
    };
    eventually("stock to follow", has_reached_stock).await;
    shop.admin.delete("/api/admin/settings/rate_limits.per_buyer").await.ok();
    shop.setting_becomes("rate_limits.per_buyer", json!("0")).await;
    shop.close().await;
}

#[tokio::test]
async fn what_admins_change_is_recorded_without_passwords_refusals_or_repeats() {
    let shop = Shop::open().await;
    shop.admin.put("/api/admin/users/ann", json!({"password": "correct horse"})).await.ok();
    for _ in 0..2 {
        shop.admin
            .keyed("k")
            .post("/api/admin/credits", json!({"credits": [{"buyer": "ann", "amount": 5}]}))
            .await
            .ok();
    }
    shop.admin.post("/api/admin/sales/none/end", json!({})).await.is(404, "not_found", "");
    for dry_run in [true, false] {
        shop.admin
            .send("POST", &format!("/api/admin/imports/credits?dry_run={dry_run}"), "buyer,amount\nann,1")
            .await
            .ok();
    }

    let actions = eventually("the record", async || {
        Some(shop.admin.list("/api/admin/actions?limit=2").await).filter(|all| all.len() >= 3)
    })
    .await;

    let mut shown: Vec<_> =
        actions.iter().map(|action| json!([action["path"], action["admin"], action["detail"]])).collect();
    shown.sort_by_key(Value::to_string);
    let expected = json!([
        ["/api/admin/credits", "operator", r#"{"credits":[{"amount":5,"buyer":"ann"}]}"#],
        ["/api/admin/imports/credits", "operator", "Imported 1 credit, of which 1 made a change."],
        ["/api/admin/users/ann", "operator", null],
    ]);
    assert_eq!(json!(shown), expected);
    assert_eq!(shop.admin.list("/api/admin/users?").await, [json!({"name": "ann", "roles": ["USER"]})]);
    shop.close().await;
}

#[tokio::test]
async fn health_lists_every_instance_and_the_pulse_shows_a_sales_traffic() {
    let shop = Shop::open().await;
    shop.sale(1, json!({"payment": "external"})).await;
    together(buyers(10).iter().map(|buyer| shop.buy(buyer))).await;

    eventually("the pulse", async || {
        let samples = shop.admin.get("/api/admin/sales/drop/pulse").await.ok();
        let shows = |figure: &str| samples.as_array().unwrap().iter().any(|sample| sample[figure].as_f64() > Some(0.0));
        shop.buy("one more").await;
        ["refusals", "p99_ms"].into_iter().all(shows).then_some(())
    })
    .await;

    let blockade = shop.deployment.block(Service::Points);
    let roles = shop.admin.get("/api/admin/health").await.ok()["roles"].take();
    drop(blockade);
    let ready = ["gateway", "order", "stock", "account", "points"]
        .map(|role| roles[role]["instances"][0]["ready"].as_bool().unwrap());
    assert_eq!(ready, [true, true, true, true, false], "{roles:#}");
    shop.close().await;
}

#[tokio::test]
async fn only_the_pages_own_files_are_served_and_they_may_load_nothing_else() {
    let shop = Shop::on(Deployment::one_machine(&[]).await);
    for path in ["/", "/console", "/assets/shared/api.js"] {
        let page = shop.anyone.get(path).await;
        assert!(
            page.headers["content-security-policy"]
                .to_str()
                .unwrap()
                .starts_with("default-src 'none'; script-src 'self';")
        );
        assert_eq!(
            shop.anyone.with("if-none-match", page.headers["etag"].to_str().unwrap()).get(path).await.status,
            304
        );
    }
    for path in ["/assets/../Cargo.toml", "/assets/%2e%2e/Cargo.toml", "/console/x"] {
        shop.anyone.get(path).await.is(404, "not_found", "");
    }
    shop.admin.post("/api/admin/demo/crowd", json!({})).await.is(404, "not_found", "");
    shop.close().await;
}
