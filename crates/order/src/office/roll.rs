//! Every gateway checks in with every instance each second, so this needs no storage.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use axum::Json;
use axum::extract::State;
use parking_lot::Mutex;
use sellout_contract::{CheckIn, Roll};
use sellout_runtime::web::Body;

use super::{WithOffice, overrides};

const FORGET_AFTER: Duration = Duration::from_secs(3);

pub(super) type Gateways = Mutex<BTreeMap<String, (Instant, CheckIn)>>;

pub(super) async fn check_in(State(office): WithOffice, Body(latest): Body<CheckIn>) -> Json<Roll> {
    let gateways = {
        let mut known = office.gateways.lock();
        known.retain(|_, (heard_at, _)| heard_at.elapsed() < FORGET_AFTER);
        known.insert(latest.gateway.clone(), (Instant::now(), latest));
        known.values().map(|(_, check_in)| check_in.clone()).collect()
    };
    Json(Roll { overrides: office.db.read(overrides::read).await.ok(), gateways })
}
