use sellout_testbed::Nacos;

use super::Drill;
use crate::nacos::{order_instances_become, shop_found_through};
use crate::support::*;

#[tokio::test]
#[ignore = "starts its own servers"]
async fn is_down() {
    let (mut nacos, servers) = (Nacos::start().unwrap(), Servers::start());
    let fault = "Nacos is down, and a gateway restarts meanwhile";
    let mut drill = Drill::begin(fault, "The sale goes on", shop_found_through(&nacos, &servers).await).await;

    nacos.process.kill();
    drill.traffic.brings(400).await;
    drill.shop.deployment.nodes[0].process.restart().unwrap();
    drill.traffic.flows().await;
    drill.saw("the last known instances served");

    let restart = async |shop: &mut Shop| {
        nacos.restart_empty().unwrap();
        order_instances_become(&nacos, &[&shop.deployment.node(Service::Order).internal]).await;
    };
    drill.recover(restart).await;
    drill.saw("they registered again");
    drill.end_unnoticed().await;
}
