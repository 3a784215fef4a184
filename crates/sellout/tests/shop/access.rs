//! Tokens, roles, logins and limits.

use jsonwebtoken::get_current_timestamp;

use crate::support::*;

const PUBLIC: [&str; 6] =
    ["/api/auth/login", "/api/items", "/api/items/{sku}", "/api/sales", "/api/sales/{id}", "/api/shop"];

async fn log_in(client: &Client, username: &str, password: &str) -> Answer {
    client.post("/api/auth/login", json!({"username": username, "password": password})).await
}

#[tokio::test]
async fn every_documented_route_exists_and_is_guarded() {
    let shop = Shop::open().await;
    let api = shop.anyone.get("/openapi.json").await.ok();
    let mut operations = 0;
    for (template, methods) in api["paths"].as_object().unwrap() {
        let path = template.replace(['{', '}'], "");
        for (method, operation) in methods.as_object().unwrap() {
            let call = async |client: &Client| client.send(&method.to_uppercase(), &path, "{}").await;
            let is_public = PUBLIC.contains(&template.as_str());
            let is_admins =
                template.starts_with("/api/admin") || (method == "delete" && template == "/api/orders/{id}");
            assert_eq!(call(&shop.anyone).await.status == 401, !is_public, "{method} {template}");
            assert_eq!(operation["security"] == json!([{}]), is_public, "{method} {template}");
            assert_eq!(call(&shop.buyer(template)).await.status == 403, is_admins, "{method} {template}");
            // With a token of its own, because one of the routes logs it out.
            let served = call(&shop.anyone.bearing(&sign(json!({"sub": template, "roles": ["ADMIN"]}), SECRET))).await;
            assert!(
                served.status < 500 && served.status != 405 && !served.body.to_string().contains("no route"),
                "{served:?}"
            );
            operations += 1;
        }
    }
    assert!(operations >= 33, "{operations}");

    let text = api.to_string();
    for name in text.split("\"#/components/schemas/").skip(1).map(|rest| rest.split('"').next().unwrap()) {
        assert!(api["components"]["schemas"][name].is_object(), "the schema {name} is missing");
    }
    let page = shop.anyone.get("/docs").await.ok();
    for asset in page.as_str().unwrap().split('"').filter(|word| word.starts_with("/docs/")) {
        shop.anyone.get(asset).await.ok();
    }
    for private in ["/internal/stats", "/metrics", "/api/orders/../../internal/stats", "//internal/stats"] {
        shop.admin.get(private).await.is(404, "not_found", "no route");
    }
    shop.close().await;
}

#[tokio::test]
async fn only_a_sound_token_is_believed() {
    let shop = Shop::open().await;
    let now = get_current_timestamp();
    let sound = sign(json!({"sub": "ann", "aud": "storefront", "roles": null}), SECRET);
    let unsigned = format!("eyJhbGciOiJub25lIn0.{}.", sound.split('.').nth(1).unwrap());
    for (token, cause) in [
        (sign(json!({"sub": "ann"}), &SECRET.to_uppercase()), "secret"),
        (sign(json!({"sub": "ann", "exp": now}), SECRET), "expired"),
        (sign(json!({"sub": "ann", "exp": null}), SECRET), "exp"),
        (sign(json!({"sub": "ann", "nbf": now + 30}), SECRET), "not valid yet"),
        (sign(json!({"sub": ""}), SECRET), "1 to 128"),
        (sign(json!({}), SECRET), "sub"),
        (unsigned, "token"),
        ("nonsense".to_owned(), "JWT"),
    ] {
        shop.anyone.bearing(&token).get("/api/me").await.is(401, "unauthenticated", cause);
        shop.anyone.bearing(&token).get("/api/sales").await.ok();
    }
    assert_eq!(
        shop.anyone.bearing(&sound).get("/api/me").await.ok(),
        json!({"buyer": "ann", "balance": 0, "points": 0})
    );
    shop.close().await;
}

#[tokio::test]
async fn identity_headers_from_a_client_are_never_believed() {
    let shop = Shop::open().await;
    shop.sale(5, json!({})).await;
    let posing = |client: &Client| client.with("x-user-id", "bob").with("x-user-roles", "ADMIN");
    let bobs = format!("/api/orders/{}", shop.buy("bob").await.id());

    posing(&shop.anyone).get(&bobs).await.is(401, "unauthenticated", "");
    posing(&shop.buyer("ann")).get(&bobs).await.is(404, "not_found", "");
    posing(&shop.buyer("ann")).delete(&bobs).await.is(403, "forbidden", "ADMIN");
    assert_eq!(
        posing(&shop.buyer("ann")).post("/api/sales/drop/orders", cart(&[("drop", 1)])).await.ok()["buyer"],
        "ann"
    );

    let payments = shop.anyone.bearing(&sign(json!({"sub": "psp", "roles": ["PAYMENTS"]}), SECRET));
    assert_eq!(payments.get(&bobs).await.ok()["buyer"], "bob");
    payments.post("/api/sales/drop/orders", cart(&[("drop", 1)])).await.is(403, "forbidden", "PAYMENTS");
    payments.delete(&bobs).await.is(403, "forbidden", "ADMIN");
    shop.close().await;
}

#[tokio::test]
async fn a_password_gives_a_token_with_its_roles() {
    let shop = Shop::open().await;
    log_in(&shop.anyone, "admin", "admin").await.is(401, "unauthenticated", "wrong username or password");
    shop.admin.put("/api/admin/users/ann", json!({"password": "short"})).await.is(422, "invalid", "password");
    for (password, role, stats_status) in [("correct horse", "USER", 403), ("battery staple", "ADMIN", 200)] {
        let user = shop.admin.put("/api/admin/users/ann", json!({"password": password, "roles": [role]})).await.ok();
        assert_eq!(user, json!({"name": "ann", "roles": [role]}));

        let ann = shop.anyone.bearing(log_in(&shop.anyone, "ann", password).await.ok()["token"].as_str().unwrap());
        assert_eq!(ann.get("/api/me").await.ok()["buyer"], "ann");
        assert_eq!(ann.get("/api/admin/stats").await.status, stats_status);
    }
    log_in(&shop.anyone, "ann", "correct horse").await.is(401, "unauthenticated", "wrong username or password");
    for _ in 0..12 {
        log_in(&shop.anyone, "ann", "battery staple").await.ok();
    }
    shop.close().await;
}

#[tokio::test]
async fn guesses_are_limited_by_name_and_by_an_address_that_only_a_trusted_proxy_can_change() {
    for proxies in ["", "192.0.2.0/24, 127.0.0.1"] {
        let shop = Shop::open_with(&[("SELLOUT_TRUSTED_PROXIES", proxies)]).await;
        let guess = async |number: usize, name: &str| {
            log_in(&shop.anyone.with("x-forwarded-for", &format!("198.51.100.{number}")), name, "a guess").await
        };

        let one_name = together((0..20).map(|number| guess(number, "ann"))).await;
        assert!(tally(&one_name)["unauthenticated"].as_u64().unwrap() <= 12, "{}", tally(&one_name));
        one_name.iter().find(|answer| answer.status != 401).unwrap().is(429, "rate_limited", "name");

        let names = buyers(60);
        let many_names = together(names.iter().enumerate().map(|(number, name)| guess(number, name))).await;
        assert_eq!(tally(&many_names)["rate_limited"].is_null(), !proxies.is_empty(), "{}", tally(&many_names));
        shop.close().await;
    }
}

#[tokio::test]
async fn a_buyer_over_their_rate_is_told_to_wait_and_nobody_else_is() {
    let shop = Shop::open_with(&[("SELLOUT_RATE_LIMITS__PER_BUYER", "2")]).await;
    let ann = shop.buyer("ann");

    let answers = together((0..100).map(|_| ann.get("/api/me"))).await;

    answers.iter().find(|answer| answer.status != 200).unwrap().is(429, "rate_limited", "buyer");
    shop.buyer("bob").get("/api/me").await.ok();
    assert_eq!(tally(&together((0..20).map(|_| shop.admin.get("/api/me"))).await), json!({"200": 20}));
    shop.close().await;
}
