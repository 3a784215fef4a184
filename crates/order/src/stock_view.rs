//! What the order service can see of stock. It is for the buyer's comfort, and never decides who gets a unit.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use sellout_contract::{Cart, Code, Precheck, Refusal, Sku};
use sellout_runtime::observe::{SpanKind, Tracer};
use sellout_runtime::{Breaker, Live, Loader, Peer, Rule};
use tokio::time::timeout;

pub struct PrecheckControls {
    /// How long a buyer waits for stock before their order goes through unchecked.
    pub timeout: Live<Duration>,
    pub breaker: Arc<Breaker>,
    /// What goes beyond this is skipped.
    pub flow: Arc<Rule>,
}

pub(crate) struct StockView {
    units: Loader<Sku, i64>,
    controls: PrecheckControls,
    tracer: Tracer,
}

impl StockView {
    pub(crate) fn new(stock: Peer, controls: PrecheckControls, tracer: Tracer) -> Self {
        let patience = controls.timeout.clone();
        let units = Loader::new(move |skus: Vec<Sku>| {
            let (stock, patience) = (stock.clone(), **patience.load());
            async move {
                let units = timeout(patience, stock.post("/internal/balances", &skus)).await;
                Ok(units.map_err(|_| too_slow())??)
            }
        });
        Self { units, controls, tracer }
    }

    /// The units of each SKU that ordinary orders can take, or `None` if stock does not say in time.
    pub(crate) async fn available(&self, skus: Vec<Sku>) -> Option<Arc<BTreeMap<Sku, i64>>> {
        let (permit, patience) = (self.controls.breaker.permit()?, **self.controls.timeout.load());
        let began = Instant::now();
        let ask = async |_| {
            timeout(patience, self.units.load(skus)).await.map_err(|_| too_slow())?.map_err(|problem| problem.0)
        };
        let units = self.tracer.child("ask stock", SpanKind::Client, ask).await.ok();
        permit.finish(units.is_none(), began.elapsed());
        units
    }

    pub(crate) async fn precheck(&self, cart: &Cart) -> Result<Precheck, Refusal> {
        if self.controls.flow.admit(&[]).is_err() {
            return Ok(Precheck::Skipped);
        }
        let skus = || cart.lines.iter().map(|line| &line.sku);
        let Some(available) = self.available(skus().cloned().collect()).await else { return Ok(Precheck::Skipped) };
        match skus().find(|sku| available.get(sku).is_some_and(|&units| units < cart.units_of(sku))) {
            Some(sku) => Err(Code::OutOfStock.because(format!("there are too few of {sku:?} in stock"))),
            None => Ok(Precheck::Passed),
        }
    }
}

fn too_slow() -> Refusal {
    Code::Unavailable.because("stock is slow")
}
