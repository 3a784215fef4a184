use std::sync::Arc;

use async_trait::async_trait;
use tokio::sync::watch;

use crate::{Bus, Receiver, Sink};

/// Hands events straight to the services of this process.
pub struct InProcess {
    expected: usize,
    receivers: watch::Sender<Vec<Arc<dyn Sink>>>,
}

impl InProcess {
    /// Nothing is published until all `receivers` have subscribed, or a late one would miss what a crash left behind.
    pub fn expecting(receivers: usize) -> Self {
        Self { expected: receivers, receivers: watch::Sender::default() }
    }
}

#[async_trait]
impl Bus for InProcess {
    fn subscribe(&self, receiver: Arc<dyn Receiver>) {
        self.receivers.send_modify(|receivers| receivers.push(receiver));
    }

    async fn sinks(&self) -> Vec<Arc<dyn Sink>> {
        let mut receivers = self.receivers.subscribe();
        let all = receivers.wait_for(|receivers| receivers.len() >= self.expected).await;
        all.expect("this bus holds the sender").clone()
    }
}
