//! Prometheus and Alertmanager on the project's own rules and routes, and Jaeger.

use std::fs;
use std::process::Command;

use anyhow::Result;
use serde_json::json;
use tempfile::TempDir;

use crate::{Port, Process, Program, project_file};

/// Minutes become seconds, and nothing else changes.
const SHORTER: [(&str, &str); 7] = [
    ("for: 1m", "for: 1s"),
    ("for: 2m", "for: 2s"),
    ("for: 5m", "for: 3s"),
    ("[1m]", "[4s]"),
    ("> 10\n", "> 1\n"),
    ("group_wait: 10s", "group_wait: 1s"),
    ("group_interval: 1m", "group_interval: 1s"),
];

pub struct Monitoring {
    _processes: [Process; 2],
    pub prometheus: Port,
    pub alertmanager: Port,
    _home: TempDir,
}

pub struct Jaeger {
    _process: Process,
    pub zipkin: Port,
    pub query: Port,
    _other_ports: [Port; 8],
}

impl Monitoring {
    pub fn start(sellout: &[&Port], rabbitmq: &Port) -> Result<Self> {
        let (home, [prometheus, alertmanager]) =
            (TempDir::with_prefix("sellout-monitoring-")?, [(); 2].map(|()| Port::reserve()));
        for name in ["alerts.yml", "alertmanager.yml"] {
            let text = fs::read_to_string(project_file(&format!("deploy/prometheus/{name}")))?;
            fs::write(
                home.path().join(name),
                SHORTER.iter().fold(text, |text, (long, short)| text.replace(long, short)),
            )?;
        }
        let at = |ports: &[&Port]| json!([{"targets": ports.iter().map(ToString::to_string).collect::<Vec<_>>()}]);
        let settings = json!({
            "global": {"scrape_interval": "1s", "evaluation_interval": "1s"},
            "rule_files": ["alerts.yml"],
            "alerting": {"alertmanagers": [{"static_configs": at(&[&alertmanager])}]},
            "scrape_configs": [
                {"job_name": "sellout", "static_configs": at(sellout)},
                {"job_name": "rabbitmq", "metrics_path": "/metrics/per-object", "static_configs": at(&[rabbitmq])},
            ],
        });
        fs::write(home.path().join("prometheus.yml"), settings.to_string())?;

        let start = |program: Program, port: &Port, flags: [&str; 3]| {
            let mut command = Command::new(program.path()?);
            command.current_dir(&home).arg(format!("--web.listen-address={port}")).args(flags);
            let mut process = Process::start(command)?;
            process.wait_for_port(port).map(|()| process)
        };
        let processes = [
            start(
                Program::Alertmanager,
                &alertmanager,
                ["--config.file=alertmanager.yml", "--storage.path=alerts", "--cluster.listen-address="],
            )?,
            start(
                Program::Prometheus,
                &prometheus,
                ["--config.file=prometheus.yml", "--storage.tsdb.path=series", "--rules.alert.resend-delay=1s"],
            )?,
        ];
        Ok(Self { _processes: processes, prometheus, alertmanager, _home: home })
    }
}

impl Jaeger {
    pub fn start() -> Result<Self> {
        const OTHER_LISTENERS: [&str; 8] = [
            "admin.http.host-port",
            "collector.grpc-server.host-port",
            "collector.http-server.host-port",
            "http-server.host-port",
            "query.grpc-server.host-port",
            "processor.jaeger-binary.server-host-port",
            "processor.jaeger-compact.server-host-port",
            "processor.zipkin-compact.server-host-port",
        ];
        let ([zipkin, query], other_ports) =
            ([(); 2].map(|()| Port::reserve()), OTHER_LISTENERS.map(|_| Port::reserve()));
        let mut command = Command::new(Program::Jaeger.path()?);
        command
            .arg(format!("--collector.zipkin.host-port={zipkin}"))
            .arg(format!("--query.http-server.host-port={query}"));
        for (flag, port) in OTHER_LISTENERS.iter().zip(&other_ports) {
            // Those for UDP cannot have a reserved port, which is held by a UDP socket.
            command.arg(format!("--{flag}=127.0.0.1:{}", if flag.starts_with("processor") { 0 } else { port.number }));
        }
        command.env("JAEGER_DISABLED", "true");
        let mut process = Process::start(command)?;
        [&zipkin, &query].into_iter().try_for_each(|port| process.wait_for_port(port))?;
        Ok(Self { _process: process, zipkin, query, _other_ports: other_ports })
    }
}
