//! A running process: its roles, its two ports, and the order in which they start and stop.

mod calls;
mod databases;
mod discovery;
mod health;
mod listener;
mod plan;
mod signals;
mod wiring;

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use sellout_bus::Bus;
use sellout_gateway::Gateway;
use sellout_runtime::{CallKey, Peer, Running};
use sellout_telemetry::Exporters;
use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;

use self::calls::InternalPort;
pub(crate) use self::databases::schema_of;
use self::discovery::{Discovery, Registration};
use self::health::Health;
use self::listener::{Listener, Serving};
use self::plan::Plan;
pub(crate) use self::plan::Role;
pub(crate) use self::signals::Signals;
use self::wiring::Wiring;
use crate::data_dir::DataDir;
use crate::settings::{Settings, Sources, Update};

/// Whatever is left after this is safe in the outboxes.
const SETTLE_WITHIN: Duration = Duration::from_secs(10);

pub(crate) struct Server {
    public: Option<Serving>,
    internal: Serving,
    services: Vec<Running>,
    bus: Arc<dyn Bus>,
    registration: Option<Registration>,
    exporters: Exporters,
    stopping: CancellationToken,
    _data_dir: Option<DataDir>,
}

impl Server {
    /// `demo` is the route that sends another crowd.
    pub(crate) async fn start(roles: &[Role], sources: Sources, demo: Option<Peer>) -> Result<Self> {
        let first = Update { settings: sources.settings.clone(), report: sources.report() };
        let (settings, plan) = (&first.settings, Plan::new(roles, &first.settings)?);
        let data_dir = plan.is_on_sqlite().then(|| DataDir::claim(&settings.data_dir)).transpose()?;
        let databases = databases::open(&plan.services).await?;
        data_dir.iter().try_for_each(DataDir::note_databases)?;
        let secret = match (&settings.auth.secret, &data_dir) {
            (Some(secret), _) => secret.clone(),
            (None, data_dir) => data_dir.as_ref().context("`auth.secret` is needed")?.secret()?,
        };
        let (public, internal) = bind(settings, &plan)?;

        let discovery = sources.nacos.clone().map(|nacos| Discovery { nacos, advertise: settings.nacos.advertise });
        let stopping = CancellationToken::new();
        let mut wiring = Wiring::new(&first, &secret, &plan, discovery.as_ref(), stopping.clone())?;
        wiring.start_services(&databases)?;
        let public = match public {
            Some(public) => {
                let gateway = wiring.start_gateway(public.address.port(), demo).await?;
                Some(serve_gateway(public, gateway))
            }
            None => None,
        };
        let Wiring { bus, redis, services, controls, registry, exporters, followers, .. } = wiring;
        let following =
            sources.follow(controls.overrides(), move |update| followers.iter().for_each(|follower| follower(update)));
        tokio::spawn(stopping.clone().run_until_cancelled_owned(following));

        let (probes, runs_gateway) =
            (services.iter().map(|running| (running.service, running.probe.clone())).collect(), plan.runs_gateway);
        let health = Arc::new(Health {
            probes,
            runs_gateway,
            bus: bus.clone(),
            redis,
            controls,
            registry,
            services: services.iter().map(|running| (running.service, running.peer.clone())).collect(),
            stopping: stopping.clone(),
        });
        let internal = InternalPort::new(CallKey::derive(&secret), &services, health.clone().peer()).serve(internal);
        tracing::info!("health, metrics and calls between services are on http://{}", internal.address);

        let ports = services.iter().map(|running| (running.service.into(), internal.address));
        let ports = ports.chain(public.iter().map(|public| ("gateway", public.address))).collect();
        let registration = discovery.map(|discovery| discovery.register(ports, health));
        Ok(Self { public, internal, services, bus, registration, exporters, stopping, _data_dir: data_dir })
    }

    pub(crate) fn public_address(&self) -> Option<SocketAddr> {
        self.public.as_ref().map(|public| public.address)
    }

    /// Answers the requests that have arrived, delivers their events, and closes.
    pub(crate) async fn stop(self) {
        if let Some(registration) = self.registration {
            registration.leave().await;
        }
        self.stopping.cancel();
        if let Some(public) = self.public {
            public.stop().await;
        }
        tokio::join!(self.internal.stop(), self.bus.stop_receiving());
        // Twice, because an event may pass from a service that has not been looked at yet to one that has.
        let is_idle = || self.services.iter().chain(&self.services).all(Running::is_idle);
        let deadline = Instant::now() + SETTLE_WITHIN;
        while !is_idle() && Instant::now() < deadline {
            sleep(Duration::from_millis(10)).await;
        }
        for service in self.services {
            service.stop().await;
        }
        self.exporters.finish().await;
    }
}

fn bind(settings: &Settings, plan: &Plan) -> Result<(Option<Listener>, Listener)> {
    let public = plan.runs_gateway.then(|| Listener::bind(settings.listen, &settings.capacity)).transpose();
    // Other services keep idle connections for a time that suits the default.
    let internal = Listener::bind(settings.internal_listen, &Settings::default().capacity);
    Ok((public.context("`listen` cannot be used")?, internal.context("`internal_listen` cannot be used")?))
}

fn serve_gateway(listener: Listener, gateway: Gateway) -> Serving {
    let gateway = Arc::new(gateway);
    let serving = listener.serve(move |request, remote| {
        let gateway = gateway.clone();
        async move { gateway.handle(request, remote).await }
    });
    tracing::info!("serving on http://{}", serving.address);
    serving
}
