//! What the routes of all services share, so that every refusal is a [`Problem`] and names its cause.

mod access;
mod input;
mod output;

use axum::Router;
use axum::http::{Method, Uri};
use sellout_contract::Code;

pub use self::access::{Admin, Buyer, Cashier, Signed, require_admin};
pub use self::input::{Body, Key, Named, Paging, Query, parse_json, whole_body};
pub use self::output::{Idempotent, PROBLEM_CODE, Problem, ProblemDetails, REPLAYED};

pub fn no_such_route(uri: &Uri) -> Problem {
    Code::NotFound.because(format!("there is no route {}; see /docs", uri.path())).into()
}

pub fn with_fallbacks(routes: Router) -> Router {
    let wrong_method = async |method: Method, uri: Uri| {
        Problem::from(Code::MethodNotAllowed.because(format!("{} does not take {method}", uri.path())))
    };
    routes.fallback(async |uri: Uri| no_such_route(&uri)).method_not_allowed_fallback(wrong_method).with_state(())
}
