//! Copies that are made under load, and shops that are restored from them.

use std::os::unix::fs::PermissionsExt;

use sellout_testbed::{Backends, Shape};

use crate::support::*;

#[tokio::test]
async fn each_backup_under_load_opens_settles_and_has_every_earlier_receipt() {
    // Stock falls behind, so that every copy has events on their way.
    let shop = Shop::on(Deployment::one_machine(&[]).await);
    shop.deployment.write_settings("flow.deductions = 20");
    let (mut traffic, folder) = (shop.traffic().await, tempfile::TempDir::new().unwrap());
    let back_up = |to: &str| shop.deployment.command(&["backup", to]).output().unwrap();

    for number in 0..3 {
        traffic.flows().await;
        let (receipts, copy) = (traffic.receipts(), format!("{}/nightly/{number}", folder.path().display()));
        eventually("a backlog", async || {
            (shop.admin.get("/api/admin/stats").await.ok()["orders"]["CREATED"].as_i64() > Some(10)).then_some(())
        })
        .await;
        let output = back_up(&copy);
        assert!(output.status.success(), "{output:?}");
        assert_eq!(std::fs::metadata(&copy).unwrap().permissions().mode() & 0o077, 0);

        let restored = Shop::on(Deployment::one_machine(&[("SELLOUT_DATA_DIR", &copy)]).await);
        restored.settle().await;
        restored.assert_paid(&receipts).await;
        restored.close().await;
        let again = back_up(&copy);
        assert!(again.status.code() == Some(2) && String::from_utf8_lossy(&again.stderr).contains("already exists"));
    }

    shop.deployment.write_settings("");
    assert_eq!(traffic.finish(&shop).await, 0);
    shop.close().await;
}

#[tokio::test]
async fn a_backup_keeps_the_generated_secret_and_is_refused_where_there_is_no_shop() {
    let shop = Shop::on(Deployment::one_machine(&[]).await);
    std::fs::write(shop.deployment.data_dir().join("auth.secret"), SECRET).unwrap();
    let run = |setting: (&str, &str)| {
        shop.deployment.command(&["backup", "copy"]).env(setting.0, setting.1).output().unwrap()
    };

    for (setting, cause) in [
        (("SELLOUT_DATA_DIR", "nowhere"), "no shop"),
        (("SELLOUT_DATABASE__URL", "postgres://127.0.0.1:1/a"), "database server"),
    ] {
        assert!(String::from_utf8_lossy(&run(setting).stderr).contains(cause));
    }
    assert!(run(("SELLOUT_DATA_DIR", "sellout-data")).status.success());

    assert_eq!(std::fs::read_to_string(shop.deployment.data_dir().with_file_name("copy/auth.secret")).unwrap(), SECRET);
    assert!(shop.deployment.command(&["ready"]).output().unwrap().status.success());
    shop.close().await;
}

#[tokio::test]
async fn a_damaged_shop_gets_no_backup() {
    let mut shop = Shop::on(Deployment::one_machine(&[]).await);
    shop.credit(&buyers(2000), PRICE).await;
    assert!(shop.deployment.command(&["backup", "whole"]).output().unwrap().status.success());
    let file = shop.deployment.data_dir().with_file_name("whole/account.db");
    let mut scribbled = std::fs::read(&file).unwrap();
    scribbled[40_000..60_000].fill(7);

    for (content, cause) in [(scribbled, "account.db is damaged"), (Vec::new(), "account.db is missing")] {
        std::fs::write(&file, content).unwrap();
        let output = shop.deployment.command(&["backup", "copy"]).env("SELLOUT_DATA_DIR", "whole").output().unwrap();
        assert!(String::from_utf8_lossy(&output.stderr).contains(cause), "{output:?}");
        assert!(!shop.deployment.data_dir().with_file_name("copy").exists());
    }
    shop.deployment.kill(Service::Order);
    assert_eq!(shop.deployment.command(&["ready"]).output().unwrap().status.code(), Some(1));
    shop.deployment.restart(Service::Order).await;
    shop.close().await;
}

#[tokio::test]
#[ignore = "starts its own servers"]
async fn a_dump_of_the_split_system_lacks_what_the_broker_had_until_it_is_repaired() {
    let servers = Servers::start();
    let mut shop = servers.split_shop(1, &[]).await;
    let mut traffic = shop.traffic().await;
    shop.deployment.kill(Service::Points);
    traffic.flows().await;

    let receipts = traffic.receipts();
    let copy = servers.postgres.dump_and_restore().unwrap();

    shop.deployment.restart(Service::Points).await;
    traffic.finish(&shop).await;
    shop.close().await;
    let restored =
        Shop::on(Deployment::start(Shape::OneMachine, Backends { database: Some(copy), broker: None }, &[]).await);
    eventually("the outbox", async || {
        (restored.admin.get("/api/admin/stats").await.ok()["outbox_pending"] == 0).then_some(())
    })
    .await;
    assert_eq!([restored.audit_command(&[]).0, restored.audit_command(&["--repair"]).0], [1, 0]);
    restored.settle().await;
    restored.assert_paid(&receipts).await;
    restored.close().await;
}
