//! The data folder, and what can go wrong with it.

use std::collections::BTreeMap;
use std::os::unix::fs::PermissionsExt;

use sellout_testbed::{Process, Signal};

use crate::support::*;

/// Runs a `serve` that has to refuse to start, and gives its message.
fn refusal_to_serve(deployment: &Deployment) -> String {
    let mut command = deployment.command(&["serve"]);
    command.env("SELLOUT_LISTEN", "127.0.0.1:0").env("SELLOUT_INTERNAL_LISTEN", "127.0.0.1:0");
    let mut process = Process::start(command).unwrap();
    assert_eq!(process.wait_for_exit().unwrap().code(), Some(2));
    process.output()
}

#[tokio::test]
async fn a_second_serve_on_one_folder_is_refused() {
    let shop = Shop::on(Deployment::one_machine(&[]).await);
    assert!(refusal_to_serve(&shop.deployment).contains("in use by another"));
    shop.item("a", 1).await;
    shop.close().await;
}

#[tokio::test]
async fn data_from_a_newer_version_is_refused_untouched() {
    let mut shop = Shop::on(Deployment::one_machine(&[]).await);
    shop.credit(&["ann"], 5).await;
    shop.deployment.nodes[0].process.signal(Signal::TERM);
    shop.deployment.nodes[0].process.wait_for_exit().unwrap();
    let folder = shop.deployment.data_dir();
    let set_format = |format: i64| {
        rusqlite::Connection::open(folder.join("account.db")).unwrap().pragma_update(None, "user_version", format)
    };
    let databases = || {
        let files = std::fs::read_dir(&folder).unwrap().map(|entry| entry.unwrap().path());
        let files = files.filter(|path| path.extension().is_some_and(|extension| extension == "db"));
        files.map(|path| (path.clone(), std::fs::read(path).unwrap())).collect::<BTreeMap<_, _>>()
    };
    set_format(2).unwrap();
    let before = databases();

    let message = refusal_to_serve(&shop.deployment);

    assert!(message.contains("account") && message.contains("newer version"), "{message}");
    assert!(databases() == before, "the data was changed");
    set_format(1).unwrap();
    shop.deployment.restart(Service::Order).await;
    assert_eq!(shop.wallet("ann").await, (5, 0));
    shop.close().await;
}

#[tokio::test]
async fn a_folder_that_has_lost_a_database_is_refused() {
    let mut shop = Shop::on(Deployment::one_machine(&[]).await);
    shop.credit(&["ann"], 5).await;
    shop.deployment.kill(Service::Account);
    let [file, elsewhere] = ["account.db", "moved"].map(|name| shop.deployment.data_dir().join(name));
    std::fs::rename(&file, &elsewhere).unwrap();

    assert!(refusal_to_serve(&shop.deployment).contains("account.db is missing"));

    std::fs::rename(elsewhere, file).unwrap();
    shop.deployment.restart(Service::Account).await;
    assert_eq!(shop.wallet("ann").await, (5, 0));
    shop.close().await;
}

#[tokio::test]
async fn a_damaged_outbox_row_is_parked_and_its_order_is_sent_again() {
    let mut shop = Shop::on(Deployment::one_machine(&[]).await);
    shop.credit(&["ann"], 3 * PRICE).await;
    shop.item("a", 3).await;
    let blockade = shop.deployment.block(Service::Stock);
    for _ in 0..3 {
        shop.order("ann", &[("a", 1)]).await.ok();
    }
    shop.deployment.kill(Service::Order);
    drop(blockade);
    shop.deployment.tamper(Service::Order, "UPDATE {outbox} SET body = 'x' WHERE start = 1");
    shop.deployment.restart(Service::Order).await;

    let is_paid = async || (shop.admin.get("/api/admin/stats").await.ok()["orders"]["PAID"] == 3).then_some(());
    eventually("all three to be paid", is_paid).await;
    let letters = shop.admin.list("/api/admin/dead-letters?").await;
    assert_eq!((letters.len(), &letters[0]["body"]), (1, &json!("x")));
    shop.admin.delete(&format!("/api/admin/dead-letters/{}", letters[0]["id"].as_str().unwrap())).await.ok();
    shop.close().await;
}

#[tokio::test]
async fn a_generated_secret_is_private_and_survives_a_restart() {
    let mut shop = Shop::on(Deployment::one_machine(&[("SELLOUT_AUTH__SECRET", "")]).await);
    shop.admin.get("/api/admin/stats").await.is(401, "unauthenticated", "secret");
    let token = |args: &[&str]| String::from_utf8(shop.deployment.command(args).output().unwrap().stdout).unwrap();
    let (admin, ann) =
        (token(&["token", "--buyer", "boss", "--admin"]), token(&["token", "--buyer", "ann", "--ttl", "5m"]));
    let mode = |path: std::path::PathBuf| path.metadata().unwrap().permissions().mode() & 0o777;
    assert_eq!([shop.deployment.data_dir(), shop.deployment.data_dir().join("auth.secret")].map(mode), [0o700, 0o600]);

    shop.deployment.restart(Service::Order).await;

    shop.anyone.bearing(ann.trim()).get("/api/admin/stats").await.is(403, "forbidden", "ADMIN");
    assert!(shop.deployment.command(&["audit"]).output().unwrap().status.success());
    shop.admin = shop.anyone.bearing(admin.trim());
    shop.close().await;
}

/// A limit on file sizes makes writes fail as a full disk does, and needs no privileges.
#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_full_disk_refuses_orders_and_loses_none() {
    use rlimit::{INFINITY, Resource, prlimit};

    let (shop, crowd) = (Shop::on(Deployment::one_machine(&[]).await), buyers(400));
    shop.credit(&crowd, PRICE).await;
    shop.sale(400, json!({})).await;
    let pid = shop.deployment.nodes[0].process.id().unwrap().cast_signed();
    let used = shop.deployment.data_dir().join("order.db-wal").metadata().unwrap().len();
    prlimit(pid, Resource::FSIZE, Some((used + (200 << 10), INFINITY)), None).unwrap();

    let mut answers = Vec::new();
    for wave in crowd.chunks(10) {
        answers.extend(together(wave.iter().map(|buyer| shop.buy_once(buyer))).await);
    }
    let (accepted, refused): (Vec<_>, Vec<_>) = answers.into_iter().partition(|answer| answer.status == 201);
    assert!(!accepted.is_empty() && !refused.is_empty());
    refused.iter().for_each(|answer| answer.is(503, "unavailable", "disk"));
    shop.anyone.get("/api/sales/drop").await.ok();
    let is_unready =
        async || (internal_port(&shop.deployment.nodes[0]).get("/readyz").await.status == 503).then_some(());
    eventually("readiness to notice", is_unready).await;

    prlimit(pid, Resource::FSIZE, Some((INFINITY, INFINITY)), None).unwrap();
    assert_eq!(shop.settle().await, json!({"PAID": accepted.len()}));
    shop.assert_paid(&accepted.into_iter().map(Answer::id).collect::<Vec<_>>()).await;
    together(crowd.iter().map(|buyer| shop.buy_once(buyer))).await;
    assert_eq!(shop.settle().await, json!({"PAID": 400}));
    shop.close().await;
}
