//! Settings and discovery through a real Nacos. `cargo xtask test nacos` runs these where no route leads out.

use sellout_testbed::{Nacos, Port, Process, Signal};

use crate::support::*;

const NO_UPSTREAMS: [(&str, &str); 4] = [
    ("SELLOUT_UPSTREAMS__ORDER", ""),
    ("SELLOUT_UPSTREAMS__STOCK", ""),
    ("SELLOUT_UPSTREAMS__ACCOUNT", ""),
    ("SELLOUT_UPSTREAMS__POINTS", ""),
];

async fn publish(nacos: &Nacos, toml: &str) {
    let content: String = toml.bytes().map(|byte| format!("%{byte:02X}")).collect();
    let api = Client::new([nacos.url()]).with("content-type", "application/x-www-form-urlencoded");
    let form = format!("dataId=sellout.toml&group=DEFAULT_GROUP&content={content}");
    eventually("Nacos to take an edit", async || {
        api.send("POST", "/nacos/v1/cs/configs", form.clone()).await;
        (api.get("/nacos/v1/cs/configs?dataId=sellout.toml&group=DEFAULT_GROUP").await.body == toml).then_some(())
    })
    .await;
}

pub(crate) async fn shop_found_through(nacos: &Nacos, servers: &Servers) -> Shop {
    servers.split_shop(1, &[&NO_UPSTREAMS[..], &[("SELLOUT_NACOS__URL", &nacos.url())]].concat()).await
}

pub(crate) async fn order_instances_become(nacos: &Nacos, ports: &[&Port]) {
    let (api, mut expected): (_, Vec<_>) =
        (Client::new([nacos.url()]), ports.iter().map(|port| u64::from(port.number)).collect());
    expected.sort_unstable();
    eventually("the list of instances", async || {
        let list = api.get("/nacos/v1/ns/instance/list?serviceName=sellout-order").await.body;
        let mut listed: Vec<_> = list["hosts"].as_array()?.iter().filter_map(|host| host["port"].as_u64()).collect();
        listed.sort_unstable();
        (listed == expected).then_some(())
    })
    .await;
}

#[tokio::test]
#[ignore = "starts its own servers"]
async fn the_precheck_timeout_changes_without_a_restart_and_outlasts_nacos() {
    let (mut nacos, servers) = (Nacos::start().unwrap(), Servers::start());
    let mut shop = servers.split_shop(1, &[("SELLOUT_NACOS__URL", &nacos.url())]).await;
    shop.deployment.write_settings("[precheck]\ntimeout = '2s'");
    assert_eq!(shop.setting_becomes("precheck.timeout", json!("2s")).await["problems"], json!([]));
    shop.item("a", 100).await;

    publish(&nacos, "[precheck]\ntimeout = '1s'").await;
    assert_eq!(
        shop.setting_becomes("precheck.timeout", json!("1s")).await["settings"]["precheck.timeout"]["source"],
        "nacos"
    );
    // Stock is frozen for 1.6 s. Only an order that waits less than that for it can skip its precheck.
    let stock = &shop.deployment.node(Service::Stock).process;
    eventually("the order service to follow", async || {
        stock.signal(Signal::STOP);
        let thaw = async {
            tokio::time::sleep(std::time::Duration::from_millis(1600)).await;
            stock.signal(Signal::CONT);
        };
        (tokio::join!(shop.order("ann", &[("a", 1)]), thaw).0.ok()["precheck"] == "skipped").then_some(())
    })
    .await;

    publish(&nacos, "[precheck]\ntimeout = 'soon'").await;
    let says_why = async || {
        shop.admin.get("/api/admin/settings").await.ok()["problems"][0].as_str()?.contains("Nacos").then_some(())
    };
    eventually("the bad edit to be noticed", says_why).await;
    nacos.process.kill();
    shop.deployment.nodes[0].process.restart().unwrap();
    shop.deployment.wait_until_ready().await;
    assert_eq!(shop.admin.get("/api/admin/settings").await.ok()["settings"]["precheck.timeout"]["value"], "1s");

    nacos.restart_empty().unwrap();
    publish(&nacos, "[precheck]\ntimeout = '3s'").await;
    shop.setting_becomes("precheck.timeout", json!("3s")).await;
    shop.close().await;
}

#[tokio::test]
#[ignore = "starts its own servers"]
async fn instances_come_and_go_under_load_and_no_request_fails() {
    let (nacos, servers) = (Nacos::start().unwrap(), Servers::start());
    let mut shop = shop_found_through(&nacos, &servers).await;
    let mut traffic = shop.traffic().await;

    let (port, mut command) = (Port::reserve(), shop.deployment.command(&["serve", "--role", "order"]));
    command.env("SELLOUT_INTERNAL_LISTEN", port.to_string());
    let _second = Process::start(command).unwrap();
    let first = shop.deployment.nodes.iter_mut().find(|node| node.runs("order")).unwrap();
    order_instances_become(&nacos, &[&first.internal, &port]).await;
    first.process.signal(Signal::TERM);
    assert!(first.process.wait_for_exit().unwrap().success());
    order_instances_become(&nacos, &[&port]).await;
    traffic.flows().await;

    assert_eq!(traffic.finish(&shop).await, 0);
    assert!(
        !shop.deployment.nodes[0].process.output().contains("service=order"),
        "an instance stopped before it had left"
    );

    shop.close().await;
}
