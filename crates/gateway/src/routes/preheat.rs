//! Gets everything that a sale needs warm before its crowd comes, and shows that the whole chain works.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use axum::Json;
use axum::extract::State;
use futures_util::future::{join_all, try_join_all};
use sellout_contract::{Code, ProbeId, Refusal, Sale, SaleId, SaleState, Service, ServiceStats, Time};
use sellout_runtime::web::{Admin, Named, Problem};
use serde::Serialize;
use tokio::time::{Instant, sleep};
use utoipa::ToSchema;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::{Front, WithFront, sale_path};

const CONNECTIONS: usize = 32;
const PROBE_WITHIN: Duration = Duration::from_secs(3);
const LOOK_FOR_ANSWERS_EVERY: Duration = Duration::from_millis(10);
/// Shorter than an unused connection is kept.
const LEAD_TIME: Duration = Duration::from_secs(8);
const LOOK_FOR_SALES_EVERY: Duration = Duration::from_secs(2);

#[derive(Serialize, ToSchema)]
struct Preheated {
    /// Whether every part is.
    ready: bool,
    /// `sale`, `gate`, `order`, `stock`, `account` and `points`.
    parts: BTreeMap<&'static str, Part>,
}

#[derive(Serialize, ToSchema)]
struct Part {
    ready: bool,
    /// Why it is not.
    cause: Option<String>,
}

pub(super) fn routes() -> OpenApiRouter<Arc<Front>> {
    OpenApiRouter::new().routes(routes!(preheat_sale))
}

/// Warm up for a sale, and check the whole chain
///
/// It sells nothing. Each gateway also does this by itself, a few seconds before a sale starts.
#[utoipa::path(post, path = "/api/admin/sales/{id}/preheat", tag = "Sales", params(("id" = String, Path)),
    responses((status = 200, description = "How each part stands", body = Preheated)))]
async fn preheat_sale(
    State(front): WithFront,
    _: Admin,
    Named(sale): Named<SaleId>,
) -> Result<Json<Preheated>, Problem> {
    Ok(Json(front.preheat(&sale).await?))
}

impl Front {
    pub(crate) async fn preheat_in_time(&self) {
        let mut done = BTreeSet::new();
        loop {
            sleep(LOOK_FOR_SALES_EVERY).await;
            let soon = Time::now().after(LEAD_TIME);
            let Ok(starting) =
                self.peers[Service::Order].post::<BTreeSet<(SaleId, Time)>>("/internal/starting-by", &soon).await
            else {
                continue;
            };
            join_all(starting.difference(&done).map(|(sale, _)| self.preheat_and_log(sale))).await;
            done = starting;
        }
    }

    async fn preheat_and_log(&self, sale: &SaleId) {
        let Ok(Preheated { ready, parts }) = self.preheat(sale).await else { return };
        if ready {
            tracing::info!(%sale, "a sale is about to start, and is preheated");
        }
        for (part, cause) in parts.into_iter().filter_map(|(name, part)| Some((name, part.cause?))) {
            tracing::warn!(%sale, part, cause, "a sale is about to start, and a part is not ready");
        }
    }

    /// Fails only for a sale that does not exist.
    async fn preheat(&self, id: &SaleId) -> Result<Preheated, Refusal> {
        let sale = match self.peers[Service::Order].get::<Sale>(&sale_path(id)).await {
            Err(refusal) if refusal.code == Code::NotFound => return Err(refusal),
            sale => sale.and_then(|sale| match sale.state {
                SaleState::Scheduled | SaleState::Open => Ok(()),
                state => state.refusal().map_or(Ok(()), Err),
            }),
        };
        let probe = self.peers[Service::Order].post::<ProbeId>("/internal/probe", id).await;
        let order = async { self.open_connections(Service::Order).await.and(probe.clone().map(drop)) };
        let ledgers = join_all(Service::LEDGERS.map(|ledger| self.warm_ledger(ledger, id, &probe)));
        let (order, ledgers, gate) = tokio::join!(order, ledgers, self.gates.renew(id));
        let gate = gate.and(
            self.gates
                .redis_trouble()
                .map_or(Ok(()), |cause| Err(Code::Unavailable.because(format!("Redis: {cause}")))),
        );

        let outcomes = [("sale", sale), ("gate", gate), ("order", order)]
            .into_iter()
            .chain(Service::LEDGERS.map(<&str>::from).into_iter().zip(ledgers));
        let part = |outcome: Result<(), Refusal>| Part {
            ready: outcome.is_ok(),
            cause: outcome.err().map(|refusal| refusal.to_string()),
        };
        let parts: BTreeMap<_, _> = outcomes.map(|(name, outcome)| (name, part(outcome))).collect();
        Ok(Preheated { ready: parts.values().all(|part| part.ready), parts })
    }

    /// The service rehearses its statements when the probe reaches it, and answers the order service the way it came.
    async fn warm_ledger(
        &self,
        ledger: Service,
        sale: &SaleId,
        probe: &Result<ProbeId, Refusal>,
    ) -> Result<(), Refusal> {
        self.peers[ledger].get::<i64>("/internal/warm").await?;
        self.open_connections(ledger).await?;
        let (probe, deadline) = (probe.clone()?, Instant::now() + PROBE_WITHIN);
        while Instant::now() < deadline {
            let answers: BTreeMap<Service, ProbeId> =
                self.peers[Service::Order].post("/internal/probe-answers", sale).await?;
            if answers.get(&ledger).is_some_and(|answered| *answered >= probe) {
                return Ok(());
            }
            sleep(LOOK_FOR_ANSWERS_EVERY).await;
        }
        Err(Code::Unavailable.because(format!("the probe did not come back within {PROBE_WITHIN:?}")))
    }

    /// Calls that overlap open connections to the service, and from there to its database.
    async fn open_connections(&self, service: Service) -> Result<(), Refusal> {
        try_join_all((0..CONNECTIONS).map(|_| self.peers[service].get::<ServiceStats>("/internal/stats")))
            .await
            .map(drop)
    }
}
