//! Records what admins change, with who and when.

use std::time::Duration;

use axum::http::Method;
use axum::http::request::Parts;
use axum::response::Response;
use parking_lot::Mutex;
use sellout_contract::{Action, Caller, Serials, Time};
use sellout_runtime::Peer;
use sellout_runtime::web::REPLAYED;
use tokio::sync::{mpsc, oneshot};
use tokio::time::{sleep, timeout};

const DETAIL_BYTES: usize = 500;
/// While the order service is down, so many wait in memory. Each is in the log as well.
const MOST_WAITING: usize = 10_000;
const WAIT_FOR_STORE: Duration = Duration::from_millis(500);

pub(crate) struct Recorder {
    serials: Mutex<Serials>,
    waiting: mpsc::Sender<(Action, oneshot::Sender<()>)>,
}

/// On an answer, says what was done instead of the request's body. `None` if nothing was.
#[derive(Clone)]
pub(crate) struct Deed(pub(crate) Option<String>);

impl Recorder {
    /// It stores actions for as long as it exists.
    pub(crate) fn start(order: Peer) -> Self {
        let (waiting, mut next) = mpsc::channel::<(Action, oneshot::Sender<()>)>(MOST_WAITING);
        tokio::spawn(async move {
            while let Some((action, stored)) = next.recv().await {
                while order.post::<()>("/internal/record", &action).await.is_err() && !next.is_closed() {
                    sleep(Duration::from_secs(1)).await;
                }
                stored.send(()).ok();
            }
        });
        Self { serials: Mutex::default(), waiting }
    }

    /// The action that this request would be. Payments are stored with who reported them, and are none.
    pub(crate) fn intent(&self, head: &Parts, body: &[u8]) -> Option<Box<Action>> {
        let path = head.uri.path();
        let is_change =
            head.method != Method::GET && head.method != Method::HEAD && !path.starts_with("/api/admin/orders/");
        let is_to_an_order =
            path.starts_with("/api/orders/") && (head.method == Method::DELETE || path.ends_with("/extend"));
        if !is_change || !(is_to_an_order || path.starts_with("/api/admin/")) {
            return None;
        }
        // A buyer or a payment system may extend a hold too.
        let admin = head.extensions.get::<Caller>().filter(|caller| !is_to_an_order || caller.is_admin())?.id.clone();
        let start = String::from_utf8_lossy(&body[..body.len().min(DETAIL_BYTES)]).replace('\0', "");
        let detail = Some(start).filter(|start| !start.is_empty() && !path.starts_with("/api/admin/users/"));
        let at = Time::now();
        Some(Box::new(Action {
            id: self.serials.lock().next(at),
            at,
            admin,
            method: head.method.to_string(),
            path: path.to_owned(),
            detail,
        }))
    }

    pub(crate) async fn record(&self, mut action: Box<Action>, outcome: &mut Response) {
        match outcome.extensions_mut().remove() {
            Some(Deed(None)) => return,
            Some(Deed(done)) => action.detail = done,
            None if !outcome.status().is_success() || outcome.headers().contains_key(REPLAYED) => return,
            None => {}
        }
        tracing::info!(
            admin = action.admin.as_str(),
            method = action.method,
            path = action.path,
            "an admin made a change"
        );
        let (stored, is_stored) = oneshot::channel();
        if self.waiting.try_send((*action, stored)).is_ok() {
            timeout(WAIT_FOR_STORE, is_stored).await.ok();
        }
    }
}
