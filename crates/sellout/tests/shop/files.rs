//! `import` and `export`.

use crate::support::*;

/// Gives the exit code, and all that was printed.
fn import(shop: &Shop, arguments: &str, file: &str) -> (i32, String) {
    let path = shop.deployment.data_dir().with_file_name("file.csv");
    std::fs::write(&path, file).unwrap();
    let output = shop.deployment.command(&["import"]).args(arguments.split(' ')).arg(path).output().unwrap();
    (output.status.code().unwrap(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

#[track_caller]
fn says((code, printed): (i32, String), expected_code: i32, words: &[&str]) {
    assert!(code == expected_code && words.iter().all(|word| printed.contains(word)), "{code}: {printed}");
}

async fn catalogue(shop: &Shop) -> Vec<String> {
    let items = shop.anyone.list("/api/items?").await;
    items
        .iter()
        .map(|item| {
            format!("{} {} {} {}", item["sku"], item["name"], item["price"], item["available"]).replace('"', "")
        })
        .collect()
}

#[tokio::test]
async fn items_apply_whole_and_never_put_sold_units_back_on_sale() {
    let shop = Shop::open().await;
    shop.credit(&["ann"], 10 * PRICE).await;
    let first = "sku,name,price,stock\n007,Watch,19.99,5\nb,Mug,0,3\n";
    says(import(&shop, "items --dry-run", first), 0, &["line 2: 007: new", "2 of 2"]);
    assert_eq!(catalogue(&shop).await, [""; 0]);
    says(import(&shop, "items", first), 0, &["Imported 2"]);
    shop.fate(&shop.order("ann", &[("007", 2)]).await.id()).await;

    says(import(&shop, "items", first), 0, &["already agrees"]);
    let bad = "sku,name,price,stock\nb,Cup,1,9\n007,,,1\nc,New,,1\nd,D,1,-1\nb,Cup,1,9\n";
    says(
        import(&shop, "items", bad),
        1,
        &["line 3: stock: 2 of \"007\" are sold", "line 4: \"c\" is new", "line 5: stock", "line 6: sku", "4 problems"],
    );
    assert_eq!(catalogue(&shop).await, ["007 Watch 1999 3", "b Mug 0 3"]);

    says(import(&shop, "items", "Stock;SKU;Name;Price;Notes\n;007;;24,50\n0;b;Cup;\n"), 0, &["\"Notes\" is ignored"]);
    assert_eq!(catalogue(&shop).await, ["007 Watch 2450 3", "b Cup 0 0"]);
    shop.close().await;
}

#[tokio::test]
async fn an_import_that_stops_between_the_services_is_finished_by_running_it_again() {
    let (shop, file) = (Shop::on(Deployment::one_machine(&[]).await), "sku,name,price,stock\na,A,1,5\n");
    let blockade = shop.deployment.block(Service::Order);

    says(import(&shop, "items", file), 2, &["import the file again"]);

    drop(blockade);
    says(import(&shop, "items", file), 0, &["Imported 1"]);
    assert_eq!(catalogue(&shop).await, ["a A 100 5"]);
    let actions = shop.admin.list("/api/admin/actions?").await;
    assert!(actions.iter().any(|action| action["detail"].to_string().contains("only stock")), "{actions:?}");
    shop.close().await;
}

#[tokio::test]
async fn the_same_credits_apply_once_whoever_brings_them_unless_they_are_wanted_again() {
    let shop = Shop::open().await;
    let (file, resaved) =
        ("buyer,amount\nann,10\nbob,0.5\n", "\u{feff}AMOUNT;Buyer\r\n0,50;bob\r\n10,00;ann\r\n0;cat\r\n");

    says(import(&shop, "credits --again", file), 0, &["Imported 2"]);
    says(import(&shop, "credits", resaved), 0, &["already imported", "--again"]);
    assert_eq!(shop.admin.send("POST", "/api/admin/imports/credits", file).await.ok()["outcome"], "already_imported");
    says(
        import(&shop, "credits", "buyer,amount\nann,1\nbob,-0.51\n"),
        1,
        &["line 3: amount: would leave \"bob\" with -0.01"],
    );
    assert_eq!(shop.wallet("ann").await.0, 1000);

    let repeating = shop.admin.keyed("k");
    together([(); 3].map(|()| repeating.send("POST", "/api/admin/imports/credits?again=true", file))).await;
    assert_eq!((shop.wallet("ann").await.0, shop.wallet("bob").await.0), (2000, 100));
    let other_file = repeating.send("POST", "/api/admin/imports/credits?again=true", "buyer,amount\nann,1\n").await;
    other_file.is(422, "idempotency_key_reused", "");
    shop.close().await;
}

#[tokio::test]
async fn an_export_has_every_order_once_and_no_formula() {
    let (shop, crowd) = (Shop::open().await, buyers(2100));
    shop.sale(2101, json!({})).await;
    shop.item("a", 1).await;
    let hostile = shop.buy("=HYPERLINK(\"x\",\"y\")").await.id();
    for wave in crowd.chunks(100) {
        together(wave.iter().map(|buyer| shop.buy(buyer))).await;
    }
    shop.fate(&shop.order("007", &[("a", 1)]).await.id()).await;
    shop.settle().await;
    let export = |arguments: &[&str]| shop.deployment.command(&["export", "orders"]).args(arguments).output().unwrap();

    let [all, sale] =
        [&[][..], &["--sale", "drop"]].map(|arguments| String::from_utf8(export(arguments).stdout).unwrap());

    let ids: std::collections::BTreeSet<_> = all.lines().skip(1).map(|line| &line[..hostile.len()]).collect();
    assert_eq!([all.lines().count(), ids.len(), sale.lines().count()], [2103, 2102, 2102]);
    assert!(all.starts_with("\u{feff}id,created_at,buyer,"));
    assert!(all.contains(",\"'=HYPERLINK(\"\"x\"\",\"\"y\"\")\",CANCELLED,insufficient_balance,drop,1 x drop,1,19.99,USD,balance,\r\n"), "{}", &all[..400]);
    assert!(all.contains(",'007,CANCELLED,insufficient_balance,,1 x a,"));
    let unknown = export(&["--sale", "dorp"]);
    assert!(unknown.status.code() == Some(2) && unknown.stdout.is_empty());
    shop.close().await;
}
