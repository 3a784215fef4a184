use sellout_testbed::Redis;

use super::Drill;
use crate::support::*;

#[tokio::test]
#[ignore = "starts its own servers"]
async fn fails_over() {
    let (servers, [mut master, replica, sentinel]) = (Servers::start(), Redis::behind_sentinel().unwrap());
    let url = format!("redis+sentinel://{}/shop", sentinel.port);
    let shop = servers.split_shop(2, &[("SELLOUT_REDIS__URL", &url), ("SELLOUT_RATE_LIMITS__PER_BUYER", "1000")]).await;
    let mut drill = Drill::begin("Redis fails over", "The sale goes on", shop).await;
    let is_used = async |redis: &Redis| {
        eventually("rate counts in Redis", async || redis.ask("keys *").unwrap().contains("admitted").then_some(()))
            .await;
    };
    is_used(&master).await;

    master.process.kill();

    let failover = async |_: &mut Shop| {
        eventually("the failover", async || sentinel.has_promoted(&replica).unwrap().then_some(())).await;
        replica.ask("flushall").unwrap();
        is_used(&replica).await;
    };
    drill.recover(failover).await;
    drill.saw("the gateways found the new master");
    drill.end_unnoticed().await;
}
