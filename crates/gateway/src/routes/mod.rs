//! The routes that the gateway answers itself, because they span services.

mod books;
mod buyers;
mod dead_letters;
mod login;
mod shop;

use std::sync::Arc;
use std::time::Duration;

use sellout_runtime::web::with_fallbacks;
use sellout_runtime::{Peer, Peers};
use tokio::sync::Mutex;
use utoipa::openapi::OpenApi;
use utoipa_axum::router::OpenApiRouter;

use crate::limiter::Limiter;
use crate::{Settings, Tokens, docs};

struct Front {
    peers: Peers,
    tokens: Arc<Tokens>,
    currency: &'static str,
    login_ttl: Duration,
    failed_logins: Limiter,
    /// Audits take turns, so that an impatient admin cannot slow a sale with many.
    auditing: Mutex<()>,
}

type WithFront = axum::extract::State<Arc<Front>>;

pub(crate) fn start(settings: &Settings, tokens: Arc<Tokens>, peers: Peers, mut api: Vec<OpenApi>) -> Peer {
    let Settings { currency, login_ttl, .. } = *settings;
    let front =
        Front { peers, tokens, currency, login_ttl, failed_logins: Limiter::default(), auditing: Mutex::default() };
    let parts = [login::routes(), buyers::routes(), shop::routes(), books::routes(), dead_letters::routes()];
    let routes = parts.into_iter().fold(OpenApiRouter::new(), OpenApiRouter::merge);
    let (routes, own_api) = routes.with_state(Arc::new(front)).split_for_parts();
    api.push(own_api);
    Peer::new(with_fallbacks(routes.merge(docs::routes(api))))
}
