//! Settings. Later wins: defaults, the file, the environment.

mod connections;
mod values;

use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::num::{NonZeroU32, NonZeroUsize};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use config::{Config, Environment, File, FileFormat};
use sellout_contract::{Secret, Span};
use serde::Deserialize;

pub(crate) use self::connections::{Broker, Database, Precheck, Upstreams};
pub(crate) use self::values::{BaseUrl, Currency, List, Network, Parsed};

const DEFAULT_FILE: &str = "sellout.toml";
pub(crate) const DEFAULT_LISTEN: SocketAddr = SocketAddr::new(IpAddr::V4(Ipv4Addr::LOCALHOST), 9000);

#[derive(Clone, Debug, Deserialize)]
#[serde(default)]
pub(crate) struct Settings {
    pub(crate) listen: SocketAddr,
    pub(crate) internal_listen: SocketAddr,
    pub(crate) data_dir: PathBuf,
    pub(crate) currency: Parsed<Currency>,
    pub(crate) auth: Auth,
    pub(crate) database: Database,
    pub(crate) broker: Broker,
    pub(crate) upstreams: Upstreams,
    pub(crate) rate_limits: RateLimits,
    pub(crate) trusted_proxies: List<Network>,
    pub(crate) precheck: Precheck,
    pub(crate) points: Points,
    pub(crate) capacity: Capacity,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(default)]
pub(crate) struct Auth {
    pub(crate) secret: Option<Secret>,
    pub(crate) login_ttl: Span,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(default)]
pub(crate) struct RateLimits {
    pub(crate) per_buyer: u32,
    pub(crate) per_address: u32,
    pub(crate) orders: u32,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(default)]
pub(crate) struct Points {
    pub(crate) per: NonZeroU32,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(default)]
pub(crate) struct Capacity {
    pub(crate) queue: NonZeroUsize,
    pub(crate) connections: NonZeroUsize,
    pub(crate) idle_timeout: Span,
}

macro_rules! defaults {
    ($($section:ident { $($key:ident: $value:expr),* $(,)? })*) => {$(
        impl Default for $section {
            fn default() -> Self {
                Self { $($key: $value),* }
            }
        }
    )*};
}

defaults! {
    Settings {
        listen: DEFAULT_LISTEN,
        internal_listen: SocketAddr::new(DEFAULT_LISTEN.ip(), 9001),
        data_dir: "./sellout-data".into(),
        currency: Parsed(Currency(iso_currency::Currency::USD)),
        auth: Auth::default(),
        database: Database::default(),
        broker: Broker::default(),
        upstreams: Upstreams::default(),
        rate_limits: RateLimits::default(),
        trusted_proxies: List::default(),
        precheck: Precheck::default(),
        points: Points::default(),
        capacity: Capacity::default(),
    }
    Auth { secret: None, login_ttl: Span(Duration::from_secs(3600)) }
    RateLimits { per_buyer: 20, per_address: 0, orders: 0 }
    Points { per: const { NonZeroU32::new(100).unwrap() } }
    Capacity {
        queue: const { NonZeroUsize::new(8192).unwrap() },
        connections: const { NonZeroUsize::new(50_000).unwrap() },
        idle_timeout: Span(Duration::from_secs(15)),
    }
}

impl Settings {
    pub(crate) fn load(named: Option<&Path>) -> Result<Self> {
        let path = named.unwrap_or(Path::new(DEFAULT_FILE));
        let file = File::from(path).format(FileFormat::Toml).required(named.is_some());
        let in_file = || format!("in {}", path.display());
        let file = Config::builder().add_source(file).build().with_context(in_file)?;

        // Only the file is checked for unknown keys: orchestrators put variables such as SELLOUT_PORT in the environment.
        let mut unknown = Vec::new();
        let _: Self =
            serde_ignored::deserialize(file.clone(), |key| unknown.push(format!("`{key}`"))).with_context(in_file)?;
        if !unknown.is_empty() {
            bail!("{}: there is no setting {}", in_file(), unknown.join(" or "));
        }

        let environment = Environment::with_prefix("SELLOUT").prefix_separator("_").separator("__").ignore_empty(true);
        let all = Config::builder().add_source(file).add_source(environment).build()?;
        all.try_deserialize().context("in the SELLOUT_ environment variables")
    }
}
