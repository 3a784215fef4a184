//! Private servers and processes on loopback. Each is stopped by its own process id when it is dropped.

mod certificates;
mod database;
mod fuzz;
mod monitoring;
mod mysql;
mod nacos;
mod nginx;
mod nobody;
mod port;
mod postgres;
mod process;
mod programs;
mod rabbitmq;
mod redis;
mod stack;

pub use certificates::Certificates;
pub use database::{Database, create_database};
pub use fuzz::{fuzz, fuzz_text};
pub use monitoring::{Jaeger, Monitoring};
pub use mysql::{MySql, mysql};
pub use nacos::{Nacos, without_network};
pub use nginx::Nginx;
pub use port::Port;
pub use postgres::{PgBouncer, Postgres, psql};
pub use process::{Process, Signal, interrupt, run, unless_interrupted, wait_until};
pub use programs::{Program, project_file};
pub use rabbitmq::RabbitMq;
pub use redis::Redis;
pub use stack::{Backends, Node, Shape};
