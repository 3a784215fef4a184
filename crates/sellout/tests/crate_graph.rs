use std::process::Command;

use serde_json::Value;

const SERVICES: [&str; 4] = ["sellout-order", "sellout-stock", "sellout-account", "sellout-points"];

/// Only the binary and the simulator may know a service, and only `db` a database driver.
#[test]
fn services_do_not_know_each_other_or_a_database() {
    let output = Command::new(env!("CARGO")).args(["metadata", "--no-deps", "--format-version=1"]).output().unwrap();
    let metadata: Value = serde_json::from_slice(&output.stdout).unwrap();
    let users_of = |wanted: &str| {
        let uses = |package: &&Value| {
            package["dependencies"].as_array().unwrap().iter().any(|on| on["name"] == wanted && on["kind"].is_null())
        };
        metadata["packages"]
            .as_array()
            .unwrap()
            .iter()
            .filter(uses)
            .map(|package| package["name"].as_str().unwrap())
            .collect::<std::collections::BTreeSet<_>>()
            .into_iter()
            .collect::<Vec<_>>()
    };
    for service in SERVICES {
        assert_eq!(users_of(service), ["sellout", "sellout-simulator"], "{service}");
    }
    assert_eq!(users_of("sellout-notify"), ["sellout"]);
    assert_eq!(
        ["rusqlite", "tokio-postgres", "mysql_async", "lapin"].map(users_of),
        [["sellout-db"], ["sellout-db"], ["sellout-db"], ["sellout-bus"]]
    );
}
