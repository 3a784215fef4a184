//! The only public port. It verifies tokens, holds back the crowd, and passes each request to the service that owns it.

mod actions;
mod address;
mod auth;
mod body;
mod cors;
mod docs;
mod gate;
mod limits;
mod pulse;
mod roll_call;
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
use futures_util::future::BoxFuture;
use http_body_util::Full;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::registry::Registry;
use sellout_contract::{Action, Caller, Code, SaleId, Service};
use sellout_redis::Redis;
use sellout_runtime::observe::{Metrics, RequestMeter, Tracer, traceparent_in};
use sellout_runtime::web::{Key, PROBLEM_CODE, Problem, no_such_route, require_admin};
use sellout_runtime::{Controls, Peer, Peers, Roster, derive_number};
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
use crate::routing::{Access, Route, Target, sale_ordered_from};
pub use crate::sampling::Sampling;
pub use crate::settings::{SettingInForce, Settings, SettingsReport};

const TRACE_ID: HeaderName = HeaderName::from_static("trace-id");

/// What the gateway works with.
pub struct Surroundings<'a> {
    pub services: Vec<(Service, (Peer, Roster))>,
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
        let Surroundings { services, api, redis, controls, registry, metrics, tracer, stopping } = surroundings;
        let (peers, rosters): (Vec<_>, _) =
            services.into_iter().map(|(service, (peer, roster))| ((service, peer), (service, roster))).unzip();
        let peers = Peers::from_iter(peers);
        let family = Family::<[(&str, &str); 1], Counter>::default();
        let refusals =
            Code::VARIANTS.iter().map(|&code| family.get_or_create_owned(&[("code", code.into())])).collect();
        registry.register("refusals", "Requests that were refused, by the code in the answer", family);

        let seed = derive_number(&settings.secret, "hashes of names");
        let limits = Limits::new(&settings.rate_limits, seed, &controls);
        let gates = Gates::new(peers[Service::Order].clone(), redis.clone(), seed, registry);
        let auth = Authenticator::new(&settings.secret, settings.shop_login.clone(), peers[Service::Account].clone());
        let front = Arc::new(Front::new(settings, peers, rosters, auth, gates, controls));
        tokio::join!(front.auth.catch_up(), front.check_in());

        let (background, sharing) = (front.clone(), limits.clone());
        tokio::spawn(stopping.run_until_cancelled_owned(async move {
            let Front { auth, gates, .. } = &*background;
            tokio::join!(
                auth.keep_current(),
                gates.keep_current(),
                background.preheat_in_time(),
                background.keep_checking_in(),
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
        let (preflight, sale) = (cors.preflight(), sale_ordered_from(request.method(), request.uri().path()));
        let began = visit.began();
        let answer = pin!(async {
            match preflight {
                Some(preflight) => preflight,
                None => self.pass(request, remote, sale.as_ref()).await.into_response(),
            }
        });
        let mut response = visit.attend(answer).await;
        sale.iter().for_each(|sale| self.front.pulse.count(sale, response.status(), began.elapsed()));
        response.headers_mut().insert(TRACE_ID, trace);
        if let Some(code) = code_of(&response) {
            self.refusals[code as usize].inc();
            response.headers_mut().remove(PROBLEM_CODE);
        }
        cors.mark(response.headers_mut());
        response
    }

    async fn pass(
        &self,
        request: Request<impl Inbound>,
        remote: IpAddr,
        sale: Option<&SaleId>,
    ) -> Result<Response, Problem> {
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
        sale.map_or(Ok(()), |sale| gates.approach(sale, &head, &body))?;
        // After the gate, so that a crowd of losers cannot use up what is meant to protect the order service.
        if route.places_order && head.extensions.get::<Caller>().is_some() && Key::of(&head.headers).is_ok() {
            self.limits.admit_order()?;
        }

        let action = self.front.recorder.intent(&head, &body);
        let request = Request::from_parts(head, Full::new(body));
        let answer = match route.target {
            Target::Service(service) => peers[service].send(request),
            Target::Gateway => self.own.send(request),
        };
        if let Some(action) = action {
            return self.carry_out(action, answer).await;
        }
        let response = answer.await;
        if let Some((sale, code)) = sale.and_then(|sale| Some((sale, code_of(&response)?))) {
            gates.note_refusal(sale, code);
        }
        Ok(response)
    }

    /// In a task of its own, so that an admin who hangs up leaves no change half done or unrecorded.
    async fn carry_out(&self, action: Box<Action>, answer: BoxFuture<'static, Response>) -> Result<Response, Problem> {
        let front = self.front.clone();
        let work = tokio::spawn(async move {
            let mut response = answer.await;
            front.recorder.record(action, &mut response).await;
            response
        });
        Ok(work.await.map_err(|_| Code::Unavailable.because("the change was cut off, and may not have been saved"))?)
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

/// Changes a copy and swaps it in, so that requests read it without a lock.
fn change_copy<T: Clone>(shared: &arc_swap::ArcSwap<T>, change: impl Fn(&mut T)) {
    shared.rcu(|current| {
        let mut copy = T::clone(current);
        change(&mut copy);
        copy
    });
}
