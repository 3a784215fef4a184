use anyhow::Result;

use crate::{Port, mysql, psql};

/// A database server that a drill can break.
pub trait Database: Sized {
    fn start() -> Result<Self>;

    fn name(&self) -> &'static str;

    fn port(&self) -> &Port;

    /// Its URL, with `hosts` in place of its own address.
    fn url_at(&self, hosts: &str) -> String;

    fn url(&self) -> String {
        self.url_at(&self.port().to_string())
    }

    /// Stops it as a crash would.
    fn crash(&mut self);

    fn restart(&mut self) -> Result<()>;

    /// A server, and a copy that has each commit before the server acknowledges it.
    fn with_synchronous_standby() -> Result<[Self; 2]>;

    /// Lets a standby take writes.
    fn promote(&self) -> Result<()>;
}

/// Makes another database on the server at `url`, and gives its URL.
pub fn create_database(url: &str, suffix: &str) -> Result<String> {
    let create = format!("CREATE DATABASE {}{suffix}", url.rsplit('/').next().unwrap_or_default());
    if url.starts_with("mysql") { mysql(url, &create) } else { psql(url, &create) }?;
    Ok(format!("{url}{suffix}"))
}
