//! Calls between services: who may make them, and what happens when they are not answered.

use sellout_testbed::{Database, Port, Process, psql};

use crate::support::*;

#[test]
fn a_mix_that_cannot_work_is_refused_at_start() {
    let folder = tempfile::TempDir::new().unwrap();
    let database = ("SELLOUT_DATABASE__URL", "postgres://postgres@127.0.0.1:1/none");
    let (broker, secret) = (("SELLOUT_BROKER__URL", "amqp://127.0.0.1:1"), ("SELLOUT_AUTH__SECRET", SECRET));
    for (roles, settings, cause) in [
        ("order", &[broker, secret][..], "`database.url`"),
        ("stock", &[database, secret], "`broker.url`"),
        ("stock", &[database, broker], "`auth.secret`"),
        ("order,account", &[database, broker, secret], "`upstreams.stock`"),
        ("gateway", &[secret], "`upstreams.order`"),
        (
            "gateway,order,stock,account,points",
            &[("SELLOUT_DATABASE__ORDER_URL", database.1), secret],
            "`database.stock_url`",
        ),
        ("cashier", &[], "cashier"),
        ("stock", &[("SELLOUT_DATABASE__URL", "oracle://scott:tiger@db")], "postgres://"),
        ("stock", &[("SELLOUT_BROKER__URL", "kafka://scott:tiger@broker")], "amqp://"),
    ] {
        let output =
            sellout(folder.path()).args(["serve", "--role", roles]).envs(settings.iter().copied()).output().unwrap();
        let message = String::from_utf8_lossy(&output.stderr);
        assert!(
            output.status.code() == Some(2) && message.contains(cause) && !message.contains("tiger"),
            "{roles}: {message}"
        );
    }
    assert_eq!(std::fs::read_dir(folder.path()).unwrap().count(), 0);
}

#[tokio::test]
async fn only_a_process_with_the_shops_secret_can_call_its_services() {
    let shop = Shop::on(Deployment::one_machine(&[]).await);
    shop.credit(&["ann "], 5).await;
    let node = &shop.deployment.nodes[0];
    let posing = internal_port(node)
        .with("x-sellout-service", "account")
        .with("x-user-id", "boss")
        .with("x-user-roles", "ADMIN");
    for client in [
        posing.clone(),
        posing.bearing(SECRET),
        posing.bearing(&sign(json!({"sub": "boss", "roles": ["ADMIN"]}), SECRET)),
    ] {
        client.get("/internal/stats").await.is(401, "unauthenticated", "own services");
        client.post("/api/admin/credits", json!({"credits": [{"buyer": "ann ", "amount": 5}]})).await.is(
            401,
            "unauthenticated",
            "",
        );
    }

    // The first upstream is a port on which nothing listens, and the second is found by its name.
    let nobody = Port::reserve();
    let upstreams = format!("http://{nobody}, http://localhost:{}/", node.internal.number);
    for secret in [SECRET, &SECRET.to_uppercase()] {
        let (public, mut command) = (Port::reserve(), shop.deployment.command(&["serve", "--role", "gateway"]));
        command
            .env("SELLOUT_LISTEN", public.to_string())
            .env("SELLOUT_INTERNAL_LISTEN", "127.0.0.1:0")
            .env("SELLOUT_AUTH__SECRET", secret);
        command.envs(
            ["ORDER", "STOCK", "ACCOUNT", "POINTS"]
                .map(|service| (format!("SELLOUT_UPSTREAMS__{service}"), &upstreams)),
        );
        let mut gateway = Process::start(command).unwrap();
        gateway.wait_for_port(&public).unwrap();
        let ann = Client::new([format!("http://{public}")]).bearing(&sign(json!({"sub": "ann "}), secret));

        if secret == SECRET {
            assert_eq!(ann.get("/api/me").await.ok(), json!({"buyer": "ann ", "balance": 5, "points": 0}));
        } else {
            ann.get("/api/orders").await.is(503, "unavailable", "order service");
        }
    }
    shop.close().await;
}

#[tokio::test]
#[ignore = "starts its own servers"]
async fn an_instance_that_loses_its_database_leaves_its_calls_and_messages_to_the_other() {
    let servers = Servers::start();
    let mut shop = servers.split_shop(2, &[]).await;
    let admin_url = servers.postgres.url();
    psql(&admin_url, "CREATE ROLE unlucky SUPERUSER LOGIN").unwrap();
    for service in [Service::Order, Service::Points] {
        shop.deployment.set(service, "SELLOUT_DATABASE__URL", &admin_url.replace("postgres@", "unlucky@"));
        shop.deployment.restart(service).await;
    }
    let mut traffic = shop.traffic().await;

    psql(&admin_url, "ALTER ROLE unlucky NOLOGIN").unwrap();
    psql(&admin_url, "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename = 'unlucky'").unwrap();
    traffic.flows().await;

    assert_eq!(traffic.finish(&shop).await, 0);
    shop.close().await;
}
