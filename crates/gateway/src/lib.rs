//! The only public port. It verifies tokens, holds back the crowd, and passes each request to the service that owns it.

mod address;
mod auth;
mod body;
mod cors;
mod docs;
mod gate;
mod limits;
mod routes;
mod routing;
mod sampling;
mod settings;

use std::net::IpAddr;
use std::pin::pin;
use std::sync::Arc;

use axum::http::header::AUTHORIZATION;
use axum::http::request::Parts;
use axum::http::{HeaderName, Request};
use axum::response::{IntoResponse, Response};
use http_body_util::Full;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::registry::Registry;
use sellout_contract::{Caller, Code, Service};
use sellout_redis::Redis;
use sellout_runtime::observe::{Metrics, RequestMeter, Tracer, traceparent_in};
use sellout_runtime::web::{Key, PROBLEM_CODE, Problem, no_such_route, require_admin};
use sellout_runtime::{Controls, Peer, Peers, derive_number};
use strum::VariantArray;
use tokio_util::sync::CancellationToken;
use utoipa::openapi::OpenApi;

use crate::address::ClientAddress;
use crate::auth::Authenticator;
pub use crate::auth::{Issued, ShopLogin, Tokens};
use crate::body::Inbound;
use crate::gate::Gates;
use crate::limits::Limits;
pub use crate::limits::RateLimits;
use crate::routes::Front;
use crate::routing::{Access, Route, Target};
pub use crate::sampling::Sampling;
pub use crate::settings::{SettingInForce, Settings, SettingsReport};

const TRACE_ID: HeaderName = HeaderName::from_static("trace-id");

/// What the gateway works with.
pub struct Surroundings<'a> {
    pub peers: Peers,
    /// Describes the services' public routes.
    pub api: Vec<OpenApi>,
    pub redis: Option<Redis>,
    pub controls: Arc<Controls>,
    pub registry: &'a mut Registry,
    pub metrics: Metrics,
    pub tracer: Tracer,
    /// Ends its background work.
    pub stopping: CancellationToken,
}

pub struct Gateway {
    front: Arc<Front>,
    own: Peer,
    limits: Limits,
    meter: RequestMeter,
    is_traced: bool,
    /// By [`Code`], so that counting one of a crowd's refusals takes no lock.
    refusals: Vec<Counter>,
}

impl Gateway {
    pub async fn start(settings: Settings, surroundings: Surroundings<'_>) -> Self {
        let Surroundings { peers, api, redis, controls, registry, metrics, tracer, stopping } = surroundings;
        let family = Family::<[(&str, &str); 1], Counter>::default();
        let refusals =
            Code::VARIANTS.iter().map(|&code| family.get_or_create_owned(&[("code", code.into())])).collect();
        registry.register("refusals", "Requests that were refused, by the code in the answer", family);

        let seed = derive_number(&settings.secret, "hashes of names");
        let limits = Limits::new(&settings.rate_limits, seed, &controls);
        let gates = Gates::new(peers[Service::Order].clone(), redis.clone(), seed, registry);
        let auth = Authenticator::new(&settings.secret, settings.shop_login.clone(), peers[Service::Account].clone());
        auth.catch_up().await;
        let front = Arc::new(Front::new(settings, peers, auth, gates, controls));

        let (background, sharing) = (front.clone(), limits.clone());
        tokio::spawn(stopping.run_until_cancelled_owned(async move {
            let Front { auth, gates, .. } = &*background;
            tokio::join!(
                auth.keep_current(),
                gates.keep_current(),
                background.preheat_in_time(),
                sharing.share_through(redis)
            )
        }));
        let ((own, paths), is_traced) = (routes::serve(front.clone(), api), tracer.is_on());
        Self { own, front, limits, meter: RequestMeter::new("gateway", &metrics, tracer, paths), is_traced, refusals }
    }

    /// Answers a request that came over a connection from `remote`.
    pub async fn handle(&self, request: Request<impl Inbound>, remote: IpAddr) -> Response {
        let cors = cors::Verdict::of(request.method(), request.headers(), &self.front.settings.cors_origins.load());
        let parent = traceparent_in(request.headers());
        let sampled = self.is_traced && self.front.samples(parent, request.headers(), remote);
        let visit = self.meter.begin(request.method(), request.uri().path(), parent, sampled);
        let trace = visit.context().trace.to_ascii()[..].try_into().expect("hex is a valid header");
        let preflight = cors.preflight();
        let answer = pin!(async {
            match preflight {
                Some(preflight) => preflight,
                None => self.pass(request, remote).await.into_response(),
            }
        });
        let mut response = visit.attend(answer).await;
        response.headers_mut().insert(TRACE_ID, trace);
        if let Some(code) = code_of(&response) {
            self.refusals[code as usize].inc();
            response.headers_mut().remove(PROBLEM_CODE);
        }
        cors.mark(response.headers_mut());
        response
    }

    async fn pass(&self, request: Request<impl Inbound>, remote: IpAddr) -> Result<Response, Problem> {
        let ((mut head, body), Front { settings, peers, gates, .. }) = (request.into_parts(), &*self.front);
        // Nothing is buffered for a caller who has not been admitted.
        let route = match self.admit(&mut head, remote).await {
            Ok(route) => route,
            Err(refusal) => {
                body::discard(body, settings.body_timeout);
                return Err(refusal);
            }
        };
        let body = body::read(body, route.body_limit, settings.body_timeout).await?;
        let gate =
            route.sale_ordered_from(head.uri.path()).map(|sale| gates.approach(sale, &head, &body)).transpose()?;
        // After the gate, so that a crowd of losers cannot use up what is meant to protect the order service.
        if route.places_order && head.extensions.get::<Caller>().is_some() && Key::of(&head.headers).is_ok() {
            self.limits.admit_order()?;
        }

        let request = Request::from_parts(head, Full::new(body));
        let response = match route.target {
            Target::Service(service) => peers[service].send(request).await,
            Target::Gateway => self.own.send(request).await,
        };
        if let Some((passed, code)) = gate.and_then(|passed| Some((passed, code_of(&response)?))) {
            gates.note_refusal(passed, code);
        }
        Ok(response)
    }

    /// Attaches the caller, which is the only way in which a service learns who is asking.
    async fn admit(&self, head: &mut Parts, remote: IpAddr) -> Result<Route, Problem> {
        let route = Route::of(&head.method, head.uri.path()).ok_or_else(|| no_such_route(&head.uri))?;
        let address = ClientAddress::of(remote, &head.headers, &self.front.settings.trusted_proxies.load());
        let own = head.headers.get(AUTHORIZATION).map(|header| self.front.auth.verify_own(header.as_bytes()));
        let is_staff = matches!(&own, Some(Ok(checked)) if checked.own_caller().is_some_and(Caller::is_staff));
        if !is_staff {
            self.limits.admit_address(address)?;
        }
        // Only now, because a token of the shop's may have to wait for its key.
        let verified = match own {
            Some(own) => self.front.auth.finish(own).await.map(|verified| Some(verified.caller)),
            None => Ok(None),
        };
        // A stale token must not keep anyone from what needs none, such as logging in again.
        let caller = if route.access == Access::Anyone { verified.ok().flatten() } else { verified? };
        if let Some(buyer) = caller.as_ref().filter(|_| !is_staff) {
            self.limits.admit_buyer(&buyer.id)?;
        }
        if route.access == Access::Admin || (route.access == Access::Staff && !is_staff) {
            require_admin(caller.as_ref())?;
        }

        if route.target == Target::Gateway {
            head.extensions.insert(address);
        }
        if let Some(caller) = caller {
            head.extensions.insert(caller);
        }
        Ok(route)
    }
}

fn code_of(response: &Response) -> Option<Code> {
    response.headers().get(PROBLEM_CODE)?.to_str().ok()?.parse().ok()
}
