//! The processes and data behind a shop, and the faults that a test can cause there.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::mpsc;
use std::thread::JoinHandle;

use sellout_contract::Service;
use sellout_db::{Db, Location};
use sellout_testbed::{Port, Process};
use tempfile::TempDir;

use super::{Client, SECRET, eventually};

/// The binary, run in `folder` with none of the developer's own settings.
pub(crate) fn sellout(folder: &Path) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_sellout"));
    command.current_dir(folder).env_clear();
    command
}

pub(crate) struct Node {
    pub(crate) process: Process,
    pub(crate) public: Port,
    pub(crate) internal: Port,
}

pub(crate) struct Deployment {
    pub(crate) nodes: Vec<Node>,
    pub(crate) folder: TempDir,
}

/// Keeps a service from writing until it is dropped.
pub(crate) struct Blockade(Option<(mpsc::Sender<()>, JoinHandle<()>)>);

impl Deployment {
    /// `settings` are environment variables.
    pub(crate) async fn one_machine(settings: &[(&str, &str)]) -> Self {
        let (folder, public, internal) = (TempDir::new().unwrap(), Port::reserve(), Port::reserve());
        let mut command = sellout(folder.path());
        command
            .arg("serve")
            .env("SELLOUT_LISTEN", public.to_string())
            .env("SELLOUT_INTERNAL_LISTEN", internal.to_string());
        command
            .env("SELLOUT_AUTH__SECRET", SECRET)
            .env("SELLOUT_RATE_LIMITS__PER_BUYER", "0")
            .envs(settings.iter().copied());
        let mut deployment =
            Self { nodes: vec![Node { process: Process::start(command).unwrap(), public, internal }], folder };
        deployment.wait_until_ready().await;
        deployment
    }

    pub(crate) async fn wait_until_ready(&mut self) {
        for node in &mut self.nodes {
            node.process.wait_for_port(&node.internal).unwrap();
            eventually("readiness", async || (node.internal().get("/readyz").await.status == 200).then_some(())).await;
        }
    }

    pub(crate) fn gateways(&self) -> Client {
        Client::new(self.nodes.iter().map(|node| format!("http://{}", node.public)))
    }

    /// A node that runs `service`.
    pub(crate) fn node(&mut self, service: Service) -> &mut Node {
        let index = self.index_of(service);
        &mut self.nodes[index]
    }

    pub(crate) fn index_of(&self, _service: Service) -> usize {
        0
    }

    /// Kills a node that runs `service`, if it is running, and starts it again.
    pub(crate) async fn restart(&mut self, service: Service) {
        self.node(service).process.restart().unwrap();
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

    pub(crate) fn data_dir(&self) -> PathBuf {
        self.folder.path().join("sellout-data")
    }

    /// Changes a service's data behind its back. Table names stand in braces.
    pub(crate) fn tamper(&self, service: Service, sql: &str) {
        self.database(service).writer().unwrap().transaction(|tx| tx.execute(sql, &[])).unwrap();
    }

    /// Holds the lock that the service needs in order to write. It can still read.
    pub(crate) fn block(&self, service: Service) -> Blockade {
        let (db, (locked, is_locked), (release, released)) = (self.database(service), mpsc::channel(), mpsc::channel());
        let hold = move || {
            let held = db.writer().unwrap().transaction(|_| {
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

    fn database(&self, service: Service) -> Db {
        let schemas = [sellout_order::SCHEMA, sellout_stock::SCHEMA, sellout_account::SCHEMA, sellout_points::SCHEMA];
        Db::new(&Location::Folder(self.data_dir()), schemas[service as usize])
    }
}

impl Node {
    pub(crate) fn internal(&self) -> Client {
        Client::new([format!("http://{}", self.internal)])
    }
}

impl Drop for Node {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("--- {}\n{}", self.internal, self.process.output());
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
