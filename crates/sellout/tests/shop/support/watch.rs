use sellout_testbed::Monitoring;

use super::{Client, Servers, Shop, Value, eventually};

/// Prometheus and Alertmanager, watching a shop and its broker.
pub(crate) struct Watch {
    prometheus: Client,
    alertmanager: Client,
    _servers: Monitoring,
}

impl Watch {
    pub(crate) async fn over(shop: &Shop, servers: &Servers) -> Self {
        let ports: Vec<_> = shop.deployment.nodes.iter().map(|node| &node.internal).collect();
        let started = Monitoring::start(&ports, &servers.rabbitmq.metrics_port).unwrap();
        let [prometheus, alertmanager] =
            [&started.prometheus, &started.alertmanager].map(|port| Client::new([format!("http://{port}")]));
        let watch = Self { prometheus, alertmanager, _servers: started };
        let all_up = format!("sum(up) == {}", ports.len() + 1);
        eventually("the first scrapes", async || watch.query(&all_up).await.pop()).await;
        watch
    }

    pub(crate) async fn query(&self, expression: &str) -> Vec<f64> {
        let escaped: String = expression.bytes().map(|byte| format!("%{byte:02X}")).collect();
        let answer = self.prometheus.get(&format!("/api/v1/query?query={escaped}")).await;
        assert_ne!(answer.status, 400, "{expression}: {}", answer.body);
        let series = answer.body["data"]["result"].as_array().into_iter().flatten();
        series.map(|series| series["value"][1].as_str().unwrap().parse().unwrap()).collect()
    }

    /// Whom Alertmanager tells of this alert, while it is firing.
    pub(crate) async fn receiver_of(&self, alert: &str) -> Option<Value> {
        let firing = self.alertmanager.get("/api/v2/alerts").await.ok();
        Some(firing.as_array()?.iter().find(|one| one["labels"]["alertname"] == alert)?["receivers"][0]["name"].clone())
    }

    pub(crate) async fn pages(&self, alert: &str) {
        assert_eq!(eventually(alert, async || self.receiver_of(alert).await).await, "pager");
    }

    pub(crate) async fn clears(&self, alert: &str) {
        eventually(&format!("{alert} to clear"), async || self.receiver_of(alert).await.is_none().then_some(())).await;
    }
}
