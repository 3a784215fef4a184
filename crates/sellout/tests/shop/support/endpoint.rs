use std::convert::Infallible;
use std::sync::{Arc, Mutex};

use axum::body::{Body, Bytes, to_bytes};
use axum::http::{Request, Response};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use tokio::net::TcpListener;

type Answerer = Box<dyn Fn(&Request<Bytes>) -> Option<Response<String>> + Send>;

/// Somebody else's server, which keeps what it is sent.
#[derive(Clone)]
pub(crate) struct Endpoint {
    pub(crate) url: String,
    heard: Arc<Mutex<Vec<Request<Bytes>>>>,
    answerer: Arc<Mutex<Answerer>>,
}

impl Endpoint {
    /// It answers 200 until it is told otherwise.
    pub(crate) async fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let answerer: Answerer = Box::new(|_| Some(Response::default()));
        let url = format!("http://{}", listener.local_addr().unwrap());
        let endpoint = Self { url, heard: Arc::default(), answerer: Arc::new(Mutex::new(answerer)) };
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

    async fn answer(self, request: Request<Body>) -> Result<Response<String>, Infallible> {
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
