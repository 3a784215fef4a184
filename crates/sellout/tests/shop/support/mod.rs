mod cable;
mod client;
mod deployment;
mod endpoint;
mod servers;
mod shop;
mod traffic;
mod watch;

use std::time::{Duration, Instant};

pub(crate) use cable::Cable;
pub(crate) use client::{Answer, Client, SECRET, sign};
pub(crate) use deployment::{Deployment, internal_port, sellout};
pub(crate) use endpoint::{Endpoint, WEBHOOK_SECRET};
pub(crate) use sellout_contract::Service;
pub(crate) use serde_json::{Value, json};
pub(crate) use servers::Servers;
pub(crate) use shop::{PRICE, Shop};
pub(crate) use traffic::Traffic;
pub(crate) use watch::Watch;

/// Long, because only a failing test ever waits this long.
const PATIENCE: Duration = Duration::from_secs(90);

pub(crate) fn cart(lines: &[(&str, i64)]) -> Value {
    json!({"lines": lines.iter().map(|(sku, quantity)| json!({"sku": sku, "quantity": quantity})).collect::<Vec<_>>()})
}

pub(crate) fn buyers(count: usize) -> Vec<String> {
    (0..count).map(|number| format!("buyer-{number}")).collect()
}

/// Runs the requests all at once.
pub(crate) async fn together<F: Future>(requests: impl IntoIterator<Item = F>) -> Vec<F::Output> {
    futures_util::future::join_all(requests).await
}

/// Counts answers by their refusal code, or by their status if they have none.
pub(crate) fn tally(answers: &[Answer]) -> Value {
    let mut counts = json!({});
    for answer in answers {
        counts[answer.outcome()] = json!(counts[answer.outcome()].as_u64().unwrap_or(0) + 1);
    }
    counts
}

pub(crate) async fn eventually<T>(what: &str, mut look: impl AsyncFnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + PATIENCE;
    loop {
        if let Some(found) = look().await {
            return found;
        }
        assert!(Instant::now() < deadline, "waited {PATIENCE:?} for {what}");
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
}
