//! `/openapi.json` and `/docs`, made from the routes' own annotations. The page loads nothing from another site.

use std::sync::Arc;

use axum::Router;
use axum::http::Uri;
use axum::http::header::CONTENT_TYPE;
use axum::response::{Html, IntoResponse, Response};
use axum::routing::get;
use bytes::Bytes;
use sellout_runtime::web::{Problem, ProblemDetails, no_such_route};
use utoipa::OpenApi as _;
use utoipa::openapi::security::{HttpAuthScheme, HttpBuilder, SecurityScheme};
use utoipa::openapi::{Content, OpenApi, Ref, ResponseBuilder};
use utoipa_swagger_ui::Config;

#[derive(utoipa::OpenApi)]
#[openapi(
    info(
        title = "Sellout",
        description = "An order engine for flash sales. Money is an integer in the currency's minor unit. Routes under \
                       `/api/admin` need a token with the `ADMIN` role, such as `sellout token --buyer NAME --admin` prints."
    ),
    security(("token" = [])),
    tags((name = "Orders"), (name = "Sales"), (name = "Queues"), (name = "Payments"), (name = "Items"), (name = "Buyers"), (name = "Files"), (name = "Books")),
    components(schemas(ProblemDetails))
)]
struct Overview;

pub(crate) const PATHS: [&str; 3] = ["/openapi.json", "/docs", "/docs/{file}"];

pub(crate) fn routes(parts: Vec<OpenApi>) -> Router {
    let json = Bytes::from(describe(parts).to_json().expect("a description is JSON"));
    let page = get(async || Html(include_str!("../assets/docs.html")));
    Router::new()
        .route("/openapi.json", get(async move || ([(CONTENT_TYPE, "application/json")], json)))
        .route("/docs", page.clone())
        .route("/docs/", page)
        .route("/docs/{file}", get(asset))
}

fn describe(parts: Vec<OpenApi>) -> OpenApi {
    let mut api = parts.into_iter().fold(Overview::openapi(), OpenApi::merge_from);
    let token = HttpBuilder::new().scheme(HttpAuthScheme::Bearer).bearer_format("JWT").build();
    api.components.get_or_insert_default().add_security_scheme("token", SecurityScheme::Http(token));

    let refusal = ResponseBuilder::new()
        .description(
            "A refusal. `code` is stable. After a 503 the request may have taken effect: repeat it with its key.",
        )
        .content("application/problem+json", Content::new(Some(Ref::from_schema_name("Problem"))))
        .build();
    for path in api.paths.paths.values_mut() {
        for operation in [&mut path.get, &mut path.put, &mut path.post, &mut path.delete].into_iter().flatten() {
            operation.responses.responses.insert("default".to_owned(), refusal.clone().into());
        }
    }
    api
}

async fn asset(uri: Uri) -> Result<Response, Problem> {
    let config = Arc::new(Config::from("/openapi.json").validator_url("none").use_base_layout());
    let file = utoipa_swagger_ui::serve(uri.path().trim_start_matches("/docs/"), config).ok().flatten();
    let file = file.ok_or_else(|| no_such_route(&uri))?;
    Ok(([(CONTENT_TYPE, file.content_type)], file.bytes).into_response())
}
