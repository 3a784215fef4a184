//! Settings and discovery through Nacos's own SDK.
//!
//! It asks every second instead of listening, because pushes can stop for a minute after Nacos restarts. Each answer is
//! kept on disk, so the last known settings and instances serve even a process that starts while Nacos is down.

mod memory;
mod url;

use std::net::SocketAddr;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};
use nacos_sdk::api::config::{ConfigService, ConfigServiceBuilder};
use nacos_sdk::api::error::Error;
use nacos_sdk::api::naming::{NamingService, NamingServiceBuilder, ServiceInstance};
use nacos_sdk::api::props::ClientProps;
use tokio::sync::OnceCell;
use tokio::time::timeout;

use crate::memory::Memory;
pub use crate::url::NacosUrl;

pub const ASK_EVERY: Duration = Duration::from_secs(1);
const ANSWER_WITHIN: Duration = Duration::from_secs(2);

/// Where in Nacos a shop keeps its things.
pub struct Place {
    pub url: NacosUrl,
    pub namespace: String,
    pub group: String,
    pub data_id: String,
}

pub struct Nacos {
    place: Place,
    props: ClientProps,
    config: OnceCell<ConfigService>,
    naming: OnceCell<NamingService>,
    memory: Memory,
}

impl Nacos {
    /// Connects when it is first asked. `folder` is for what it remembers.
    pub fn new(place: Place, folder: &Path) -> Self {
        let mut props =
            ClientProps::new().server_addr(&place.url.servers).namespace(&place.namespace).app_name("sellout");
        // Otherwise the SDK takes its settings from any `.env` that it finds, and writes under the home folder.
        props = props.env_first(false).cache_dir(folder.join("sdk"));
        if let Some((user, password)) = &place.url.login {
            props = props.auth_username(user).auth_password(password);
        }
        Self { place, props, config: OnceCell::new(), naming: OnceCell::new(), memory: Memory::new(folder) }
    }

    /// The shop's settings as TOML, if Nacos has them.
    pub async fn settings(&self) -> Result<Option<String>> {
        let Place { data_id, group, url, .. } = &self.place;
        let connect = || {
            let builder = ConfigServiceBuilder::new(self.props.clone());
            if url.login.is_some() { builder.enable_auth_plugin_http() } else { builder }.build()
        };
        self.ask(async {
            match self.config.get_or_try_init(connect).await?.get_config(data_id.clone(), group.clone()).await {
                Err(Error::ConfigNotFound(_)) => Ok(None),
                answer => Ok(Some(answer?.content().clone())),
            }
        })
        .await
    }

    /// Call it only for settings that were found to be good.
    pub fn remember_settings(&self, toml: &str) {
        self.memory.keep("settings.toml", toml);
    }

    pub fn remembered_settings(&self) -> String {
        self.memory.recall("settings.toml")
    }

    /// The base URLs of a role's healthy instances.
    ///
    /// While Nacos is down or lists none, they are the last that were known: it forgets them all when it restarts.
    pub async fn instances(&self, role: &str) -> Vec<String> {
        let listed = self.ask(async {
            self.naming().await?.select_instances(service_name(role), self.group(), Vec::new(), false, true).await
        });
        let url = |instance: &ServiceInstance| match instance.ip.contains(':') {
            true => format!("http://[{}]:{}", instance.ip, instance.port),
            false => format!("http://{}:{}", instance.ip, instance.port),
        };
        let mut urls: Vec<_> = listed.await.iter().flatten().map(url).collect();
        urls.sort_unstable();
        if !urls.is_empty() {
            self.memory.keep(role, &urls.join("\n"));
        }
        self.remembered_instances(role)
    }

    pub fn remembered_instances(&self, role: &str) -> Vec<String> {
        self.memory.recall(role).lines().map(str::to_owned).collect()
    }

    /// Safe to repeat.
    pub async fn register(&self, role: &str, address: SocketAddr) -> Result<()> {
        self.ask(async {
            self.naming().await?.register_instance(service_name(role), self.group(), instance(address)).await
        })
        .await
    }

    pub async fn leave(&self, role: &str, address: SocketAddr) -> Result<()> {
        self.ask(async {
            self.naming().await?.deregister_instance(service_name(role), self.group(), instance(address)).await
        })
        .await
    }

    /// The first of its servers, as a host and a port.
    pub fn server(&self) -> &str {
        self.place.url.servers.split(',').next().unwrap_or_default()
    }

    async fn naming(&self) -> Result<&NamingService, Error> {
        let connect = || {
            let builder = NamingServiceBuilder::new(self.props.clone());
            if self.place.url.login.is_some() { builder.enable_auth_plugin_http() } else { builder }.build()
        };
        self.naming.get_or_try_init(connect).await
    }

    fn group(&self) -> Option<String> {
        Some(self.place.group.clone())
    }

    async fn ask<T>(&self, question: impl Future<Output = Result<T, Error>>) -> Result<T> {
        let answer = async { anyhow::Ok(timeout(ANSWER_WITHIN, question).await.context("no answer in time")??) };
        answer.await.with_context(|| format!("Nacos at {}", self.place.url.servers))
    }
}

fn service_name(role: &str) -> String {
    format!("sellout-{role}")
}

fn instance(address: SocketAddr) -> ServiceInstance {
    ServiceInstance { ip: address.ip().to_string(), port: address.port().into(), ..ServiceInstance::default() }
}
