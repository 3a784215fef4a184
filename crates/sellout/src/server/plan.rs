//! Works out what this process runs and where the rest is, and refuses a mix that cannot work.

use anyhow::{Result, bail, ensure};
use sellout_contract::Service;
use sellout_db::Location;
use sellout_runtime::Peers;

use crate::settings::Settings;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum Role {
    Gateway,
    Order,
    Stock,
    Account,
    Points,
    Notify,
}

pub(super) struct Plan {
    pub(super) runs_gateway: bool,
    pub(super) services: Vec<(Service, Location)>,
}

impl Role {
    fn of(service: Service) -> Self {
        match service {
            Service::Order => Self::Order,
            Service::Stock => Self::Stock,
            Service::Account => Self::Account,
            Service::Points => Self::Points,
            Service::Notify => Self::Notify,
        }
    }
}

impl Plan {
    pub(super) fn new(roles: &[Role], settings: &Settings) -> Result<Self> {
        let is_local = |service: &Service| roles.contains(&Role::of(*service));
        // A whole shop runs notify only for webhooks. A part of one runs it if asked, since gateways may be calling it.
        let has_notify =
            !settings.webhooks.is_empty() || (roles.contains(&Role::Notify) && !Peers::SERVICES.iter().all(is_local));
        let (local, remote): (Vec<_>, Vec<_>) =
            Peers::SERVICES.into_iter().chain(has_notify.then_some(Service::Notify)).partition(is_local);
        let without_url = local.iter().find(|service| settings.database.location_of(**service).is_none());
        let on_sqlite =
            remote.is_empty() && local.iter().all(|service| settings.database.location_of(*service).is_none());

        if let Some(service) = without_url.filter(|_| !on_sqlite) {
            bail!(
                "the {service} role needs `database.url` or `database.{service}_url`: SQLite is for a whole shop in one process"
            );
        }
        if let Some(service) = remote.first().filter(|_| !local.is_empty() && settings.broker.is_none()) {
            bail!("`broker.url` is needed, because events have to reach the {service} role in another process");
        }
        ensure!(
            on_sqlite || settings.auth.secret.is_some(),
            "`auth.secret` is needed, and has to be the same for every process"
        );
        let runs_gateway = roles.contains(&Role::Gateway);
        // Without `upstreams.notify`, a gateway only leaves that role out of its figures.
        for service in remote.into_iter().filter(|service| *service != Service::Notify) {
            let is_called = runs_gateway || (service == Service::Stock && local.contains(&Service::Order));
            if is_called && settings.upstreams.urls_of(service).is_empty() && settings.nacos.url.is_none() {
                bail!(
                    "`upstreams.{service}` or `nacos.url` is needed, because this process calls the {service} role and does not run it"
                );
            }
        }

        let folder = || Location::Folder(settings.data_dir.clone());
        let locate = |service| (service, settings.database.location_of(service).unwrap_or_else(folder));
        Ok(Self { runs_gateway, services: local.into_iter().map(locate).collect() })
    }

    pub(super) fn is_on_sqlite(&self) -> bool {
        self.services.iter().any(|(_, location)| matches!(location, Location::Folder(_)))
    }
}
