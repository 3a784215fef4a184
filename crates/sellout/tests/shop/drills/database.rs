use sellout_testbed::{Backends, Database, RabbitMq, Shape};

use super::Drill;
use crate::support::*;

async fn begin(fault: String, url: String) -> (RabbitMq, Drill) {
    let rabbitmq = RabbitMq::start(0).unwrap();
    let backends = Backends { database: Some(url), broker: Some(rabbitmq.url()) };
    let shop = Shop::on(Deployment::start(Shape::Split(1), backends, &[]).await);
    (rabbitmq, Drill::begin(fault, "Every receipt exists, and nothing doubles", shop).await)
}

async fn restarts<Server: Database>() {
    let mut server = Server::start().unwrap();
    let (_broker, mut drill) = begin(format!("{} crashes and restarts, twice", server.name()), server.url()).await;

    for _ in 0..2 {
        server.crash();
        drill.shop.buy("ann").await.is(503, "unavailable", "order service");
        drill.recover(async |_| server.restart().unwrap()).await;
        drill.traffic.flows().await;
    }
    drill.end(..).await;
}

async fn fails_over<Server: Database>() {
    let [mut primary, standby] = Server::with_synchronous_standby().unwrap();
    let url = primary.url_at(&format!("{},{}", standby.port(), primary.port()));
    let (_broker, mut drill) = begin(format!("{} fails over to a synchronous standby", primary.name()), url).await;

    primary.crash();

    drill.recover(async |_| standby.promote().unwrap()).await;
    drill.saw("every service found the new primary");
    drill.end(..).await;
}

async fn a_connection_is_cut_during_commit<Server: Database>() {
    let server = Server::start().unwrap();
    let cable = Cable::to(server.port().address());
    let fault = format!("A connection to {} is cut during COMMIT, which lands unheard", server.name());
    let (_broker, mut drill) = begin(fault, server.url_at(&cable.address.to_string()) + "?sslmode=disable").await;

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

macro_rules! drills_on {
    ($module:ident, $server:ty) => {
        drills_on!($module, $server: restarts, fails_over, a_connection_is_cut_during_commit);
    };
    ($module:ident, $server:ty: $($drill:ident),+) => {
        mod $module {$(
            #[tokio::test]
            #[ignore = "starts its own servers"]
            async fn $drill() {
                super::$drill::<$server>().await;
            }
        )+}
    };
}

drills_on!(postgres, sellout_testbed::Postgres);
drills_on!(mysql, sellout_testbed::MySql);
