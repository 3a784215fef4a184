//! `demo`, `bench`, and the settings that every command reads.

use sellout_testbed::{Port, Process, Signal};
use tempfile::TempDir;

use crate::support::*;

fn bench(mut command: std::process::Command, args: &str) -> Value {
    let output = command
        .args("bench --json --duration 500ms --connections 8 --buyers 2000".split(' '))
        .args(args.split(' '))
        .output()
        .unwrap();
    assert!(
        output.status.success(),
        "{}{}",
        String::from_utf8_lossy(&output.stdout),
        String::from_utf8_lossy(&output.stderr)
    );
    serde_json::from_slice(&output.stdout).unwrap()
}

#[tokio::test]
async fn the_demo_sells_out_stays_up_and_leaves_nothing_behind() {
    let (folder, port) = (TempDir::new().unwrap(), Port::reserve());
    let mut command = sellout(folder.path());
    command
        .args(["demo", "--units", "20", "--buyers", "1500"])
        .env("SELLOUT_LISTEN", port.to_string())
        .env("TMPDIR", folder.path());
    let mut demo = Process::start(command).unwrap();
    demo.wait_for("the invitation", |demo| demo.output().contains("Ctrl-C")).unwrap();

    let output = demo.output();
    for expected in ["Winners   20, of whom 20 have paid", "Refusals  1,480", "p99", "ok, the books agree"] {
        assert!(output.contains(expected), "{output}");
    }
    let [admin, visitor] = ["/console#token=", "/#token="].map(|link| {
        let token = output.split(&format!("http://{port}{link}")).nth(1).unwrap().lines().next().unwrap();
        Client::new([format!("http://{port}")]).bearing(token)
    });
    visitor.post("/api/sales/encore/orders", cart(&[("encore", 1)])).await.ok();
    assert_eq!(admin.get("/api/admin/audit").await.ok()["ok"], true);
    assert_eq!(admin.post("/api/admin/demo/crowd", json!({})).await.ok()["sale"], "drop-2");
    admin.post("/api/admin/demo/crowd", json!({})).await.is(409, "wrong_state", "still buying");
    eventually("the crowd", async || admin.get("/api/orders?sale=drop-2&limit=1").await.ok()["data"].get(0).cloned())
        .await;

    demo.signal(Signal::INT);
    assert!(demo.wait_for_exit().unwrap().success());
    assert_eq!(std::fs::read_dir(folder.path()).unwrap().count(), 0);
}

#[tokio::test]
async fn bench_keeps_its_figures_apart_and_leaves_a_real_shop_alone() {
    let shop = Shop::open().await;
    for profile in ["hot-sale", "sold-out", "repeat-buyers", "carts"] {
        let report = bench(shop.deployment.command(&[]), &format!("--profile {profile}"));
        let [answered, accepted, settled, replayed, refused] =
            ["answered", "accepted", "settled", "replayed", "refused"]
                .map(|name| report[name]["total"].as_u64().unwrap());

        assert!(accepted > 0 && settled == accepted && answered == accepted + replayed + refused, "{report:#}");
        assert_eq!((replayed > 0, refused > 0), (profile == "repeat-buyers", profile == "sold-out"), "{report:#}");
        assert_eq!([&report["audit"]["ok"], &report["audit"]["orders_checked"]], [&json!(true), &json!(accepted)]);
        assert!(report["latency_ms"]["p99"].as_f64() >= report["latency_ms"]["p50"].as_f64());
    }
    assert_eq!(shop.anyone.list("/api/items?").await.len(), 0);
    shop.close().await;
}

#[test]
fn bench_measures_a_queue_and_holds_beside_its_orders() {
    let folder = TempDir::new().unwrap();
    for (profile, figure) in [("queue", "looks_per_second"), ("holds", "holds_back_ms")] {
        let report = bench(sellout(folder.path()), &format!("--profile {profile}"));
        assert!(
            report["figures"].as_array().unwrap().iter().any(|one| one["name"] == figure && one["value"].is_u64()),
            "{report:#}"
        );
        assert_eq!(report["settled"]["total"], report["accepted"]["total"]);
    }
}

#[tokio::test]
async fn bench_loads_a_real_shop_when_told_to_and_at_the_rate_it_is_given() {
    let shop = Shop::open().await;
    let report =
        bench(shop.deployment.command(&[]), &format!("--rate 40 --url http://{}", shop.deployment.nodes[0].public));

    assert!((1..=20).contains(&report["accepted"]["total"].as_u64().unwrap()), "{report:#}");
    assert_eq!(shop.settle().await, json!({"PAID": report["accepted"]["total"]}));
    assert_eq!(shop.anyone.list("/api/sales?").await[0]["state"], "ended");
    assert_eq!(shop.anyone.list("/api/items?").await[0]["available"], 0);
    shop.close().await;
}

#[tokio::test]
async fn an_interrupted_bench_stops_its_crowd_and_leaves_nothing_on_sale() {
    let shop = Shop::open().await;
    let url = format!("http://{}", shop.deployment.nodes[0].public);
    let options = "bench --profile queue --duration 10m --rate 50 --connections 4 --buyers 100 --url";
    let command = shop.deployment.command(&options.split(' ').chain([url.as_str()]).collect::<Vec<_>>());
    let mut bench = Process::start(command).unwrap();
    eventually("an order", async || shop.admin.get("/api/orders").await.ok()["data"].get(0).cloned()).await;

    bench.signal(Signal::INT);

    assert_eq!(bench.wait_for_exit().unwrap().code(), Some(2));
    assert_eq!(bench.output().trim(), "error: interrupted");
    assert_eq!(shop.anyone.list("/api/items?").await[0]["available"], 0);
    shop.close().await;
}

#[test]
fn a_bad_setting_is_named_and_stops_the_command() {
    let folder = TempDir::new().unwrap();
    for (file, variable, cause) in [
        ("[rate_limits]\nper_byer = 5", None, "rate_limits.per_byer"),
        ("lisen = '127.0.0.1:1'", None, "lisen"),
        ("listen = 'everywhere'", None, "listen"),
        ("[auth]\nsecret = 'short'", None, "32 bytes"),
        ("currency = 'DOLLAR'", None, "ISO 4217"),
        ("[points]\nper = 0", None, "points.per"),
        ("trusted_proxies = ['nginx']", None, "nginx"),
        ("[rate_limits]\nper_buyer = 0.4", None, "rate_limits.per_buyer"),
        ("[upstreams]\ntimeout = '0s'", None, "upstreams.timeout"),
        ("cors_origins = ['https://*.shop.example']", None, "wildcard"),
        ("[webhooks.a]\nsecret = 'plain'", None, "whsec_"),
        ("[webhooks.a]\nevents = ['order.shipped']", None, "order.paid"),
        ("[webhooks.a]\nulr = 'http://a'", None, "webhooks.a.ulr"),
        ("[orders]\nhold = '0s'", None, "orders.hold"),
        ("listen = ", None, "sellout.toml"),
        ("", Some(("SELLOUT_PRECHECK__TIMEOUT", "2")), "precheck.timeout"),
        ("", None, "start `sellout serve` here first"),
    ] {
        std::fs::write(folder.path().join("sellout.toml"), file).unwrap();
        let output = sellout(folder.path()).args(["token", "--buyer", "ann"]).envs(variable).output().unwrap();
        let message = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.code() == Some(2) && message.contains(cause), "{file:?} gave {message}");
    }
}

#[test]
fn the_environment_wins_over_the_file_and_a_secret_of_digits_stays_text() {
    let (folder, digits) = (TempDir::new().unwrap(), "0".repeat(31) + "7");
    std::fs::write(folder.path().join("shop.toml"), format!("\u{feff}[auth]\r\nsecret = '{SECRET}'\r\n")).unwrap();
    for (variable, secret) in [(None, SECRET), (Some(("SELLOUT_AUTH__SECRET", &digits)), &digits)] {
        let output = sellout(folder.path())
            .args(["token", "--buyer", "ann", "--config", "shop.toml"])
            .envs(variable)
            .output()
            .unwrap();
        let key = jsonwebtoken::DecodingKey::from_secret(secret.as_bytes()).unwrap();
        let token =
            jsonwebtoken::decode::<Value>(output.stdout.trim_ascii(), &key, &jsonwebtoken::Validation::default());
        assert_eq!(token.unwrap().claims["sub"], "ann");
    }
}

#[test]
fn bash_completes_commands_whatever_state_the_settings_are_in() {
    let folder = TempDir::new().unwrap();
    std::fs::write(folder.path().join("sellout.toml"), "not settings").unwrap();
    let script = sellout_testbed::run(sellout(folder.path()).args(["completions", "bash"])).unwrap();

    let complete = "COMP_WORDS=(sellout au); COMP_CWORD=1; _sellout sellout au sellout; echo $COMPREPLY";
    let mut bash = std::process::Command::new("bash");
    assert_eq!(sellout_testbed::run(bash.arg("-c").arg(script + complete)).unwrap(), "audit\n");
}
