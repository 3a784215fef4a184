//! One connection to whichever host takes writes, driven by the thread that uses it.

use std::sync::atomic::Ordering;
use std::time::Duration;

use tokio::runtime::{Builder, Runtime};
use tokio::time::timeout;
use tokio_postgres::{Client, Config, SimpleQueryMessage};

use super::PostgresUrl;
use crate::{Error, Result};

const CONNECT_WITHIN: Duration = Duration::from_secs(3);
/// For what may rightly take long, such as a migration or the audit's sums.
pub(super) const EVENTUALLY: Duration = Duration::from_secs(3600);

pub(super) struct Link {
    pub(super) client: Client,
    host: usize,
    driver: Driver,
}

/// A runtime of its own spares each round trip a hop to another thread and back.
struct Driver(Option<Runtime>);

impl Link {
    pub(super) fn open(url: &PostgresUrl) -> Result<Self> {
        let (first, mut failures) = (url.writable.load(Ordering::Relaxed), Vec::new());
        for index in (first..url.hosts.len()).chain(0..first) {
            let (name, config) = &url.hosts[index];
            match Self::open_host(url, config, index) {
                Ok(link) => {
                    url.writable.store(index, Ordering::Relaxed);
                    return Ok(link);
                }
                Err(Error::Misconfigured(cause)) => return Err(Error::Misconfigured(format!("{name}: {cause}"))),
                Err(error) => failures.push(format!("{name}: {error}")),
            }
        }
        Err(Error::Unavailable(failures.join("; ")))
    }

    fn open_host(url: &PostgresUrl, config: &Config, host: usize) -> Result<Self> {
        const SETTINGS: &str = "SELECT current_setting('transaction_read_only'), current_setting('fsync'), \
                                current_setting('synchronous_commit'), current_setting('server_encoding')";
        let runtime = Builder::new_current_thread().enable_all().build();
        let driver = Driver(Some(runtime.map_err(|error| Error::Unavailable(error.to_string()))?));
        let (client, settings) =
            driver.run(config.get_connect_timeout().copied().unwrap_or(CONNECT_WITHIN), async {
                let (client, connection) = config.connect(url.tls.clone()).await?;
                tokio::spawn(connection);
                let settings = first_row(&client, SETTINGS).await?;
                Ok((client, settings))
            })?;
        let would_lose =
            |setting| Error::Misconfigured(format!("{setting} is off, so a crash would lose acknowledged orders"));
        match settings.iter().map(String::as_str).collect::<Vec<_>>()[..] {
            ["on", ..] => Err(Error::Unavailable("it does not take writes".to_owned())),
            [_, "off", ..] => Err(would_lose("fsync")),
            [_, _, "off", _] => Err(would_lose("synchronous_commit")),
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
        self.client.is_closed() || self.host != url.writable.load(Ordering::Relaxed)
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

impl Driver {
    fn runtime(&self) -> &Runtime {
        self.0.as_ref().expect("the runtime is only taken by `drop`")
    }

    fn run<T>(&self, within: Duration, work: impl Future<Output = Result<T>>) -> Result<T> {
        let outcome = self.runtime().block_on(async { timeout(within, work).await });
        outcome.map_err(|_| Error::Unavailable(format!("the server did not answer within {within:?}")))?
    }
}

/// A runtime that is simply dropped waits for its threads, which an async task may not do.
impl Drop for Driver {
    fn drop(&mut self) {
        self.0.take().into_iter().for_each(Runtime::shutdown_background);
    }
}
