//! Each service keeps its own dead letters. These routes show them as one list.

use std::sync::Arc;

use axum::Json;
use axum::extract::{Request, State};
use axum::http::StatusCode;
use axum::response::Response;
use futures_util::future::join_all;
use http_body_util::Full;
use sellout_contract::{DeadLetter, DeadLetterId, Page, Service};
use sellout_runtime::PeerRequest;
use sellout_runtime::web::{Admin, Paging, Problem, Query};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::{Front, WithFront};

#[derive(serde::Serialize, utoipa::ToSchema)]
struct DeadLetters {
    #[serde(flatten)]
    page: Page<DeadLetter>,
    /// Services that did not answer, and whose letters are missing.
    unreachable: Vec<Service>,
}

pub(super) fn routes() -> OpenApiRouter<Arc<Front>> {
    OpenApiRouter::new().routes(routes!(list_dead_letters)).routes(routes!(replay)).routes(routes!(discard))
}

/// List the events that were parked
#[utoipa::path(get, path = "/api/admin/dead-letters", tag = "Books", params(Paging),
    responses((status = 200, description = "A page of dead letters, oldest first", body = DeadLetters)))]
async fn list_dead_letters(
    State(front): WithFront,
    _: Admin,
    Query(paging): Query<Paging>,
    request: Request,
) -> Result<Json<DeadLetters>, Problem> {
    paging.after::<DeadLetterId>()?;
    let request = without_body(request);
    let pages = front.peers.iter().map(|(_, peer)| peer.ask::<Page<DeadLetter>>(request.clone()));
    let pages = join_all(pages).await;
    let unreachable =
        front.peers.iter().zip(&pages).filter(|(_, page)| page.is_err()).map(|((service, _), _)| service).collect();
    let pages: Vec<_> = pages.into_iter().flatten().collect();
    let has_more = pages.iter().any(|page| page.next.is_some());
    let mut letters: Vec<_> = pages.into_iter().flat_map(|page| page.data).collect();
    letters.sort_unstable_by_key(|letter| letter.id);
    let Page { data, next } = Page::of(letters, paging.limit, |letter| letter.id.to_string());
    let next = next.or_else(|| data.last().filter(|_| has_more).map(|letter| letter.id.to_string()));
    Ok(Json(DeadLetters { page: Page { data, next }, unreachable }))
}

/// Try a parked event again
///
/// If it still fails it stays, and the answer is `wrong_state` with the cause.
#[utoipa::path(post, path = "/api/admin/dead-letters/{id}/replay", tag = "Books", params(("id" = String, Path)),
    responses((status = 204, description = "It was handled, and is gone")))]
async fn replay(State(front): WithFront, _: Admin, request: Request) -> Response {
    front.ask_its_keeper(without_body(request)).await
}

/// Discard a parked event
#[utoipa::path(delete, path = "/api/admin/dead-letters/{id}", tag = "Books", params(("id" = String, Path)),
    responses((status = 204, description = "It is gone")))]
async fn discard(State(front): WithFront, _: Admin, request: Request) -> Response {
    front.ask_its_keeper(without_body(request)).await
}

fn without_body(request: Request) -> PeerRequest {
    request.map(|_| Full::default())
}

impl Front {
    /// The letter is not found only if every service says so.
    async fn ask_its_keeper(&self, request: PeerRequest) -> Response {
        let answers = join_all(self.peers.iter().map(|(_, peer)| peer.send(request.clone()))).await;
        let rank = |answer: &Response| (answer.status() == StatusCode::NOT_FOUND, answer.status());
        answers.into_iter().min_by_key(rank).expect("there are services")
    }
}
