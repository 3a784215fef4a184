//! The routes that the gateway answers itself, because they span services.

mod books;
mod buyers;
mod dead_letters;
mod login;
mod preheat;
mod settings;
mod shop;

use std::collections::BTreeSet;
use std::sync::Arc;

use sellout_runtime::web::with_fallbacks;
use sellout_runtime::{Controls, Limiter, Peer, Peers};
use tokio::sync::Mutex;
use utoipa::openapi::OpenApi;
use utoipa_axum::router::OpenApiRouter;

use crate::auth::Authenticator;
use crate::gate::Gates;
use crate::{Settings, docs};

pub(crate) struct Front {
    pub(crate) settings: Settings,
    pub(crate) peers: Peers,
    pub(crate) auth: Authenticator,
    pub(crate) gates: Gates,
    controls: Arc<Controls>,
    failed_logins: Limiter,
    /// Audits take turns, so that an impatient admin cannot slow a sale with many.
    auditing: Mutex<()>,
}

type WithFront = axum::extract::State<Arc<Front>>;

impl Front {
    pub(crate) fn new(
        settings: Settings,
        peers: Peers,
        auth: Authenticator,
        gates: Gates,
        controls: Arc<Controls>,
    ) -> Self {
        let failed_logins = Limiter::new(sellout_runtime::derive_number(&settings.secret, "failed logins"));
        Self { settings, peers, auth, gates, controls, failed_logins, auditing: Mutex::default() }
    }
}

/// Also gives every path of the public port.
pub(crate) fn serve(front: Arc<Front>, mut api: Vec<OpenApi>) -> (Peer, BTreeSet<String>) {
    let parts = [
        login::routes,
        buyers::routes,
        shop::routes,
        books::routes,
        dead_letters::routes,
        preheat::routes,
        settings::routes,
    ];
    let routes = parts.iter().fold(OpenApiRouter::new(), |all, part| all.merge(part()));
    let (routes, own_api) = routes.with_state(front).split_for_parts();
    api.push(own_api);
    let paths =
        api.iter().flat_map(|part| part.paths.paths.keys().cloned()).chain(docs::PATHS.map(String::from)).collect();
    (Peer::new(with_fallbacks(routes.merge(docs::routes(api)))), paths)
}
