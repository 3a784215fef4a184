//! One connection to whichever host takes writes, driven by the thread that uses it.

use std::time::Duration;

use tokio_postgres::{Client, Config, SimpleQueryMessage};

use super::PostgresUrl;
use crate::server::{CONNECT_WITHIN, Driver, EVENTUALLY, takes_no_writes, would_lose_orders};
use crate::{Error, Result};

pub(super) struct Link {
    pub(super) client: Client,
    host: usize,
    driver: Driver,
}

impl Link {
    pub(super) fn open(url: &PostgresUrl) -> Result<Self> {
        url.hosts.open_writable(|config, host| Self::open_host(url, config, host))
    }

    fn open_host(url: &PostgresUrl, config: &Config, host: usize) -> Result<Self> {
        const SETTINGS: &str = "SELECT current_setting('transaction_read_only'), current_setting('fsync'), \
                                current_setting('synchronous_commit'), current_setting('server_encoding')";
        let driver = Driver::new()?;
        let (client, settings) =
            driver.run(config.get_connect_timeout().copied().unwrap_or(CONNECT_WITHIN), async {
                let (client, connection) = config.connect(url.tls.clone()).await?;
                tokio::spawn(connection);
                let settings = first_row(&client, SETTINGS).await?;
                Ok((client, settings))
            })?;
        match settings.iter().map(String::as_str).collect::<Vec<_>>()[..] {
            ["on", ..] => Err(takes_no_writes()),
            [_, "off", ..] => Err(would_lose_orders("fsync is off")),
            [_, _, "off", _] => Err(would_lose_orders("synchronous_commit is off")),
            [.., "UTF8" | "SQL_ASCII"] => Ok(Self { client, host, driver }),
            _ => Err(Error::Misconfigured("the database's encoding has to be UTF8".to_owned())),
        }
    }

    pub(super) fn run<T>(&self, within: Duration, work: impl Future<Output = Result<T>>) -> Result<T> {
        self.driver.run(within, work)
    }

    /// Runs a script, and gives the first row that it returns, if any.
    pub(super) fn first_row(&self, script: &str) -> Result<Vec<String>> {
        self.run(EVENTUALLY, first_row(&self.client, script))
    }

    /// Notices, without a round trip, that the server hung up or that another has taken over while this link was idle.
    pub(super) fn is_stale(&self, url: &PostgresUrl) -> bool {
        self.driver.runtime().block_on(async {
            // The first turn polls the socket, and the second lets the connection read what came.
            tokio::task::yield_now().await;
            tokio::task::yield_now().await;
        });
        self.client.is_closed() || url.hosts.has_moved_from(self.host)
    }
}

pub(super) async fn first_row(client: &Client, script: &str) -> Result<Vec<String>> {
    let texts = |message: SimpleQueryMessage| match message {
        SimpleQueryMessage::Row(row) => {
            Some((0..row.len()).map(|at| row.get(at).unwrap_or_default().to_owned()).collect())
        }
        _ => None,
    };
    Ok(client.simple_query(script).await?.into_iter().find_map(texts).unwrap_or_default())
}
