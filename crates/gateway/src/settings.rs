use std::collections::BTreeMap;
use std::time::Duration;

use ipnet::IpNet;
use sellout_contract::Secret;
use sellout_runtime::{Live, Peer};
use serde::Serialize;
use utoipa::ToSchema;

use crate::{RateLimits, Sampling, ShopLogin};

pub struct Settings {
    /// Tells this gateway from the others.
    pub name: String,
    pub currency: sellout_files::Currency,
    pub secret: Secret,
    /// How long a token from a password login lasts.
    pub login_ttl: Duration,
    /// How long a client may take to send a body.
    pub body_timeout: Duration,
    pub shop_login: Live<ShopLogin>,
    pub rate_limits: RateLimits,
    /// Networks whose `X-Forwarded-For` is believed.
    pub trusted_proxies: Live<Vec<IpNet>>,
    /// Origins whose pages may call the API.
    pub cors_origins: Live<Vec<String>>,
    pub sampling: Live<Sampling>,
    /// Every setting of this process, for admins to see.
    pub in_force: Live<SettingsReport>,
    /// Says why the console may not give this key this value, or no value.
    pub check_override: fn(&str, Option<&str>) -> Result<(), String>,
    /// In the demo, sends another crowd.
    pub demo: Option<Peer>,
}

#[derive(Clone, Debug, Default, Serialize, ToSchema)]
pub struct SettingsReport {
    /// Those that are set or have a default.
    pub settings: BTreeMap<String, SettingInForce>,
    /// Edits that are not in force, and why.
    pub problems: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, ToSchema)]
pub struct SettingInForce {
    /// Secrets and passwords are hidden.
    pub value: serde_json::Value,
    /// `default`, `file`, `nacos`, `environment` or `console`.
    pub source: &'static str,
    /// Whether an edit takes effect without a restart.
    pub live: bool,
}
