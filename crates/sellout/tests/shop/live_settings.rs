//! Edits to the settings file while a shop runs, and the rules that they set.

use crate::support::*;

#[tokio::test]
async fn an_edit_takes_effect_and_a_bad_one_leaves_the_last_good_settings() {
    let shop = Shop::open().await;
    shop.sale(100, json!({})).await;
    let crowd = buyers(40);
    let buy_all = async || together(crowd.iter().map(|buyer| shop.buy(buyer))).await;

    shop.deployment.write_settings("currency = 'EUR'\n[rate_limits]\norders = 2\nper_buyer = 7\n");
    let shown = shop.setting_becomes("rate_limits.orders", json!(2)).await;
    let of = |key: &str| {
        json!([shown["settings"][key]["value"], shown["settings"][key]["source"], shown["settings"][key]["live"]])
    };
    assert_eq!(of("rate_limits.orders"), json!([2, "file", true]));
    assert_eq!(of("rate_limits.per_buyer"), json!(["0", "environment", true]));
    assert_eq!(of("auth.secret"), json!(["(hidden)", "environment", false]));
    assert_eq!(
        (of("currency"), &shown["problems"]),
        (json!(["USD", "default", false]), &json!(["`currency` has changed, and needs a restart"]))
    );
    assert!(!shown.to_string().contains(SECRET) && !shown.to_string().contains("guest"));
    assert_eq!(shown["breakers"]["precheck"], "closed");
    buy_all().await.iter().find(|answer| answer.status != 201).unwrap().is(429, "rate_limited", "orders");
    assert!(shop.admin.get("/api/admin/settings").await.ok()["rules"]["rate_limits.orders"]["hits"].as_u64() > Some(0));

    shop.deployment.write_settings("[rate_limits]\nordres = 0\n");
    let says_why = async || {
        shop.admin.get("/api/admin/settings").await.ok()["problems"][0]
            .as_str()?
            .contains("rate_limits.ordres")
            .then_some(())
    };
    eventually("the bad edit to be noticed", says_why).await;
    assert!(tally(&buy_all().await)["rate_limited"].as_u64() > Some(0));

    shop.deployment.write_settings("");
    assert_eq!(shop.setting_becomes("rate_limits.orders", json!(0)).await["problems"], json!([]));
    assert_eq!(tally(&buy_all().await)["rate_limited"], Value::Null);
    shop.close().await;
}

#[tokio::test]
async fn beyond_their_flow_rules_prechecks_are_skipped_and_deductions_wait() {
    let (shop, crowd) = (Shop::open().await, buyers(200));
    shop.credit(&crowd, PRICE).await;
    shop.item("a", 200).await;
    shop.deployment.write_settings("[flow]\nprechecks = 1\ndeductions = 1\n");
    let rules = async || shop.admin.get("/api/admin/settings").await.ok()["rules"].clone();
    let are_in_force =
        |rules: &Value| rules["flow.prechecks"]["per_second"] == 1 && rules["flow.deductions"]["per_second"] == 1;
    shop.setting_becomes("flow.deductions", json!(1)).await;
    eventually("the rules", async || Some(rules().await).filter(are_in_force)).await;

    let orders: Vec<_> =
        together(crowd.iter().map(|buyer| shop.order(buyer, &[("a", 1)]))).await.into_iter().map(Answer::ok).collect();

    let skipped = orders.iter().filter(|order| order["precheck"] == "skipped").count();
    assert!((100..200).contains(&skipped), "{skipped}");
    eventually("a deduction to have waited", async || {
        (rules().await["flow.deductions"]["hits"].as_u64() > Some(0)).then_some(())
    })
    .await;
    assert!(shop.available("a").await > 100);
    shop.deployment.write_settings("");
    assert_eq!(shop.settle().await, json!({"PAID": 200}));
    shop.close().await;
}

#[tokio::test]
async fn only_listed_origins_may_call_from_a_page() {
    let shop = Shop::open().await;
    let from = |origin: &str| shop.anyone.with("origin", origin);
    let allowed = |answer: Answer| {
        answer.headers.get("access-control-allow-origin").map(|origin| origin.to_str().unwrap().to_owned())
    };
    assert_eq!(allowed(from("https://shop.example").get("/api/sales").await), None);

    shop.deployment.write_settings("cors_origins = ['https://Shop.example/']");
    shop.setting_becomes("cors_origins", json!(["https://Shop.example/"])).await;

    let preflight = async |origin| {
        from(origin).with("access-control-request-method", "POST").send("OPTIONS", "/api/orders", "").await
    };
    let asked = preflight("https://shop.example").await;
    assert!(
        asked.status == 204
            && asked.headers["access-control-allow-headers"].to_str().unwrap().contains("idempotency-key")
    );
    assert_eq!(allowed(asked).unwrap(), "https://shop.example");
    assert_eq!(allowed(from("https://shop.example").get("/api/me").await).unwrap(), "https://shop.example");
    assert_eq!(allowed(preflight("https://shop.example.org").await), None);
    shop.close().await;
}

#[tokio::test]
async fn an_address_is_limited_whatever_it_claims_unless_a_trusted_proxy_says_so() {
    let shop = Shop::open_with(&[("SELLOUT_RATE_LIMITS__PER_ADDRESS", "2")]).await;
    let refused = async |address: fn(usize) -> String| {
        let clients: Vec<_> = (0..60).map(|number| shop.anyone.with("x-forwarded-for", &address(number))).collect();
        tally(&together(clients.iter().map(|client| client.get("/api/shop"))).await)["rate_limited"].is_u64()
    };
    assert!(refused(|number| format!("198.51.100.{number}")).await);

    shop.deployment.write_settings("trusted_proxies = ['127.0.0.0/8']");
    shop.setting_becomes("trusted_proxies", json!(["127.0.0.0/8"])).await;

    assert!(!refused(|number| format!("198.51.100.{number}")).await);
    assert!(refused(|number| format!("2001:db8::{number}")).await, "one IPv6 network is one address");
    shop.close().await;
}
