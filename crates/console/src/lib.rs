//! The buyer's page and the operator's console. They are plain files under `assets/`, which call the public API.

use axum::Router;
use axum::http::header::*;
use axum::http::{HeaderMap, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use sellout_runtime::web::{Problem, no_such_route};

pub const PATHS: [&str; 4] = ["/", "/console", "/console/", "/assets/{*file}"];

/// Nothing runs or loads but these files, and no script can turn text into markup.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
                      base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'";

/// A debug build reads them from the source tree, so an edit needs no rebuild.
#[derive(rust_embed::Embed)]
#[folder = "assets"]
struct Assets;

pub fn routes() -> Router {
    PATHS.iter().fold(Router::new(), |routes, path| routes.route(path, get(file)))
}

async fn file(uri: Uri, headers: HeaderMap) -> Result<Response, Problem> {
    let name = match uri.path() {
        "/" => "shop/index.html",
        path => path.strip_prefix("/assets/").unwrap_or("console/index.html"),
    };
    let file = Assets::get(name).ok_or_else(|| no_such_route(&uri))?;
    let version = format!("\"{}\"", hex::encode(&file.metadata.sha256_hash()[..12]));
    let head = [
        (CONTENT_TYPE, &*format!("{}; charset=utf-8", file.metadata.mimetype())),
        (CONTENT_SECURITY_POLICY, POLICY),
        (X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (REFERRER_POLICY, "no-referrer"),
        (CACHE_CONTROL, "no-cache"),
        (ETAG, &version),
    ];
    let is_unchanged = headers.get(IF_NONE_MATCH).is_some_and(|known| *known == version);
    Ok(if is_unchanged { (StatusCode::NOT_MODIFIED, head).into_response() } else { (head, file.data).into_response() })
}
