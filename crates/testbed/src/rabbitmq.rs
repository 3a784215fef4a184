use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use serde_json::json;
use tempfile::TempDir;

use crate::programs::on_path;
use crate::{Certificates, Port, Process, Program, Signal, run};

/// A broker with its own node name, port mapper and data, on which `guest` may use every virtual host.
pub struct RabbitMq {
    process: Process,
    pub port: Port,
    pub tls_port: Port,
    pub metrics_port: Port,
    pub certificates: Certificates,
    _port_mapper: (Process, Port),
    _distribution: Port,
    home: TempDir,
}

impl RabbitMq {
    /// Besides `/`, it has `spare_hosts` virtual hosts, called `0`, `1` and so on.
    pub fn start(spare_hosts: usize) -> Result<Self> {
        let (home, [port, tls_port, metrics_port, distribution, mapper_port]) =
            (TempDir::with_prefix("sellout-rabbitmq-")?, [(); 5].map(|()| Port::reserve()));
        let certificates = Certificates::write_to(home.path())?;
        configure(home.path(), [&port, &tls_port, &metrics_port], &certificates, spare_hosts)?;

        let mut mapper = Command::new(on_path("epmd").next().context("Erlang's epmd is missing")?);
        mapper.args(["-address", "127.0.0.1", "-port", &mapper_port.number.to_string()]);
        let mut mapper = Process::start(mapper)?;
        mapper.wait_for_port(&mapper_port)?;

        let mut command = Command::new(Program::RabbitMq.path()?);
        let files = [
            ("CONFIG_FILE", "rabbitmq.conf"),
            ("CONF_ENV_FILE", "none"),
            ("ENABLED_PLUGINS_FILE", "plugins"),
            ("MNESIA_BASE", "data"),
            ("LOG_BASE", "log"),
        ];
        command.envs(files.map(|(variable, name)| (format!("RABBITMQ_{variable}"), home.path().join(name))));
        command.current_dir(&home).env("HOME", home.path()).env("RABBITMQ_NODENAME", "sellout@localhost");
        command
            .env("ERL_EPMD_PORT", mapper_port.number.to_string())
            .env("RABBITMQ_DIST_PORT", distribution.number.to_string());
        command.env("RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS", "-kernel inet_dist_use_interface {127,0,0,1}");
        let process = Process::start(command)?;
        let mut broker = Self {
            process,
            port,
            tls_port,
            metrics_port,
            certificates,
            _port_mapper: (mapper, mapper_port),
            _distribution: distribution,
            home,
        };
        broker.process.wait_for_port(&broker.port)?;
        Ok(broker)
    }

    pub fn url(&self) -> String {
        format!("amqp://guest:guest@{}/%2f", self.port)
    }

    pub fn crash(&mut self) {
        self.process.kill();
    }

    /// Stops it in good order first, if it is running.
    pub fn restart(&mut self) -> Result<()> {
        self.process.signal(Signal::TERM);
        self.process.wait_for_exit().ok();
        self.process.restart()?;
        self.process.wait_for_port(&self.port)
    }

    /// Runs `rabbitmqctl`.
    pub fn control(&self, arguments: &[&str]) -> Result<String> {
        let server = &self.process.command;
        let mut command = Command::new(PathBuf::from(server.get_program()).with_file_name("rabbitmqctl"));
        command.current_dir(&self.home).envs(server.get_envs().filter_map(|(name, value)| Some((name, value?))));
        run(command
            .env("RABBITMQ_CTL_ERL_ARGS", "-kernel inet_dist_use_interface {127,0,0,1}")
            .arg("--silent")
            .args(arguments))
    }
}

fn configure(
    home: &Path,
    [port, tls_port, metrics_port]: [&Port; 3],
    certificates: &Certificates,
    spare_hosts: usize,
) -> Result<()> {
    let hosts: Vec<_> = (0..spare_hosts).map(|number| number.to_string()).chain(["/".to_owned()]).collect();
    let permit = |host| json!({"user": "guest", "vhost": host, "configure": ".*", "write": ".*", "read": ".*"});
    let definitions = json!({
        "users": [{"name": "guest", "password": "guest", "tags": ""}],
        "vhosts": hosts.iter().map(|host| json!({"name": host})).collect::<Vec<_>>(),
        "permissions": hosts.iter().map(permit).collect::<Vec<_>>(),
    });
    fs::write(home.join("definitions.json"), definitions.to_string())?;
    fs::write(home.join("plugins"), "[rabbitmq_prometheus].")?;
    let settings = [
        format!("listeners.tcp.1 = {port}"),
        format!("listeners.ssl.1 = {tls_port}"),
        format!("ssl_options.certfile = {}", certificates.certificate.display()),
        format!("ssl_options.keyfile = {}", certificates.key.display()),
        format!("prometheus.tcp.ip = 127.0.0.1\nprometheus.tcp.port = {}", metrics_port.number),
        format!("load_definitions = {}", home.join("definitions.json").display()),
    ];
    Ok(fs::write(home.join("rabbitmq.conf"), settings.join("\n") + "\n")?)
}
