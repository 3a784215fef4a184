//! The routes that the gateway answers itself, because they span services.

mod books;
mod buyers;
mod dead_letters;
mod exports;
mod health;
mod imports;
mod login;
mod preheat;
mod settings;
mod shop;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use sellout_contract::{SaleId, Service};
use sellout_runtime::web::with_fallbacks;
use sellout_runtime::{Controls, Limiter, Peer, Peers, Roster};
use tokio::sync::Mutex;
use utoipa::openapi::OpenApi;
use utoipa_axum::router::OpenApiRouter;

use crate::actions::Recorder;
use crate::auth::Authenticator;
use crate::gate::Gates;
use crate::pulse::Pulse;
use crate::{Settings, docs};

pub(crate) struct Front {
    pub(crate) settings: Settings,
    pub(crate) peers: Peers,
    pub(crate) auth: Authenticator,
    pub(crate) gates: Gates,
    pub(crate) rosters: BTreeMap<Service, Roster>,
    pub(crate) controls: Arc<Controls>,
    pub(crate) pulse: Pulse,
    pub(crate) recorder: Recorder,
    /// The names of all that have checked in.
    pub(crate) gateways: parking_lot::Mutex<Vec<String>>,
    failed_logins: Limiter,
    /// Audits take turns, so that an impatient admin cannot slow a sale with many.
    auditing: Mutex<()>,
    /// So do imports, which also bounds their memory.
    importing: Mutex<()>,
}

type WithFront = axum::extract::State<Arc<Front>>;

impl Front {
    pub(crate) fn new(
        settings: Settings,
        peers: Peers,
        rosters: BTreeMap<Service, Roster>,
        auth: Authenticator,
        gates: Gates,
        controls: Arc<Controls>,
    ) -> Self {
        let failed_logins = Limiter::new(sellout_runtime::derive_number(&settings.secret, "failed logins"));
        let (pulse, recorder, gateways) =
            (Pulse::new(), Recorder::start(peers[Service::Order].clone()), Default::default());
        Self {
            settings,
            peers,
            rosters,
            auth,
            gates,
            controls,
            pulse,
            recorder,
            gateways,
            failed_logins,
            auditing: Mutex::default(),
            importing: Mutex::default(),
        }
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
        health::routes,
        imports::routes,
        exports::routes,
        settings::routes,
    ];
    let routes = parts.iter().fold(OpenApiRouter::new(), |all, part| all.merge(part()));
    let (routes, own_api) = routes.with_state(front).split_for_parts();
    api.push(own_api);
    let paths = api
        .iter()
        .flat_map(|part| part.paths.paths.keys().cloned())
        .chain(docs::PATHS.into_iter().chain(sellout_console::PATHS).map(String::from))
        .collect();
    (Peer::new(with_fallbacks(routes.merge(docs::routes(api)).merge(sellout_console::routes()))), paths)
}

fn sale_path(id: &SaleId) -> String {
    format!("/api/sales/{}", utf8_percent_encode(id.as_str(), NON_ALPHANUMERIC))
}
