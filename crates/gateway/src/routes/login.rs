use std::sync::Arc;
use std::time::Duration;

use axum::extract::State;
use axum::http::header::AUTHORIZATION;
use axum::http::{HeaderMap, StatusCode};
use axum::{Extension, Json};
use sellout_contract::{Code, Credentials, Service, User};
use sellout_runtime::Rate;
use sellout_runtime::web::{Body, Problem, Signed};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::{Front, WithFront};
use crate::Issued;
use crate::address::ClientAddress;
use crate::limits::too_many;

const FAILURES_BY_NAME: Rate = Rate { interval: Duration::from_secs(12), burst: 5 };
const FAILURES_BY_ADDRESS: Rate = Rate { interval: Duration::from_secs(3), burst: 20 };

pub(super) fn routes() -> OpenApiRouter<Arc<Front>> {
    OpenApiRouter::new().routes(routes!(log_in)).routes(routes!(log_out))
}

/// Log in with a password
///
/// A name may fail 5 times a minute, and an address 20 times.
#[utoipa::path(post, path = "/api/auth/login", tag = "Buyers", request_body = Credentials, security(()),
    responses((status = 200, description = "A token", body = Issued)))]
async fn log_in(
    State(front): WithFront,
    Extension(address): Extension<ClientAddress>,
    Body(credentials): Body<Credentials>,
) -> Result<Json<Issued>, Problem> {
    // An attempt counts as failed until it is known not to be, or a thousand at once would all get through.
    let failures = &front.failed_logins;
    let (address, name) =
        (failures.bucket(&address.as_key()), failures.bucket(credentials.username.as_str().as_bytes()));
    failures.admit(address, FAILURES_BY_ADDRESS).map_err(|wait| too_many("to log in from this address", wait))?;
    let by_name = failures.admit(name, FAILURES_BY_NAME).map_err(|wait| too_many("to log in with this name", wait));
    by_name.inspect_err(|_| failures.forgive(address, FAILURES_BY_ADDRESS))?;
    let user = front.peers[Service::Account].post::<User>("/internal/login", &credentials).await;
    if !user.as_ref().is_err_and(|refusal| refusal.code == Code::Unauthenticated) {
        failures.forgive(address, FAILURES_BY_ADDRESS);
        failures.forgive(name, FAILURES_BY_NAME);
    }
    let User { name, roles } = user?;
    Ok(Json(front.auth.tokens.issue(&name, &roles, front.settings.login_ttl)?))
}

/// Log out
///
/// This token is refused from now on, and by every gateway within 3 s.
#[utoipa::path(post, path = "/api/auth/logout", tag = "Buyers", responses((status = 204, description = "It is stored")))]
async fn log_out(State(front): WithFront, _: Signed, headers: HeaderMap) -> Result<StatusCode, Problem> {
    let checked = front.auth.verify_own(headers.get(AUTHORIZATION).map_or(&[], |header| header.as_bytes()));
    let verified = front.auth.finish(checked).await?;
    front.auth.log_out(verified).await?;
    Ok(StatusCode::NO_CONTENT)
}
