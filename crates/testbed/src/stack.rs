//! Sellout's own processes, in each of its shapes.

use std::path::Path;
use std::process::Command;

use anyhow::Result;

use crate::{Port, Process};

const SERVICES: [&str; 5] = ["order", "stock", "account", "points", "notify"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    /// One process on SQLite.
    OneMachine,
    /// Two identical processes on one database.
    Instances,
    /// This many processes for each role, with a broker between them.
    Split(usize),
}

#[derive(Clone, Debug, Default)]
pub struct Backends {
    pub database: Option<String>,
    pub broker: Option<String>,
}

pub struct Node {
    /// `None` if it runs them all.
    pub role: Option<&'static str>,
    pub process: Process,
    pub public: Port,
    pub internal: Port,
}

impl Shape {
    /// Starts all its processes at once, gateways first, in `folder`. Of the environment they see only `settings`.
    pub fn launch(
        self,
        binary: &Path,
        folder: &Path,
        backends: &Backends,
        settings: &[(&str, &str)],
    ) -> Result<Vec<Node>> {
        let has_webhooks = settings.iter().any(|(name, _)| name.starts_with("SELLOUT_WEBHOOKS__"));
        let is_needed = |role: &&&str| **role != "notify" || has_webhooks;
        let roles: Vec<_> = match self {
            Self::OneMachine => vec![None],
            Self::Instances => vec![None; 2],
            Self::Split(copies) => ["gateway"]
                .iter()
                .chain(&SERVICES)
                .filter(is_needed)
                .flat_map(|&role| vec![Some(role); copies])
                .collect(),
        };
        let planned: Vec<_> = roles.into_iter().map(|role| (role, Port::reserve(), Port::reserve())).collect();
        let upstreams = SERVICES.map(|service| {
            let urls =
                planned.iter().filter(|(role, ..)| *role == Some(service)).map(|(.., port)| format!("http://{port}"));
            (format!("SELLOUT_UPSTREAMS__{}", service.to_uppercase()), urls.collect::<Vec<_>>().join(","))
        });
        let launch = |(role, public, internal): (Option<&'static str>, Port, Port)| {
            let mut command = Command::new(binary);
            command.arg("serve").args(role.map(|role| format!("--role={role}"))).current_dir(folder).env_clear();
            command.env("SELLOUT_LISTEN", public.to_string()).env("SELLOUT_INTERNAL_LISTEN", internal.to_string());
            command.envs(backends.database.iter().map(|url| ("SELLOUT_DATABASE__URL", url)));
            command.envs(backends.broker.iter().map(|url| ("SELLOUT_BROKER__URL", url)));
            command.envs(upstreams.clone()).envs(settings.iter().copied());
            Ok(Node { role, process: Process::start(command)?, public, internal })
        };
        planned.into_iter().map(launch).collect()
    }
}

impl Node {
    pub fn runs(&self, role: &str) -> bool {
        self.role.is_none_or(|own| own == role)
    }
}
