//! The demo's further crowds, which the console asks for. They are paced, so that there is something to watch.

use std::num::{NonZeroU32, NonZeroUsize};
use std::time::Duration;

use anyhow::Result;
use axum::Json;
use axum::response::IntoResponse;
use sellout_bench::{Load, Scenario, Until};
use sellout_contract::Code;
use sellout_runtime::Peer;
use sellout_runtime::web::Problem;
use serde_json::json;
use tokio::sync::{mpsc, oneshot};
use tokio::time::sleep;

use super::throwaway::{Throwaway, connect, send_crowd};

const UNITS: i64 = 24_000;
const BUYERS: usize = 40_000;
const LOAD: Load = Load {
    connections: NonZeroUsize::new(64).unwrap(),
    rate: NonZeroU32::new(2000),
    until: Until::Elapsed(Duration::from_secs(20)),
};

pub(super) struct Crowds(mpsc::Receiver<oneshot::Sender<String>>);

impl Crowds {
    /// With the route that asks for one, and answers with its sale.
    pub(super) fn new() -> (Self, Peer) {
        let (ask, asked) = mpsc::channel(1);
        let route = Peer::from_fn(move |_| {
            let ask = ask.clone();
            async move {
                let (reply, sale) = oneshot::channel();
                ask.try_send(reply).ok();
                let busy = |_| Problem::from(Code::WrongState.because("a crowd is still buying"));
                sale.await.map(|sale: String| Json(json!({"sale": sale}))).map_err(busy).into_response()
            }
        });
        (Self(asked), route)
    }

    pub(super) async fn serve(mut self, shop: &Throwaway) -> Result<()> {
        let admin = connect(&shop.url, &shop.secret)?;
        for name in (2..).map(|number: u64| format!("drop-{number}")) {
            let Some(reply) = self.0.recv().await else { break };
            let scenario = Scenario::drop_of(UNITS, BUYERS, name.clone());
            let answer_and_refuse_others = async {
                while admin.sale(&name).await.is_err() {
                    sleep(Duration::from_millis(20)).await;
                }
                reply.send(name.clone()).ok();
                while self.0.recv().await.is_some() {}
            };
            tokio::select! {
                // The visitor may pause or end the sale, so whatever comes of the crowd is fine.
                _ = send_crowd(&shop.url, &shop.secret, &scenario, LOAD) => {}
                () = answer_and_refuse_others => break,
            }
        }
        Ok(())
    }
}
