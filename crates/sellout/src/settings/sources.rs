//! Reads the settings at start, and follows edits to the file and to Nacos.

use std::collections::{BTreeMap, BTreeSet};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use sellout_contract::Overrides;
use sellout_gateway::{SettingInForce, SettingsReport};
use sellout_nacos::{ASK_EVERY, Nacos, Place};
use tokio::sync::{mpsc, watch};
use tokio::time::sleep;

use super::Settings;
use super::layers::{Layers, from_environment, from_toml, from_values, hide_secrets};

const DEFAULT_FILE: &str = "sellout.toml";
const READ_FILE_EVERY: Duration = Duration::from_millis(300);

pub(crate) struct Sources {
    pub(crate) settings: Settings,
    pub(crate) nacos: Option<Arc<Nacos>>,
    file: Option<SettingsFile>,
    layers: Layers,
    at_start: BTreeMap<String, SettingInForce>,
    bad_edits: BTreeMap<Source, String>,
}

/// Settings that are good, and what an admin is shown of them.
pub(crate) struct Update {
    pub(crate) settings: Settings,
    pub(crate) report: SettingsReport,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Source {
    File,
    Nacos,
    Console,
}

#[derive(Clone)]
struct SettingsFile {
    path: PathBuf,
    /// `None` while there is no such file.
    text: Option<String>,
}

impl Sources {
    /// The file and the environment. `named` is a file that has to exist.
    pub(crate) fn read(named: Option<&Path>) -> Result<Self> {
        let path = named.unwrap_or(Path::new(DEFAULT_FILE)).to_owned();
        let in_file = format!("in {}", path.display());
        let text = match std::fs::read_to_string(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound && named.is_none() => None,
            text => Some(text.context(in_file.clone())?),
        };
        let file = from_toml(text.as_deref().unwrap_or_default()).context(in_file)?;
        let layers = Layers { file, environment: from_environment()?, ..Layers::default() };
        Self::of(layers, Some(SettingsFile { path, text }))
    }

    pub(crate) async fn join_nacos(&mut self) -> Result<()> {
        self.add_nacos().await;
        self.at_start = self.layers.describe()?;
        Ok(())
    }

    /// Has `own`, and of these settings only the limits. So it behaves as this shop would, and can reach nothing of it.
    pub(crate) fn for_throwaway(&self, own: [(&str, String); 4]) -> Result<Self> {
        const KEPT: [&str; 6] = ["currency", "rate_limits.", "flow.", "precheck.", "points.", "capacity."];
        let kept = self
            .at_start
            .iter()
            .filter(|(key, setting)| setting.source != "default" && KEPT.iter().any(|kept| key.starts_with(kept)));
        let kept = kept.map(|(key, SettingInForce { value, .. })| {
            (key.clone(), value.as_str().map_or_else(|| value.to_string(), String::from))
        });
        Self::of(
            Layers {
                file: from_values(kept.chain(own.map(|(key, value)| (key.to_owned(), value))))?,
                ..Layers::default()
            },
            None,
        )
    }

    fn of(layers: Layers, file: Option<SettingsFile>) -> Result<Self> {
        Ok(Self {
            settings: layers.resolve()?,
            nacos: None,
            file,
            at_start: layers.describe()?,
            layers,
            bad_edits: BTreeMap::new(),
        })
    }

    /// What is in force: the latest good value of a live setting, and the first of any other.
    pub(crate) fn report(&self) -> SettingsReport {
        let latest = self.layers.describe().unwrap_or_default();
        let differs =
            |key: &&String| latest.get(*key).map(|now| &now.value) != self.at_start.get(*key).map(|then| &then.value);
        let fixed = latest.iter().chain(&self.at_start).filter(|(_, setting)| !setting.live).map(|(key, _)| key);
        let waiting: BTreeSet<_> = fixed.filter(differs).collect();
        let needs_restart = waiting.iter().map(|key| format!("`{key}` has changed, and needs a restart"));

        let in_force = latest
            .iter()
            .filter(|(_, setting)| setting.live)
            .chain(self.at_start.iter().filter(|(_, setting)| !setting.live));
        let shown = |(key, setting): (&String, &SettingInForce)| {
            (key.clone(), SettingInForce { value: hide_secrets(key, &setting.value), ..*setting })
        };
        SettingsReport {
            settings: in_force.map(shown).collect(),
            problems: self.bad_edits.values().cloned().chain(needs_restart).collect(),
        }
    }

    /// Calls `apply` after every edit. After a bad one the settings are the last good ones.
    pub(crate) async fn follow(mut self, console: watch::Receiver<Overrides>, apply: impl Fn(&Update)) {
        let (edits, mut edited) = mpsc::channel(1);
        let (file, nacos) =
            (watch_file(self.file.clone(), edits.clone()), watch_nacos(self.nacos.clone(), edits.clone()));
        let take_edits = async {
            while let Some((source, text)) = edited.recv().await {
                self.take_edit(source, text);
                let report = self.report();
                tracing::info!(problems = ?report.problems, "the settings have been read again");
                apply(&Update { settings: self.settings.clone(), report });
            }
        };
        tokio::join!(file, nacos, watch_console(console, edits), take_edits);
    }

    /// While Nacos is down or holds a mistake, its last good settings serve.
    async fn add_nacos(&mut self) {
        let super::Nacos { url: Some(url), namespace, group, data_id, .. } = self.settings.nacos.clone() else {
            return;
        };
        let nacos = Arc::new(Nacos::new(
            Place { url: url.0, namespace, group, data_id },
            &self.settings.data_dir.join("nacos"),
        ));
        self.nacos = Some(nacos.clone());
        self.take_edit(Source::Nacos, Ok(nacos.remembered_settings()));
        match nacos.settings().await {
            Ok(text) => text.into_iter().for_each(|text| self.take_edit(Source::Nacos, Ok(text))),
            Err(error) => tracing::warn!("starting with the last known settings and instances: {error:#}"),
        }
    }

    fn take_edit(&mut self, source: Source, text: Result<String>) {
        match text.and_then(|text| self.try_edit(source, &text)) {
            Ok(()) => _ = self.bad_edits.remove(&source),
            Err(error) => {
                let place = match (source, &self.file) {
                    (Source::File, Some(file)) => file.path.to_string_lossy(),
                    (Source::Console, _) => "the console".into(),
                    _ => "Nacos".into(),
                };
                let problem = format!("in {place}: {error:#}");
                tracing::error!("an edit is ignored, and the last good settings stay: {problem}");
                self.bad_edits.insert(source, problem);
            }
        }
    }

    fn try_edit(&mut self, source: Source, text: &str) -> Result<()> {
        let mut layers = self.layers.clone();
        match source {
            Source::File => layers.file = from_toml(text)?,
            Source::Nacos => layers.nacos = from_toml(text)?,
            Source::Console => layers.console = from_values(serde_json::from_str::<BTreeMap<String, String>>(text)?)?,
        }
        (self.settings, self.layers) = (layers.resolve()?, layers);
        self.nacos.iter().filter(|_| source == Source::Nacos).for_each(|nacos| nacos.remember_settings(text));
        Ok(())
    }
}

type Edits = mpsc::Sender<(Source, Result<String>)>;

/// File events are missed on some mounts, so it polls. A text counts once it has been read twice, and is not half written.
async fn watch_file(file: Option<SettingsFile>, edits: Edits) {
    let Some(SettingsFile { path, text: mut taken }) = file else { return };
    let mut last_read = taken.clone();
    loop {
        sleep(READ_FILE_EVERY).await;
        let read = std::fs::read_to_string(&path);
        let text = read.as_ref().ok().cloned();
        if std::mem::replace(&mut last_read, text.clone()) == text && taken != text {
            taken = text;
            edits.send((Source::File, read.map_err(Into::into))).await.ok();
        }
    }
}

async fn watch_nacos(nacos: Option<Arc<Nacos>>, edits: Edits) {
    let Some(nacos) = nacos else { return };
    let mut taken = nacos.remembered_settings();
    loop {
        sleep(ASK_EVERY).await;
        match nacos.settings().await {
            Ok(Some(text)) if text != taken => {
                taken.clone_from(&text);
                edits.send((Source::Nacos, Ok(text))).await.ok();
            }
            // Settings that have gone count as an outage: a Nacos that comes back empty must not lift every limit.
            Ok(_) => {}
            Err(error) => tracing::debug!("{error:#}"),
        }
    }
}

async fn watch_console(mut overrides: watch::Receiver<Overrides>, edits: Edits) {
    let mut taken = 0;
    while let Ok(latest) = overrides.wait_for(|latest| latest.version > taken).await.map(|latest| latest.clone()) {
        taken = latest.version;
        edits.send((Source::Console, serde_json::to_string(&latest.values).map_err(Into::into))).await.ok();
    }
}
