//! The only public port. It verifies tokens, applies limits, and passes each request to the service that owns it.

mod address;
mod body;
mod docs;
mod limiter;
mod routes;
mod routing;
mod tokens;

use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use axum::http::Request;
use axum::http::header::AUTHORIZATION;
use axum::http::request::Parts;
use axum::response::{IntoResponse, Response};
use http_body_util::Full;
use ipnet::IpNet;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::registry::Registry;
use sellout_contract::Code;
use sellout_runtime::web::{PROBLEM_CODE, Problem, no_such_route, require_admin};
use sellout_runtime::{Peer, Peers};
use strum::VariantArray;
use utoipa::openapi::OpenApi;

use crate::address::ClientAddress;
use crate::body::Inbound;
use crate::limiter::{Limiter, Rate};
use crate::routing::{Access, Route, Target};
pub use crate::tokens::{Issued, Tokens};

pub struct Settings {
    /// ISO 4217.
    pub currency: &'static str,
    /// How long a token from a password login lasts.
    pub login_ttl: Duration,
    /// How long a client may take to send a body.
    pub body_timeout: Duration,
    /// Networks whose `X-Forwarded-For` is believed.
    pub trusted_proxies: Vec<IpNet>,
    /// Requests a second, with a burst of as many. 0 is off.
    pub per_buyer: u32,
    pub per_address: u32,
    pub orders: u32,
}

pub struct Gateway {
    settings: Settings,
    tokens: Arc<Tokens>,
    peers: Peers,
    own: Peer,
    buyers: Limiter,
    addresses: Limiter,
    orders: Limiter,
    /// By [`Code`], so that counting one of a crowd's refusals takes no lock.
    refusals: Vec<Counter>,
}

impl Gateway {
    /// `api` describes the services' public routes.
    pub fn new(settings: Settings, tokens: Tokens, peers: Peers, api: Vec<OpenApi>, metrics: &mut Registry) -> Self {
        let family = Family::<[(&str, &str); 1], Counter>::default();
        let refusals =
            Code::VARIANTS.iter().map(|&code| family.get_or_create_owned(&[("code", code.into())])).collect();
        metrics.register("refusals", "Requests that were refused, by the code in the answer", family);

        let tokens = Arc::new(tokens);
        let own = routes::start(&settings, tokens.clone(), peers.clone(), api);
        let [buyers, addresses, orders] = std::array::from_fn(|_| Limiter::default());
        Self { settings, tokens, peers, own, buyers, addresses, orders, refusals }
    }

    /// Answers a request that came over a connection from `remote`.
    pub async fn handle(&self, request: Request<impl Inbound>, remote: IpAddr) -> Response {
        let mut response = self.pass(request, remote).await.into_response();
        let code = response.headers_mut().remove(PROBLEM_CODE);
        if let Some(code) = code.and_then(|code| code.to_str().ok()?.parse::<Code>().ok()) {
            self.refusals[code as usize].inc();
        }
        response
    }

    async fn pass(&self, request: Request<impl Inbound>, remote: IpAddr) -> Result<Response, Problem> {
        let (mut head, body) = request.into_parts();
        // Nothing is buffered for a caller who has not been admitted.
        let route = match self.admit(&mut head, remote) {
            Ok(route) => route,
            Err(refusal) => {
                body::discard(body, self.settings.body_timeout);
                return Err(refusal);
            }
        };
        let request =
            Request::from_parts(head, Full::new(body::read(body, route.body_limit, self.settings.body_timeout).await?));
        Ok(match route.target {
            Target::Service(service) => self.peers[service].send(request).await,
            Target::Gateway => self.own.send(request).await,
        })
    }

    /// Attaches the caller, which is the only way in which a service learns who is asking.
    fn admit(&self, head: &mut Parts, remote: IpAddr) -> Result<Route, Problem> {
        let route = Route::of(&head.method, head.uri.path()).ok_or_else(|| no_such_route(&head.uri))?;
        let address = ClientAddress::of(remote, &head.headers, &self.settings.trusted_proxies);
        let verified = head.headers.get(AUTHORIZATION).map(|header| self.tokens.verify(header.as_bytes())).transpose();
        let is_admin = matches!(&verified, Ok(Some(caller)) if caller.is_admin());
        if !is_admin {
            self.addresses.admit(&address, Rate::per_second(self.settings.per_address), "from this address")?;
        }
        // A stale token must not keep anyone from what needs none, such as logging in again.
        let caller = if route.access == Access::Anyone { verified.ok().flatten() } else { verified? };
        if let Some(buyer) = caller.as_ref().filter(|_| !is_admin) {
            self.buyers.admit(&buyer.id, Rate::per_second(self.settings.per_buyer), "from this buyer")?;
        }
        if route.access == Access::Admin {
            require_admin(caller.as_ref())?;
        }
        if route.places_order && caller.is_some() {
            self.orders.admit(&(), Rate::per_second(self.settings.orders), "for orders")?;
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
