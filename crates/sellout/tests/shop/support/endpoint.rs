use std::sync::{Arc, Mutex};

use axum::body::{Body, Bytes, to_bytes};
use axum::http::{Request, Response};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use serde_json::Value;
use tokio::net::TcpListener;

pub(crate) const WEBHOOK_SECRET: &str = "whsec_YS1zZWNyZXQtZm9yLXRlc3RzLW9ubHktMDEyMzQ1Njc4OQ==";

type Answerer = Box<dyn Fn(&Request<Bytes>) -> Option<Response<String>> + Send>;

/// Somebody else's server, which keeps what it is sent.
#[derive(Clone)]
pub(crate) struct Endpoint {
    pub(crate) url: String,
    hook_url: String,
    heard: Arc<Mutex<Vec<Request<Bytes>>>>,
    answerer: Arc<Mutex<Answerer>>,
}

impl Endpoint {
    /// It answers 200 until it is told otherwise.
    pub(crate) async fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let answerer: Answerer = Box::new(|_| Some(Response::default()));
        let url = format!("http://{}", listener.local_addr().unwrap());
        let endpoint = Self {
            hook_url: format!("{url}/hooks?from=sellout"),
            url,
            heard: Arc::default(),
            answerer: Arc::new(Mutex::new(answerer)),
        };
        let serving = endpoint.clone();
        tokio::spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                let serving = serving.clone();
                let service = service_fn(move |request: Request<_>| serving.clone().answer(request.map(Body::new)));
                tokio::spawn(http1::Builder::new().serve_connection(TokioIo::new(stream), service));
            }
        });
        endpoint
    }

    /// `None` never answers.
    pub(crate) fn answer_with(&self, answerer: impl Fn(&Request<Bytes>) -> Option<Response<String>> + Send + 'static) {
        *self.answerer.lock().unwrap() = Box::new(answerer);
    }

    pub(crate) fn heard(&self) -> Vec<Request<Bytes>> {
        self.heard.lock().unwrap().clone()
    }

    /// The settings that make it the webhook `shop`, and `more`.
    pub(crate) fn as_webhook<'a>(&'a self, more: &[(&'a str, &'a str)]) -> Vec<(&'a str, &'a str)> {
        [&[("SELLOUT_WEBHOOKS__SHOP__URL", &*self.hook_url), ("SELLOUT_WEBHOOKS__SHOP__SECRET", WEBHOOK_SECRET)], more]
            .concat()
    }

    /// What it has been sent as a webhook. The standard's own library checks each signature.
    pub(crate) fn events(&self) -> Vec<Value> {
        let verified = |request: &Request<Bytes>| {
            standardwebhooks::Webhook::new(WEBHOOK_SECRET).unwrap().verify(request.body(), request.headers()).unwrap();
            let event: Value = serde_json::from_slice(request.body()).unwrap();
            assert_eq!(event["id"], request.headers()["webhook-id"].to_str().unwrap());
            event
        };
        self.heard().iter().map(verified).collect()
    }

    async fn answer(self, request: Request<Body>) -> Result<Response<String>, !> {
        let (head, body) = request.into_parts();
        let request = Request::from_parts(head, to_bytes(body, usize::MAX).await.unwrap_or_default());
        let answer = self.answerer.lock().unwrap()(&request);
        self.heard.lock().unwrap().push(request);
        match answer {
            Some(answer) => Ok(answer),
            None => std::future::pending().await,
        }
    }
}
