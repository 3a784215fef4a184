//! Lays the sources of settings over each other, and says which one each value came from.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail, ensure};
use config::{Config, ConfigError, Environment, File, FileFormat};
use sellout_gateway::SettingInForce;
use serde_json::Value;

use super::{CONSOLE, LIVE, Settings};

const HIDDEN: &str = "(hidden)";

#[derive(Clone, Default)]
pub(super) struct Layers {
    pub(super) file: Config,
    pub(super) nacos: Config,
    pub(super) environment: Config,
    pub(super) console: Config,
}

/// Reads one source by itself, so that a mistake is blamed on it even where a later one would cover it up.
pub(super) fn from_toml(text: &str) -> Result<Config> {
    let layer =
        Config::builder().add_source(File::from_str(text.trim_start_matches('\u{feff}'), FileFormat::Toml)).build();
    let layer = layer.map_err(without_the_line)?;
    let (_, unknown) = read(&[&defaults(), &layer])?;
    if !unknown.is_empty() {
        bail!("there is no setting `{}`", unknown.join("` or `"));
    }
    Ok(layer)
}

/// Unknown variables are no error: orchestrators set some of their own, such as `SELLOUT_PORT`.
pub(super) fn from_environment() -> Result<Config> {
    let variables = Environment::with_prefix("SELLOUT").prefix_separator("_").separator("__").ignore_empty(true);
    let layer = Config::builder().add_source(variables).build()?;
    read(&[&defaults(), &layer]).context("in the SELLOUT_ environment variables")?;
    Ok(layer)
}

pub(super) fn from_values<V: Into<config::Value>>(values: impl IntoIterator<Item = (String, V)>) -> Result<Config> {
    Ok(values.into_iter().try_fold(Config::builder(), |layer, (key, value)| layer.set_override(key, value))?.build()?)
}

pub(crate) fn check_override(key: &str, value: Option<&str>) -> Result<(), String> {
    let is_known = Layers::default().describe().is_ok_and(|all| all.contains_key(key));
    if !is_known || !CONSOLE.iter().any(|allowed| key.starts_with(allowed)) {
        return Err(format!("{key:?} is not a limit, a timeout or a breaker's threshold"));
    }
    let changed = from_values(value.map(|value| (key.to_owned(), value)))
        .and_then(|console| Layers { console, ..Layers::default() }.resolve());
    changed.map(drop).map_err(|error| format!("{error:#}"))
}

impl Layers {
    pub(super) fn resolve(&self) -> Result<Settings> {
        let (settings, _) = read(&[&defaults(), &self.file, &self.nacos, &self.environment, &self.console])?;
        let auth = &settings.auth;
        ensure!(
            auth.buyer_secret.is_none() || auth.buyer_secret != auth.secret,
            "`auth.buyer_secret` must differ from `auth.secret`, which makes admins"
        );
        Ok(settings)
    }

    /// Every setting that has a value. Secrets are still in it: see [`hide_secrets`].
    pub(super) fn describe(&self) -> Result<BTreeMap<String, SettingInForce>> {
        let (defaults, mut described) = (defaults(), BTreeMap::new());
        let (_, unknown) = read(&[&defaults, &self.environment])?;
        for (source, layer) in [
            ("default", &defaults),
            ("file", &self.file),
            ("nacos", &self.nacos),
            ("environment", &self.environment),
            ("console", &self.console),
        ] {
            flatten(String::new(), layer.clone().try_deserialize()?, &mut |key, value| {
                let live = LIVE.iter().any(|live| key.starts_with(live));
                described.insert(key, SettingInForce { value, source, live });
            });
        }
        described
            .retain(|key, _| !unknown.iter().any(|unknown| key == unknown || key.starts_with(&format!("{unknown}."))));
        Ok(described)
    }
}

pub(super) fn hide_secrets(key: &str, value: &Value) -> Value {
    match value {
        _ if key.ends_with("secret") => HIDDEN.into(),
        Value::Array(values) => values.iter().map(|value| hide_secrets(key, value)).collect(),
        Value::String(text) if let Some((scheme, rest)) = text.split_once("://") => {
            // A password may stand before the host or among the parameters, and may itself hold a `?` or an `@`.
            let (address, query) = rest.split_once('?').map_or((rest, None), |(address, query)| (address, Some(query)));
            let rest = match (address.rsplit_once('@'), query) {
                (_, Some(query)) if query.contains('@') => HIDDEN.to_owned(),
                (login, query) => {
                    let address = login.map_or_else(|| address.to_owned(), |(_, host)| format!("{HIDDEN}@{host}"));
                    if query.is_some() { format!("{address}?{HIDDEN}") } else { address }
                }
            };
            format!("{scheme}://{rest}").into()
        }
        other => other.clone(),
    }
}

fn defaults() -> Config {
    let text = File::from_str(include_str!("defaults.toml"), FileFormat::Toml);
    Config::builder().add_source(text).build().expect("the defaults are TOML")
}

/// Also gives the keys that are no settings.
fn read(layers: &[&Config]) -> Result<(Settings, Vec<String>)> {
    let merged =
        layers.iter().fold(Config::builder(), |merged, layer| merged.add_source(Config::clone(layer))).build()?;
    let mut unknown = Vec::new();
    let settings = serde_ignored::deserialize(merged, |key| unknown.push(key.to_string().replace(".?", "")));
    Ok((settings.map_err(without_the_value)?, unknown))
}

/// The parser says where, then quotes the line, which may hold a secret, and then says why.
fn without_the_line(error: ConfigError) -> anyhow::Error {
    let message = error.to_string();
    let kept: Vec<_> = message.lines().filter(|line| !line.contains('|') && !line.is_empty()).collect();
    anyhow::anyhow!(kept.join(": "))
}

/// Text where a section or a number belongs is quoted in the library's message, and may be a secret in the wrong place.
fn without_the_value(error: ConfigError) -> anyhow::Error {
    let message = error.to_string();
    match message.strip_prefix("invalid type: string ").and_then(|rest| rest.rsplit_once(", expected")) {
        Some((_, expected)) => anyhow::anyhow!("found text, expected{expected}"),
        None => anyhow::anyhow!(message),
    }
}

fn flatten(key: String, value: Value, each: &mut impl FnMut(String, Value)) {
    match value {
        Value::Object(fields) => fields.into_iter().for_each(|(name, value)| {
            flatten(if key.is_empty() { name } else { format!("{key}.{name}") }, value, each);
        }),
        Value::Null => {}
        value => each(key, value),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_part_of_a_password_is_shown() {
        for (url, shown) in [
            ("postgres://app:hunter2@db/shop?sslmode=require", "postgres://(hidden)@db/shop?(hidden)"),
            ("redis+sentinel://a/shop?sentinel_password=h@nter2", "redis+sentinel://(hidden)"),
            ("amqp://app:hun?ter2@broker", "amqp://(hidden)"),
            ("http://order:9001", "http://order:9001"),
        ] {
            assert_eq!(hide_secrets("any.url", &url.into()), shown);
        }
        for edit in [
            "redis = 'redis://:hunter2@r'",
            "auth = 'hunter2'",
            "upstreams.order = 'htp://a:hunter2@o'",
            "auth.jwks_url = 'http://a:hunter2@o'",
            "x = 'hunter2",
        ] {
            let error = format!("{:#}", from_toml(edit).unwrap_err());
            assert!(!error.contains("hunter2"), "{error}");
        }
    }

    #[test]
    fn fuzzed_settings_are_read_or_refused_without_their_password() {
        let edits = [
            "database.url = 'postgres://app:hunter2@a:1,[::1]/shop?sslmode=disable&pgbouncer=true'",
            "redis.url = 'redis+sentinel://:hunter2@a:1,b/shop?sentinel_password=x'",
            "redis.url = 'rediss+cluster://:hunter2@a:1,b'",
            "broker.url = 'amqp://app:hunter2@a/%2f?heartbeat=3'",
            "nacos.url = 'http://app:hunter2@a:1,b:2'",
            "cors_origins = ['https://a:443', '*']\ntrusted_proxies = '10.0.0.0/8, ::1'\n[precheck]\ntimeout = '1s'",
        ];
        sellout_testbed::fuzz_text(&edits, |edit| {
            let shown = match from_toml(edit).and_then(|file| Layers { file, ..Layers::default() }.describe()) {
                Ok(all) => all.iter().map(|(key, setting)| hide_secrets(key, &setting.value).to_string()).collect(),
                Err(error) => format!("{error:#}"),
            };
            assert!(!shown.contains("hunter2") || !edit.contains(":hunter2@"), "{shown}");
        });
    }
}
