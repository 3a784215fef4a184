//! The processes and data behind a shop, and the faults that a test can cause there.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc;
use std::thread::JoinHandle;

use sellout_contract::Service;
use sellout_db::{Db, Location};
use sellout_testbed::{Backends, Node, Shape, create_database};
use tempfile::TempDir;

use super::{Client, SECRET, eventually};

const BINARY: &str = env!("CARGO_BIN_EXE_sellout");

/// The binary, run in `folder` with none of the developer's own settings.
pub(crate) fn sellout(folder: &Path) -> Command {
    let mut command = Command::new(BINARY);
    command.current_dir(folder).env_clear();
    command
}

pub(crate) fn internal_port(node: &Node) -> Client {
    Client::new([format!("http://{}", node.internal)])
}

/// Wherever it takes `settings`, they are environment variables.
pub(crate) struct Deployment {
    pub(crate) nodes: Vec<Node>,
    backends: Backends,
    folder: TempDir,
}

/// Keeps a service from writing until it is dropped.
pub(crate) struct Blockade(Option<(mpsc::Sender<()>, JoinHandle<()>)>);

impl Deployment {
    /// In the shape whose servers `cargo xtask test` has started, with a database and a virtual host of its own.
    pub(crate) async fn under_test(settings: &[(&str, &str)]) -> Self {
        static TAKEN: AtomicUsize = AtomicUsize::new(0);
        let Ok(server) = std::env::var("SELLOUT_TEST_DATABASE") else { return Self::one_machine(settings).await };
        let number = TAKEN.fetch_add(1, Ordering::Relaxed);
        let database = Some(create_database(&server, &number.to_string()).unwrap());
        let broker = std::env::var("SELLOUT_TEST_RABBITMQ").ok().map(|url| url.replace("%2f", &number.to_string()));
        let shape = if broker.is_some() { Shape::Split(1) } else { Shape::Instances };
        // Debug builds share the cores with other tests, so a burst may be slow. The drills run with the defaults.
        let patience = [("SELLOUT_UPSTREAMS__TIMEOUT", "30s"), ("SELLOUT_UPSTREAMS__BREAKER__SLOW_CALL", "30s")];
        Self::start(shape, Backends { database, broker }, &[&patience, settings].concat()).await
    }

    pub(crate) async fn one_machine(settings: &[(&str, &str)]) -> Self {
        Self::start(Shape::OneMachine, Backends::default(), settings).await
    }

    pub(crate) async fn start(shape: Shape, backends: Backends, settings: &[(&str, &str)]) -> Self {
        let mut deployment = Self::launch(shape, backends, settings);
        deployment.wait_until_ready().await;
        deployment
    }

    /// Returns once every process listens, whether or not it is ready.
    pub(crate) fn launch(shape: Shape, backends: Backends, settings: &[(&str, &str)]) -> Self {
        let folder = TempDir::new().unwrap();
        let settings =
            [&[("SELLOUT_AUTH__SECRET", SECRET), ("SELLOUT_RATE_LIMITS__PER_BUYER", "0")], settings].concat();
        let nodes = shape.launch(Path::new(BINARY), folder.path(), &backends, &settings).unwrap();
        let mut deployment = Self { nodes, backends, folder };
        deployment.nodes.iter_mut().for_each(|node| node.process.wait_for_port(&node.internal).unwrap());
        deployment
    }

    /// Waits until every running process is ready, and every gateway reaches every service.
    pub(crate) async fn wait_until_ready(&mut self) {
        for node in self.nodes.iter_mut().filter(|node| node.process.id().is_some()) {
            node.process.wait_for_port(&node.internal).unwrap();
            eventually("readiness", async || (internal_port(node).get("/readyz").await.status == 200).then_some(()))
                .await;
        }
        for url in self.gateway_urls() {
            let gateway = Client::new([url]).as_admin();
            let is_whole =
                async || (!gateway.get("/api/admin/stats").await.body.to_string().contains("null")).then_some(());
            eventually("the gateway to reach every service", is_whole).await;
        }
    }

    /// Takes turns over the gateways that are running.
    pub(crate) fn gateways(&self) -> Client {
        Client::new(self.gateway_urls())
    }

    pub(crate) fn gateway_urls(&self) -> Vec<String> {
        let gateways = self.nodes.iter().filter(|node| node.runs("gateway") && node.process.id().is_some());
        gateways.map(|node| format!("http://{}", node.public)).collect()
    }

    /// The first node that runs `service`.
    pub(crate) fn node(&self, service: Service) -> &Node {
        self.nodes.iter().find(|node| node.runs(service.into())).unwrap()
    }

    /// Sets a variable for the next start of the first node that runs `service`.
    pub(crate) fn set(&mut self, service: Service, variable: &str, value: &str) {
        self.node_mut(service).process.command.env(variable, value);
    }

    /// Writes the settings file that every process reads.
    pub(crate) fn write_settings(&self, toml: &str) {
        std::fs::write(self.folder.path().join("sellout.toml"), toml).unwrap();
    }

    pub(crate) fn kill(&mut self, service: Service) {
        self.node_mut(service).process.kill();
    }

    /// Kills the first node that runs `service`, if it is running, and starts it again.
    pub(crate) async fn restart(&mut self, service: Service) {
        self.node_mut(service).process.restart().unwrap();
        self.wait_until_ready().await;
    }

    /// Another command with the first gateway's settings.
    pub(crate) fn command(&self, args: &[&str]) -> Command {
        let mut command = sellout(self.folder.path());
        command
            .args(args)
            .envs(self.nodes[0].process.command.get_envs().filter_map(|(key, value)| Some((key, value?))));
        command
    }

    /// Of all its processes.
    pub(crate) fn log(&self) -> String {
        self.nodes.iter().map(|node| node.process.output()).collect()
    }

    pub(crate) fn data_dir(&self) -> PathBuf {
        self.folder.path().join("sellout-data")
    }

    /// Changes a service's data behind its back. Table names stand in braces.
    pub(crate) fn tamper(&self, service: Service, sql: &str) {
        let db = self.database(service);
        let change = || db.writer().unwrap().transaction(|tx| tx.execute(sql, &[])).unwrap();
        std::thread::scope(|threads| threads.spawn(change).join().unwrap());
    }

    /// Holds the locks that the service needs in order to write. It can still read.
    pub(crate) fn block(&self, service: Service) -> Blockade {
        let (db, (locked, is_locked), (release, released)) = (self.database(service), mpsc::channel(), mpsc::channel());
        let table = if service == Service::Order { "orders" } else { "ledger" };
        let statements = match &self.backends.database {
            None => Vec::new(),
            Some(url) if url.starts_with("mysql") => {
                vec![
                    "SET wait_timeout = 600".to_owned(),
                    format!("LOCK TABLES {{{table}}} READ, {{outbox_leases}} READ"),
                ]
            }
            Some(_) => vec![
                "SET LOCAL idle_in_transaction_session_timeout = 0".to_owned(),
                format!("LOCK TABLE {{{table}}}, {{outbox_leases}} IN EXCLUSIVE MODE"),
            ],
        };
        let hold = move || {
            let held = db.writer().unwrap().transaction(|tx| {
                statements.iter().try_for_each(|sql| tx.execute(sql, &[]))?;
                // They are only sent with the next read.
                tx.column::<i64>("SELECT COUNT(*) FROM {outbox_leases}", &[])?;
                locked.send(()).unwrap();
                released.recv().ok();
                Ok(())
            });
            held.unwrap();
        };
        let holder = std::thread::spawn(hold);
        is_locked.recv().unwrap();
        Blockade(Some((release, holder)))
    }

    fn node_mut(&mut self, service: Service) -> &mut Node {
        self.nodes.iter_mut().find(|node| node.runs(service.into())).unwrap()
    }

    fn database(&self, service: Service) -> Db {
        let schemas = [sellout_order::SCHEMA, sellout_stock::SCHEMA, sellout_account::SCHEMA, sellout_points::SCHEMA];
        let location = self
            .backends
            .database
            .as_ref()
            .map_or_else(|| Location::Folder(self.data_dir()), |url| url.parse().unwrap());
        Db::new(&location, schemas[service as usize])
    }
}

impl Drop for Deployment {
    fn drop(&mut self) {
        for node in self.nodes.iter().filter(|_| std::thread::panicking()) {
            eprintln!("--- {}\n{}", node.role.unwrap_or("all roles"), node.process.output());
        }
    }
}

impl Drop for Blockade {
    fn drop(&mut self) {
        if let Some((release, holder)) = self.0.take() {
            drop(release);
            holder.join().ok();
        }
    }
}
