use std::collections::BTreeMap;
use std::error::Error;
use std::sync::Arc;
use std::time::Duration;

use axum::Extension;
use axum::body::{Body, to_bytes};
use axum::http::header::{AUTHORIZATION, InvalidHeaderValue};
use axum::http::uri::{PathAndQuery, Scheme};
use axum::http::{HeaderValue, Method, Request, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use futures_util::future::BoxFuture;
use futures_util::{FutureExt, TryFutureExt};
use http_body_util::Full;
use hyper_rustls::{HttpsConnector, HttpsConnectorBuilder};
use hyper_util::client::legacy::Client;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::rt::{TokioExecutor, TokioTimer};
use rustls::crypto::aws_lc_rs;
use rustls::{ClientConfig, RootCertStore};
use sellout_contract::{Code, Refusal, Service};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tower::ServiceExt;

use crate::web::Problem;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(2);
/// Shorter than a server lets a connection idle, so that a request never meets one that is being closed.
const IDLE_TIMEOUT: Duration = Duration::from_secs(10);

/// Its body is in memory, so it can be sent again.
pub type PeerRequest = Request<Full<Bytes>>;

/// Any `tower::Service` that answers requests. One that cannot be reached answers 503.
#[derive(Clone)]
pub struct Peer(Arc<dyn Fn(PeerRequest) -> BoxFuture<'static, Response> + Send + Sync>);

/// Marks an answer that the server never gave.
#[derive(Clone, Copy)]
pub(super) struct Unreached;

impl Unreached {
    pub(super) fn because(self, detail: String) -> Response {
        (Extension(self), Problem::from(Code::Unavailable.because(detail))).into_response()
    }
}

impl Peer {
    pub fn new<S>(service: S) -> Self
    where
        S: tower::Service<PeerRequest, Response = Response, Error = !, Future: Send> + Clone + Send + Sync + 'static,
    {
        Self::from_fn(move |request| service.clone().oneshot(request).unwrap_or_else(|never| match never {}))
    }

    pub fn from_fn<F>(answer: impl Fn(PeerRequest) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Response> + Send + 'static,
    {
        Self::from_boxing_fn(move |request| answer(request).boxed())
    }

    pub(crate) fn from_boxing_fn(
        answer: impl Fn(PeerRequest) -> BoxFuture<'static, Response> + Send + Sync + 'static,
    ) -> Self {
        Self(Arc::new(answer))
    }

    /// The server at `base`, whose path is put before each request's.
    pub fn http(base: &Uri) -> std::io::Result<Self> {
        let mut pool = Client::builder(TokioExecutor::new());
        let client = pool.pool_timer(TokioTimer::new()).pool_idle_timeout(IDLE_TIMEOUT).build(connector(base)?);
        let base: Arc<str> = base.to_string().trim_end_matches('/').into();
        Ok(Self::from_fn(move |mut request| {
            let (client, base) = (client.clone(), base.clone());
            async move {
                let sent = async {
                    *request.uri_mut() =
                        format!("{base}{}", request.uri().path_and_query().map_or("/", PathAndQuery::as_str))
                            .parse()?;
                    Ok::<_, Box<dyn Error + Send + Sync>>(client.request(request).await?.map(Body::new))
                };
                sent.await.unwrap_or_else(|error| {
                    Unreached.because(format!("{base} cannot be reached: {}", root_cause(&*error)))
                })
            }
        }))
    }

    /// The server of `url`, for requests that name their whole path.
    pub fn host_of(url: &Uri) -> std::io::Result<Self> {
        let mut server = url.clone().into_parts();
        server.path_and_query = Some(PathAndQuery::from_static("/"));
        Self::http(&Uri::from_parts(server).map_err(std::io::Error::other)?)
    }

    /// Sends `token` with every request.
    pub fn bearing(self, token: &str) -> Result<Self, InvalidHeaderValue> {
        let mut bearer = HeaderValue::try_from(format!("Bearer {token}"))?;
        bearer.set_sensitive(true);
        Ok(Self::from_fn(move |mut request| {
            request.headers_mut().insert(AUTHORIZATION, bearer.clone());
            self.send(request)
        }))
    }

    pub fn send(&self, request: PeerRequest) -> BoxFuture<'static, Response> {
        self.0(request)
    }

    /// Waits for the whole answer, so that a connection that breaks halfway counts as none.
    pub(super) async fn fetch(&self, request: PeerRequest) -> Result<Response, Unreached> {
        let (mut head, body) = self.send(request).await.into_parts();
        head.extensions.remove().map_or(Ok(()), Err::<(), Unreached>)?;
        let body = to_bytes(body, usize::MAX).await.map_err(|_| Unreached)?;
        Ok(Response::from_parts(head, body.into()))
    }

    /// The body of a good answer, as it comes, or the refusal.
    pub async fn open(&self, request: PeerRequest) -> Result<Body, Refusal> {
        let (head, body) = self.send(request).await.into_parts();
        if head.status.is_success() {
            return Ok(body);
        }
        let refusal: Refusal = read_json(body, head.status).await?;
        Err(refusal.code.because(refusal.detail))
    }

    pub async fn ask<T: DeserializeOwned>(&self, request: PeerRequest) -> Result<T, Refusal> {
        read_json(self.open(request).await?, StatusCode::OK).await
    }

    pub async fn get<T: DeserializeOwned>(&self, path: &str) -> Result<T, Refusal> {
        self.ask(Self::request(Method::GET, path, Bytes::new())?).await
    }

    pub async fn post<T: DeserializeOwned>(&self, path: &str, body: &impl Serialize) -> Result<T, Refusal> {
        let body = serde_json::to_vec(body).expect("requests have no map keys but text");
        self.ask(Self::request(Method::POST, path, body)?).await
    }

    pub fn request(method: Method, path: &str, body: impl Into<Bytes>) -> Result<PeerRequest, Refusal> {
        let request = Request::builder().method(method).uri(path).body(Full::new(body.into()));
        request.map_err(|error| Code::Invalid.because(error.to_string()))
    }
}

/// A peer for each service that the shop has.
#[derive(Clone)]
pub struct Peers(BTreeMap<Service, Peer>);

impl Peers {
    /// Those that every shop has.
    pub const SERVICES: [Service; 4] = [Service::Order, Service::Stock, Service::Account, Service::Points];

    pub fn iter(&self) -> impl Iterator<Item = (Service, &Peer)> {
        self.0.iter().map(|(service, peer)| (*service, peer))
    }
}

impl FromIterator<(Service, Peer)> for Peers {
    fn from_iter<I: IntoIterator<Item = (Service, Peer)>>(peers: I) -> Self {
        Self(peers.into_iter().collect())
    }
}

impl std::ops::Index<Service> for Peers {
    type Output = Peer;

    fn index(&self, service: Service) -> &Peer {
        &self.0[&service]
    }
}

/// Opens connections to `server`. For `https` it trusts the machine's own certificate store.
pub fn connector(server: &Uri) -> std::io::Result<HttpsConnector<HttpConnector>> {
    let mut tcp = HttpConnector::new();
    tcp.set_nodelay(true);
    tcp.set_connect_timeout(Some(CONNECT_TIMEOUT));
    tcp.enforce_http(false);
    let provider = Arc::new(aws_lc_rs::default_provider());
    let tls = if server.scheme() == Some(&Scheme::HTTPS) {
        HttpsConnectorBuilder::new().with_provider_and_native_roots(provider)?
    } else {
        // Plain HTTP has to work on a machine that has no certificate store.
        let trust_nobody = ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions();
        let trust_nobody = trust_nobody.map_err(std::io::Error::other)?.with_root_certificates(RootCertStore::empty());
        HttpsConnectorBuilder::new().with_tls_config(trust_nobody.with_no_client_auth())
    };
    Ok(tls.https_or_http().enable_http1().wrap_connector(tcp))
}

async fn read_json<T: DeserializeOwned>(body: Body, status: StatusCode) -> Result<T, Refusal> {
    let unreadable = |cause: &dyn Error| {
        Code::Unavailable.because(format!("an answer with status {status} could not be read: {cause}"))
    };
    serde_json::from_slice(&to_bytes(body, usize::MAX).await.map_err(|error| unreadable(&error))?)
        .map_err(|error| unreadable(&error))
}

fn root_cause<'a>(error: &'a (dyn Error + 'static)) -> &'a (dyn Error + 'static) {
    error.source().map_or(error, root_cause)
}
