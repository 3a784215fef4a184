//! Sale orders and queue joins that reach a gateway together go on to the order service in one request, and are answered in one.
//!
//! They would share a commit there anyway, and a hop of their own costs more than storing them. Nothing waits for
//! company: a lone order is a plain request.

use axum::body::{Body, to_bytes};
use axum::http::{HeaderMap, HeaderName, HeaderValue, Method, Request, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use futures_util::future::{BoxFuture, join_all};
use http_body_util::{BodyExt, Full};
use prost::Message;
use sellout_contract::{Code, Refusal};
use tokio::sync::{mpsc, oneshot};

use super::peer::Unreached;
use super::{CallKey, Peer, PeerRequest};

pub const BUNDLE_PATH: &str = "/bundle";
const MOST_IN_A_BUNDLE: usize = 128;

type Call = (PeerRequest, oneshot::Sender<Response>);

#[derive(Message)]
struct Bundle {
    #[prost(message, repeated, tag = 1)]
    parts: Vec<Part>,
}

/// A `POST` with its path, or an answer with its status.
#[derive(Message)]
struct Part {
    #[prost(bytes = "bytes", tag = 1)]
    path: Bytes,
    #[prost(uint32, tag = 2)]
    status: u32,
    /// Names and values take turns, a line each.
    #[prost(bytes = "bytes", tag = 3)]
    headers: Bytes,
    #[prost(bytes = "bytes", tag = 4)]
    body: Bytes,
}

impl Peer {
    /// The queue needs no bound of its own: it is emptied at once, and each call in it has a client's connection.
    pub(super) fn bundling(self) -> Self {
        let ((queue, mut waiting), direct) = (mpsc::unbounded_channel::<Call>(), self.clone());
        tokio::spawn(async move {
            while let Some(first) = waiting.recv().await {
                // Requests that have arrived already get their turn first.
                tokio::task::yield_now().await;
                let others = std::iter::from_fn(|| waiting.try_recv().ok());
                tokio::spawn(carry(self.clone(), [first].into_iter().chain(others).take(MOST_IN_A_BUNDLE).collect()));
            }
        });
        Self::from_boxing_fn(move |request| {
            if !may_join_a_bundle(&request) {
                return direct.send(request);
            }
            let (reply, answer) = oneshot::channel();
            queue.send((request, reply)).ok();
            Box::pin(async { answer.await.unwrap_or_else(|_| Unreached.because("its bundle got no answer".into())) })
        })
    }
}

/// A bundle is as slow as its slowest part. So a read never joins one, nor an ordinary order, which may wait for stock.
fn may_join_a_bundle(request: &PeerRequest) -> bool {
    request.method() == Method::POST && request.uri().path().starts_with("/api/sales/")
}

/// Hangs up once nobody waits any more.
async fn carry(peer: Peer, calls: Vec<Call>) {
    let (requests, mut replies): (Vec<_>, Vec<_>) = calls.into_iter().unzip();
    let all_gone = async {
        for reply in &mut replies {
            reply.closed().await;
        }
    };
    let answers = tokio::select! {
        answers = exchange(&peer, requests) => answers.unwrap_or_default(),
        () = all_gone => return,
    };
    replies.into_iter().zip(answers).for_each(|(reply, answer)| drop(reply.send(answer)));
}

async fn exchange(peer: &Peer, mut requests: Vec<PeerRequest>) -> Option<Vec<Response>> {
    let count = requests.len();
    if count == 1 {
        return Some(vec![peer.send(requests.pop()?).await]);
    }
    let (headers, mut parts) = (CallKey::seal_of(&requests[0]), Vec::with_capacity(count));
    for (head, body) in requests.into_iter().map(Request::into_parts) {
        let (path, Ok(body)) =
            (Bytes::copy_from_slice(head.uri.path_and_query()?.as_str().as_bytes()), body.collect().await);
        parts.push(Part { path, status: 0, headers: flattened(&head.headers), body: body.to_bytes() });
    }
    let mut request = Peer::request(Method::POST, BUNDLE_PATH, Bundle { parts }.encode_to_vec()).ok()?;
    *request.headers_mut() = headers;

    let (head, body) = peer.fetch(request).await.ok()?.into_parts();
    let body = to_bytes(body, usize::MAX).await.ok()?;
    if head.status != StatusCode::OK {
        return Some((0..count).map(|_| Response::from_parts(head.clone(), body.clone().into())).collect());
    }
    Bundle::decode(body).ok()?.parts.into_iter().map(Part::into_response).collect()
}

/// Answers each request in `bundle`, all at the same time.
pub async fn answer_bundle(
    bundle: Bytes,
    answer: impl Fn(PeerRequest) -> BoxFuture<'static, Response>,
) -> Result<Response, Refusal> {
    let requests =
        Bundle::decode(bundle).ok().and_then(|bundle| bundle.parts.into_iter().map(Part::into_request).collect());
    let requests: Vec<_> = requests.ok_or_else(|| Code::Malformed.because("the bundle is damaged"))?;
    let mut parts = Vec::with_capacity(requests.len());
    for (head, body) in join_all(requests.into_iter().map(answer)).await.into_iter().map(Response::into_parts) {
        let body = to_bytes(body, usize::MAX).await.map_err(|error| Code::Unavailable.because(error.to_string()))?;
        parts.push(Part {
            path: Bytes::new(),
            status: head.status.as_u16().into(),
            headers: flattened(&head.headers),
            body,
        });
    }
    Ok(Bundle { parts }.encode_to_vec().into_response())
}

fn flattened(headers: &HeaderMap) -> Bytes {
    let lines: Vec<_> = headers.iter().flat_map(|(name, value)| [name.as_ref(), value.as_bytes()]).collect();
    lines.join(&b'\n').into()
}

impl Part {
    fn header_map(&self) -> Option<HeaderMap> {
        let (mut lines, mut headers) = (self.headers.split(|byte| *byte == b'\n'), HeaderMap::with_capacity(8));
        while let Some((name, value)) = lines.next().zip(lines.next()) {
            let value = HeaderValue::from_maybe_shared(self.headers.slice_ref(value)).ok()?;
            headers.try_append(HeaderName::from_bytes(name).ok()?, value).ok()?;
        }
        Some(headers)
    }

    fn into_request(self) -> Option<PeerRequest> {
        let (headers, mut request) = (self.header_map()?, Request::new(Full::new(self.body)));
        *request.method_mut() = Method::POST;
        *request.uri_mut() = Uri::from_maybe_shared(self.path).ok()?;
        *request.headers_mut() = headers;
        Some(request)
    }

    fn into_response(self) -> Option<Response> {
        let (headers, mut response) = (self.header_map()?, Response::new(Body::from(self.body)));
        *response.status_mut() = StatusCode::from_u16(self.status.try_into().ok()?).ok()?;
        *response.headers_mut() = headers;
        Some(response)
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use parking_lot::Mutex;

    use super::*;

    fn echo(request: PeerRequest) -> BoxFuture<'static, Response> {
        let (head, body) = request.into_parts();
        Box::pin(async move { (StatusCode::CREATED, head.headers, Body::new(body)).into_response() })
    }

    /// Gives the paths that were sent, and each caller's status, key and body.
    async fn send(paths: &[&str], is_refusing: bool) -> (Vec<String>, Vec<(u16, Option<HeaderValue>, Bytes)>) {
        let sent = Arc::new(Mutex::new(Vec::new()));
        let noted = sent.clone();
        let peer = Peer::from_fn(move |request: PeerRequest| {
            assert_eq!(request.uri() == BUNDLE_PATH, !request.headers().contains_key("key"), "a part speaks for all");
            noted.lock().push(request.uri().to_string());
            async move {
                match request.uri().path() {
                    _ if is_refusing => (StatusCode::UNAUTHORIZED, "no").into_response(),
                    BUNDLE_PATH => answer_bundle(request.collect().await.unwrap().to_bytes(), echo).await.unwrap(),
                    _ => echo(request).await,
                }
            }
        });
        let peer = peer.bundling();
        let call = async |(path, number): (&&str, u32)| {
            let mut request = Peer::request(Method::POST, path, number.to_string()).unwrap();
            request.headers_mut().insert("key", number.into());
            let (head, body) = peer.send(request).await.into_parts();
            (head.status.as_u16(), head.headers.get("key").cloned(), to_bytes(body, 100).await.unwrap())
        };
        let answers = join_all(paths.iter().zip(0..).map(call)).await;
        (sent.lock().clone(), answers)
    }

    #[tokio::test]
    async fn orders_that_come_together_share_a_request_and_each_gets_its_own_answer() {
        let paths = ["/api/sales/b/orders", "/api/orders", "/api/sales/a/orders", "/api/sales/a/queue"];

        let (sent, answers) = send(&paths, false).await;

        assert_eq!(sent, ["/api/orders", BUNDLE_PATH]);
        assert_eq!(answers, [0, 1, 2, 3].map(|number: u32| (201, Some(number.into()), number.to_string().into())));
        assert_eq!(send(&paths[..1], false).await.0, paths[..1]);
        assert_eq!(send(&[paths[0]; 2], true).await.1, [(401, None, "no".into()), (401, None, "no".into())]);
    }
}
