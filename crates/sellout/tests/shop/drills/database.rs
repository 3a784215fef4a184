use sellout_testbed::{Backends, Shape, psql};

use super::Drill;
use crate::support::*;

const EXPECTED: &str = "Every receipt exists, and nothing doubles";

async fn split_shop_on(servers: &Servers, url: String) -> Shop {
    Shop::on(Deployment::start(Shape::Split(1), Backends { database: Some(url), ..servers.backends() }, &[]).await)
}

#[tokio::test]
#[ignore = "starts its own servers"]
async fn restarts() {
    let mut servers = Servers::start();
    let mut drill =
        Drill::begin("PostgreSQL crashes and restarts, twice", EXPECTED, servers.split_shop(1, &[]).await).await;

    for _ in 0..2 {
        servers.postgres.crash();
        drill.shop.buy("ann").await.is(503, "unavailable", "order service");
        drill.recover(async |_| servers.postgres.restart().unwrap()).await;
        drill.traffic.flows().await;
    }
    drill.end(..).await;
}

#[tokio::test]
#[ignore = "starts its own servers"]
async fn fails_over() {
    let mut servers = Servers::start();
    let standby = servers.postgres.synchronous_standby().unwrap();
    let shop =
        split_shop_on(&servers, format!("postgres://postgres@{},{}/postgres", standby.port, servers.postgres.port))
            .await;
    let mut drill = Drill::begin("PostgreSQL fails over to a synchronous standby", EXPECTED, shop).await;

    servers.postgres.crash();

    drill.recover(async |_| _ = psql(&standby.url(), "SELECT pg_promote()").unwrap()).await;
    drill.saw("every service found the new primary");
    drill.end(..).await;
}

#[tokio::test]
#[ignore = "starts its own servers"]
async fn a_connection_is_cut_during_commit() {
    let servers = Servers::start();
    let cable = Cable::to(servers.postgres.port.address());
    let shop = split_shop_on(&servers, format!("postgres://postgres@{}/postgres?sslmode=disable", cable.address)).await;
    let mut drill = Drill::begin("A connection is cut during COMMIT, which lands unheard", EXPECTED, shop).await;

    // Each is a word that only one kind of batch writes.
    let markers = ["order.created", "stock.deducted", "account.charged", "order.paid", "points_issued"];
    for marker in markers.repeat(2) {
        cable.cut_commit_after(marker);
        eventually(marker, async || cable.has_cut().then_some(())).await;
        drill.recover(async |_| cable.mend()).await;
    }

    drill.saw("10 commits were cut, over all four services");
    drill.end(1..).await;
}
