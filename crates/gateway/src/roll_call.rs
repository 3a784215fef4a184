//! Each second a gateway tells the order service that it is there and what it has seen. It hears of the other gateways
//! and of the console's settings, and passes those on to the instances that have limits.

use std::time::Duration;

use futures_util::future::join_all;
use sellout_contract::{CheckIn, Roll, Service};
use tokio::time::{MissedTickBehavior, interval, timeout};

use crate::routes::Front;

const EVERY: Duration = Duration::from_secs(1);
const ANSWER_WITHIN: Duration = Duration::from_millis(400);

impl Front {
    pub(crate) async fn keep_checking_in(&self) {
        let mut seconds = interval(EVERY);
        seconds.set_missed_tick_behavior(MissedTickBehavior::Delay);
        seconds.tick().await;
        loop {
            seconds.tick().await;
            self.check_in().await;
        }
    }

    pub(crate) async fn check_in(&self) {
        let own = CheckIn { gateway: self.settings.name.clone(), sales: self.pulse.take() };
        let mut gateways = Vec::new();
        for roll in self.tell_all::<Roll>(&[Service::Order], "/internal/check-in", &own).await {
            roll.overrides.into_iter().for_each(|overrides| self.controls.adopt(overrides));
            gateways = std::cmp::max_by_key(gateways, roll.gateways, Vec::len);
        }
        gateways.extend(gateways.is_empty().then_some(own));
        self.pulse.remember(&gateways);
        *self.gateways.lock() = gateways.into_iter().map(|check_in| check_in.gateway).collect();

        let overrides = self.controls.overrides().borrow().clone();
        if overrides.version > 0 {
            self.tell_all::<()>(&[Service::Order, Service::Stock], "/internal/overrides", &overrides).await;
        }
    }

    /// The answers of those instances that give one in time.
    async fn tell_all<T: serde::de::DeserializeOwned>(
        &self,
        services: &[Service],
        path: &str,
        news: &impl serde::Serialize,
    ) -> Vec<T> {
        let instances: Vec<_> = services.iter().flat_map(|service| self.rosters[service].instances()).collect();
        let answers =
            join_all(instances.iter().map(|(_, instance)| timeout(ANSWER_WITHIN, instance.post(path, news)))).await;
        answers.into_iter().flatten().flatten().collect()
    }
}
