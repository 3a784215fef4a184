//! The files under `deploy/`.

use std::process::Command;

use sellout_testbed::{Backends, Database, Nginx, Postgres, Program, Shape, Signal, project_file, run};

use crate::support::*;

#[test]
#[ignore = "needs each file's own tool"]
fn each_file_passes_its_own_check_with_conda() {
    let folders =
        Program::for_tests().into_iter().filter_map(|program| Some(program.path().ok()?.parent()?.to_owned()));
    let inherited = std::env::var_os("PATH").unwrap();
    let path = std::env::join_paths(std::env::split_paths(&inherited).chain(folders)).unwrap();
    run(Command::new(project_file("deploy/check")).env("PATH", path)).unwrap();
}

#[tokio::test]
#[ignore = "starts its own servers"]
async fn nginx_spreads_requests_hides_a_dead_gateway_and_turns_a_flood_away() {
    let (postgres, crowd) = (Postgres::start().unwrap(), buyers(60));
    let backends = Backends { database: Some(postgres.url()), broker: None };
    let mut shop =
        Shop::on(Deployment::start(Shape::Instances, backends, &[("SELLOUT_TRUSTED_PROXIES", "127.0.0.1")]).await);
    let nginx = Nginx::before(&shop.deployment.nodes.iter().map(|node| &node.public).collect::<Vec<_>>()).unwrap();
    let door = Client::new([format!("http://{}", nginx.port)]);
    shop.credit(&crowd, PRICE).await;
    shop.sale(60, json!({})).await;
    let buy = async |buyer: &String| {
        door.bearing(&sign(json!({"sub": buyer}), SECRET)).post("/api/sales/drop/orders", cart(&[("drop", 1)])).await
    };

    let mut answers = together(crowd[..20].iter().map(buy)).await;
    for node in &shop.deployment.nodes {
        assert!(internal_port(node).get("/metrics").await.ok().as_str().unwrap().contains("/api/sales/{id}/orders"));
    }
    let kill = async { shop.deployment.nodes[0].process.signal(Signal::KILL) };
    answers.extend(tokio::join!(together(crowd[20..40].iter().map(buy)), kill).0);
    answers.extend(together(crowd[40..].iter().map(buy)).await);
    let receipts: Vec<_> = answers.into_iter().map(Answer::id).collect();

    let flood = async || {
        together((0..300).map(|_| door.get("/api/shop"))).await.into_iter().find(|answer| answer.status != 200)
    };
    eventually("the bucket to fill", flood).await.is(429, "rate_limited", "");
    shop.deployment.kill(Service::Order);
    shop.use_running_gateways();
    assert_eq!(shop.settle().await, json!({"PAID": 60}));
    shop.assert_paid(&receipts).await;
    shop.close().await;
}
