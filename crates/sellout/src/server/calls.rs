//! The internal port: health checks for anyone, and the services for whoever has the key.

use std::collections::BTreeMap;
use std::sync::Arc;

use axum::body::Body;
use axum::http::Request;
use axum::response::{IntoResponse, Response};
use hyper::body::Incoming;
use sellout_contract::{Code, Service, TraceParent};
use sellout_runtime::observe::{traceparent_in, within_trace};
use sellout_runtime::web::{Problem, whole_body};
use sellout_runtime::{CallKey, Peer, Running};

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
        let not_here = |service| Code::NotFound.because(format!("this process does not run the {service} role"));
        let called =
            self.key.open(&mut head).and_then(|service| self.services.get(&service).ok_or_else(|| not_here(service)));
        match called {
            Err(refusal) => ([(CallKey::REFUSED, "true")], Problem::from(refusal)).into_response(),
            Ok(service) => match whole_body(Body::new(body)).await {
                Ok(body) => {
                    let caller = traceparent_in(&head.headers).unwrap_or_else(TraceParent::root);
                    within_trace(caller, async { service.send(Request::from_parts(head, body.into())).await }).await
                }
                Err(refusal) => Problem::from(refusal).into_response(),
            },
        }
    }
}
