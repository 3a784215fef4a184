use crate::support::*;

#[tokio::test]
async fn each_kind_of_damage_is_found_and_named() {
    use Service::*;

    let shop = Shop::open().await;
    shop.credit(&["ann", "bob"], 10_000).await;
    shop.item("a", 10).await;
    shop.sale(5, json!({})).await;
    let (order, in_sale) = (shop.order("ann", &[("a", 1)]).await.id(), shop.buy("bob").await.id());
    shop.settle().await;
    assert_eq!(
        shop.audit_command(&[]),
        (0, json!({"ok": true, "unsettled": 0, "orders_checked": 2, "findings": [], "findings_omitted": 0}))
    );

    // Each change is made with `±` as plus, and undone with it as minus. `#` is the ordinary order's number.
    let ghost = format!("ord_{:019}", order[4..].parse::<i64>().unwrap() + (1 << 50));
    #[rustfmt::skip]
    let damages: &[(Service, &str, &[&str])] = &[
        (Stock,   "UPDATE {balances} SET amount = amount ± 1 WHERE holder = 'a'",                           &["a"]),
        (Account, "UPDATE {balances} SET amount = amount ± 1 WHERE holder = 'bob'",                         &["bob"]),
        (Points,  "UPDATE {counts} SET amount = amount ± 1",                                                &["points_issued"]),
        (Account, "UPDATE {ledger} SET amount = amount ± 1, net = net ± 1 WHERE serial = #",                &["ann", &order]),
        (Stock,   "UPDATE {ledger} SET net = net ± 1 WHERE cause = 'sale'",                                 &["drop"]),
        (Points,  "UPDATE {ledger} SET serial = serial ± 1125899906842624 WHERE holder = 'ann'",            &[&order, &ghost]),
        (Order,   "UPDATE {orders} SET total = total ± 100 WHERE sale = 'drop'",                            &[&in_sale]),
        (Order,   "UPDATE {sale_items} SET remaining = remaining ± 1, sold = sold - (0 ± 1)",               &["drop"]),
        (Order,   "UPDATE {buyer_usage} SET units = units ± 1 WHERE used > 0",                              &["bob"]),
        (Order,   "UPDATE {buyer_usage} SET left_unpaid = left_unpaid ± 3 WHERE used > 0",                  &["bob"]),
        (Order,   "UPDATE {buyer_usage} SET order_id = order_id ± 1125899906842624 WHERE buyer = 'ann'",    &[&order, &ghost]),
        (Order,   "UPDATE {sales} SET phase = CASE WHEN 0 ± 1 > 0 THEN 'ended' ELSE 'ready' END",           &["drop"]),
        (Order,   "UPDATE {counts} SET amount = amount ± 1 WHERE name = 'PAID'",                            &["PAID"]),
    ];
    for (service, sql, subjects) in damages {
        let sql = sql.replace('#', &order[4..]);
        shop.deployment.tamper(*service, &sql.replace('±', "+"));
        let (code, report) = shop.audit_command(&[]);
        shop.deployment.tamper(*service, &sql.replace('±', "-"));

        let mut named: Vec<_> =
            report["findings"].as_array().unwrap().iter().map(|finding| finding["subject"].as_str().unwrap()).collect();
        named.sort_unstable();
        named.dedup();
        assert_eq!((code, &named[..]), (1, *subjects), "{sql}\n{report:#}");
    }
    shop.close().await;
}

#[tokio::test]
async fn events_in_flight_are_unsettled_and_no_finding() {
    let shop = Shop::open().await;
    shop.credit(&["ann"], PRICE).await;
    shop.sale(1, json!({})).await;
    let blockade = shop.deployment.block(Service::Points);
    assert_eq!(shop.fate(&shop.buy("ann").await.id()).await, "PAID");

    let (code, report) = shop.audit_command(&[]);
    assert_eq!((code, &report["unsettled"]), (0, &json!(1)), "{report}");
    drop(blockade);
    shop.close().await;
}

#[tokio::test]
async fn it_finds_nothing_during_traffic_and_reads_every_page() {
    let (shop, crowd) = (Shop::open().await, buyers(100));
    shop.credit(&crowd[..90], 1000 * PRICE).await;
    let skus: Vec<_> = (0..12).map(|number| format!("sku-{number}")).collect();
    together(skus.iter().map(|sku| shop.item(sku, 100_000))).await;
    let lines: Vec<_> = skus.iter().map(|sku| (sku.as_str(), 1)).collect();

    let traffic = together(crowd.iter().map(async |buyer| {
        for round in 0..22 {
            let id = shop.order(buyer, &lines).await.id();
            if round % 5 == 0 {
                shop.admin.delete(&format!("/api/orders/{id}")).await.ok();
            }
        }
    }));
    let audits = async {
        loop {
            assert_eq!(shop.admin.get("/api/admin/audit").await.ok()["findings"], json!([]));
        }
    };
    tokio::select! { _ = traffic => {}, () = audits => {} }

    shop.settle().await;
    assert_eq!(shop.admin.get("/api/admin/audit").await.ok()["orders_checked"], 2200);
    shop.close().await;
}

#[tokio::test]
async fn it_exits_2_when_it_cannot_check() {
    let mut shop = Shop::open().await;
    let refused =
        shop.deployment.command(&["audit", "--token", &sign(json!({"sub": "ann"}), SECRET)]).output().unwrap();
    assert_eq!(refused.status.code(), Some(2));
    assert!(String::from_utf8_lossy(&refused.stderr).contains("ADMIN"));

    shop.deployment.kill(Service::Stock);
    assert_eq!(shop.audit_command(&[]).0, 2);
    shop.deployment.restart(Service::Stock).await;
    shop.close().await;
}
