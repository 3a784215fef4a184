use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use axum::body::to_bytes;
use axum::http::{HeaderMap, Request};
use jsonwebtoken::{EncodingKey, Header};
use sellout_runtime::Peer;
use serde_json::{Value, json};

pub(crate) const SECRET: &str = "a-secret-for-tests-only-0123456789abcdef";

/// Makes a token as a shop's own code would. It lasts an hour unless the claims say otherwise.
pub(crate) fn sign(mut claims: Value, secret: &str) -> String {
    claims.as_object_mut().unwrap().entry("exp").or_insert(json!(jsonwebtoken::get_current_timestamp() + 3600));
    jsonwebtoken::encode(&Header::default(), &claims, &EncodingKey::from_secret(secret.as_bytes()).unwrap()).unwrap()
}

/// Someone who calls the shop. Requests take turns over its gateways.
#[derive(Clone)]
pub(crate) struct Client {
    servers: Arc<(Vec<Peer>, AtomicUsize)>,
    headers: HeaderMap,
}

#[derive(Debug)]
pub(crate) struct Answer {
    pub(crate) status: u16,
    pub(crate) headers: HeaderMap,
    /// A string if it is not JSON.
    pub(crate) body: Value,
}

impl Client {
    pub(crate) fn new(urls: impl IntoIterator<Item = String>) -> Self {
        let servers = urls.into_iter().map(|url| Peer::http(&url.parse().unwrap()).unwrap()).collect();
        Self { servers: Arc::new((servers, AtomicUsize::new(0))), headers: HeaderMap::new() }
    }

    pub(crate) fn with(&self, header: &'static str, value: &str) -> Self {
        let mut client = self.clone();
        client.headers.insert(header, value.parse().unwrap());
        client
    }

    pub(crate) fn bearing(&self, token: &str) -> Self {
        self.with("authorization", &format!("Bearer {token}"))
    }

    pub(crate) fn as_admin(&self) -> Self {
        self.bearing(&sign(json!({"sub": "operator", "roles": ["ADMIN"]}), SECRET))
    }

    pub(crate) fn keyed(&self, key: &str) -> Self {
        self.with("idempotency-key", key)
    }

    pub(crate) async fn get(&self, path: &str) -> Answer {
        self.send("GET", path, "").await
    }

    pub(crate) async fn delete(&self, path: &str) -> Answer {
        self.send("DELETE", path, "").await
    }

    pub(crate) async fn put(&self, path: &str, body: Value) -> Answer {
        self.send("PUT", path, body.to_string()).await
    }

    /// With a fresh idempotency key, unless this client has one.
    pub(crate) async fn post(&self, path: &str, body: Value) -> Answer {
        let mut client = self.clone();
        client.headers.entry("idempotency-key").or_insert(fastrand::u64(..).into());
        client.send("POST", path, body.to_string()).await
    }

    pub(crate) async fn send(&self, method: &str, path: &str, body: impl Into<Vec<u8>>) -> Answer {
        let mut request = Request::builder().method(method).uri(path).body(body.into().into()).unwrap();
        *request.headers_mut() = self.headers.clone();
        let (servers, turn) = &*self.servers;
        let (head, body) =
            servers[turn.fetch_add(1, Ordering::Relaxed) % servers.len()].send(request).await.into_parts();
        let body = to_bytes(body, usize::MAX).await.unwrap_or_default();
        let body = serde_json::from_slice(&body).unwrap_or_else(|_| String::from_utf8_lossy(&body).into());
        Answer { status: head.status.as_u16(), headers: head.headers, body }
    }

    /// Every row of a list, over all its pages. `path` has a query.
    pub(crate) async fn list(&self, path: &str) -> Vec<Value> {
        let (mut rows, mut after) = (Vec::new(), String::new());
        loop {
            let page = self.get(&format!("{path}&after={after}")).await.ok();
            rows.extend(page["data"].as_array().unwrap().iter().cloned());
            let Some(next) = page["next"].as_str() else { return rows };
            after = next.to_owned();
        }
    }
}

impl Answer {
    #[track_caller]
    pub(crate) fn ok(self) -> Value {
        assert!((200..300).contains(&self.status), "{} {}", self.status, self.body);
        self.body
    }

    /// The id of the order in a successful answer.
    #[track_caller]
    pub(crate) fn id(self) -> String {
        self.ok()["id"].as_str().unwrap().to_owned()
    }

    pub(crate) fn trace_id(&self) -> String {
        self.headers["trace-id"].to_str().unwrap().to_owned()
    }

    /// The refusal's code, or else the status.
    pub(crate) fn outcome(&self) -> String {
        self.body["code"].as_str().map_or_else(|| self.status.to_string(), str::to_owned)
    }

    /// Checks that this is a well-formed problem, whose detail mentions `cause`.
    #[track_caller]
    pub(crate) fn is(&self, status: u16, code: &str, cause: &str) {
        assert_eq!((self.status, &*self.outcome()), (status, code), "{}", self.body);
        assert_eq!(self.headers["content-type"], "application/problem+json");
        assert!(self.body["detail"].as_str().unwrap().contains(cause), "{} does not mention {cause:?}", self.body);
        assert_eq!(self.headers.contains_key("retry-after"), matches!(status, 429 | 503) || code == "all_held");
    }
}
