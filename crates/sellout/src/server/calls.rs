//! The internal port: health checks for anyone, and the services for whoever has the key.

use std::collections::BTreeMap;
use std::sync::Arc;

use axum::body::Body;
use axum::http::Request;
use axum::http::request::Parts;
use axum::response::{IntoResponse, Response};
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use hyper::body::Incoming;
use sellout_contract::{Code, Refusal, Service, TraceParent};
use sellout_runtime::observe::{traceparent_in, within_trace};
use sellout_runtime::web::{Problem, whole_body};
use sellout_runtime::{BUNDLE_PATH, CallKey, Peer, PeerRequest, Running, answer_bundle};

use super::health::Health;
use super::listener::{Listener, Serving};

pub(super) struct InternalPort {
    key: CallKey,
    services: BTreeMap<Service, Peer>,
    health: Peer,
}

impl InternalPort {
    pub(super) fn new(key: CallKey, services: &[Running], health: Peer) -> Self {
        Self { key, services: services.iter().map(|running| (running.service, running.peer.clone())).collect(), health }
    }

    pub(super) fn serve(self, listener: Listener) -> Serving {
        let port = Arc::new(self);
        listener.serve(move |request, _| {
            let port = port.clone();
            async move { port.answer(request).await }
        })
    }

    async fn answer(&self, request: Request<Incoming>) -> Response {
        let (mut head, body) = request.into_parts();
        if Health::PATHS.contains(&head.uri.path()) {
            return self.health.send(Request::from_parts(head, Default::default())).await;
        }
        let service = match self.admit(&mut head) {
            Ok(service) => service,
            Err(refusal) => return refused(refusal),
        };
        let answer = match whole_body(Body::new(body)).await {
            Ok(body) if head.uri.path() == BUNDLE_PATH => answer_bundle(body, |part| self.answer_part(part)).await,
            Ok(body) => Ok(call(service, Request::from_parts(head, body.into())).await),
            Err(refusal) => Err(refusal),
        };
        answer.map_err(Problem::from).into_response()
    }

    fn answer_part(&self, part: PeerRequest) -> BoxFuture<'static, Response> {
        let (mut head, body) = part.into_parts();
        match self.admit(&mut head) {
            Ok(service) => call(service, Request::from_parts(head, body)).boxed(),
            Err(refusal) => async { refused(refusal) }.boxed(),
        }
    }

    fn admit(&self, head: &mut Parts) -> Result<Peer, Refusal> {
        let service = self.key.open(head)?;
        let not_here = || Code::NotFound.because(format!("this process does not run the {service} role"));
        self.services.get(&service).cloned().ok_or_else(not_here)
    }
}

async fn call(service: Peer, request: PeerRequest) -> Response {
    let caller = traceparent_in(request.headers()).unwrap_or_else(TraceParent::root);
    within_trace(caller, async { service.send(request).await }).await
}

fn refused(refusal: Refusal) -> Response {
    ([(CallKey::REFUSED, "true")], Problem::from(refusal)).into_response()
}
