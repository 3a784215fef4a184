//! What the order service can see of stock. It is for the buyer's comfort, and never decides who gets a unit.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use sellout_contract::{Cart, Code, Precheck, Refusal, Sku};
use sellout_runtime::{Breaker, Loader, Peer};
use tokio::time::timeout;

pub(crate) struct StockView {
    units: Loader<Sku, i64>,
    patience: Duration,
    breaker: Arc<Breaker>,
}

impl StockView {
    pub(crate) fn new(stock: Peer, patience: Duration, breaker: Arc<Breaker>) -> Self {
        let units = Loader::new(move |skus: Vec<Sku>| {
            let stock = stock.clone();
            async move {
                let units = timeout(patience, stock.post("/internal/balances", &skus)).await;
                Ok(units.map_err(|_| Code::Unavailable.because("stock is slow"))??)
            }
        });
        Self { units, patience, breaker }
    }

    /// The units of each SKU that ordinary orders can take, or `None` if stock does not say in time.
    pub(crate) async fn available(&self, skus: Vec<Sku>) -> Option<Arc<BTreeMap<Sku, i64>>> {
        let permit = self.breaker.permit()?;
        let units = timeout(self.patience, self.units.load(skus)).await.ok().and_then(Result::ok);
        permit.finish(units.is_none());
        units
    }

    pub(crate) async fn precheck(&self, cart: &Cart) -> Result<Precheck, Refusal> {
        let skus = || cart.lines.iter().map(|line| &line.sku);
        let Some(available) = self.available(skus().cloned().collect()).await else { return Ok(Precheck::Skipped) };
        match skus().find(|sku| available.get(sku).is_some_and(|&units| units < cart.units_of(sku))) {
            Some(sku) => Err(Code::OutOfStock.because(format!("there are too few of {sku:?} in stock"))),
            None => Ok(Precheck::Passed),
        }
    }
}
