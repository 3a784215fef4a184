//! One connection to whichever host takes writes, with every session setting that Sellout relies on.

use mysql_async::prelude::Queryable;
use mysql_async::{Conn, DriverError, Opts, OptsBuilder};

use super::MySqlUrl;
use crate::backend::Access;
use crate::server::{CONNECT_WITHIN, Driver, takes_no_writes, would_lose_orders};
use crate::{Error, Result};

/// Text travels as the UTF-8 that it is, which spares the server counting and converting its characters.
const SETUP: &str = "SET NAMES binary, sql_mode = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION,PIPES_AS_CONCAT', \
    autocommit = 1, completion_type = 0, sql_safe_updates = 0, innodb_lock_wait_timeout = 8, lock_wait_timeout = 8";
/// Writers go by key only, so the planner need not look into the index for each key of a batch.
const SETUP_WRITER: &str = "SET eq_range_index_dive_limit = 1";
const SETTINGS: &str = "SELECT @@global.read_only, @@innodb_flush_log_at_trx_commit, \
    @@log_bin, @@sync_binlog, @@max_allowed_packet, VERSION()";
/// Before it, MySQL reads `CHECK` and ignores it.
const OLDEST_MYSQL: [u32; 3] = [8, 0, 16];
const OLDEST_MARIADB: [u32; 3] = [10, 6, 0];

pub(super) struct Link {
    pub(super) connection: Conn,
    pub(super) host: usize,
    pub(super) server: Server,
    pub(super) driver: Driver,
}

pub(super) struct Server {
    /// The longest script that it takes.
    pub(super) packet_bytes: usize,
    /// Without a binary log, InnoDB shows a commit to others before it is on disk.
    pub(super) shows_unsynced_commits: bool,
}

impl Link {
    pub(super) fn open(url: &MySqlUrl, access: Access) -> Result<Self> {
        // A writer has to see a row as it stands once its lock is granted, and must not lock the gaps between rows.
        let isolation = if access == Access::Write { "READ COMMITTED" } else { "REPEATABLE READ" };
        url.hosts.open_writable(|options, host| {
            let driver = Driver::new()?;
            let (connection, server) = driver.run(CONNECT_WITHIN, async {
                let mut connection = connect(options, url.allows_plain).await?;
                connection.query_drop(SETUP).await?;
                connection.query_drop(format!("SET SESSION TRANSACTION ISOLATION LEVEL {isolation}")).await?;
                if access == Access::Write {
                    connection.query_drop(SETUP_WRITER).await?;
                }
                let server = check_settings(&mut connection).await?;
                Ok((connection, server))
            })?;
            Ok(Self { connection, host, server, driver })
        })
    }
}

async fn connect(options: &Opts, allows_plain: bool) -> mysql_async::Result<Conn> {
    match Conn::new(options.clone()).await {
        Err(mysql_async::Error::Driver(DriverError::NoClientSslFlagFromServer)) if allows_plain => {
            Conn::new(OptsBuilder::from_opts(options.clone()).ssl_opts(None)).await
        }
        outcome => outcome,
    }
}

async fn check_settings(connection: &mut Conn) -> Result<Server> {
    let (read_only, flush, binlog, sync_binlog, packet_bytes, version): (String, u8, String, u64, usize, String) =
        connection.query_first(SETTINGS).await?.unwrap_or_default();
    let release: Vec<u32> = version.split(['.', '-']).map_while(|part| part.parse().ok()).collect();
    let oldest = if version.contains("MariaDB") { OLDEST_MARIADB } else { OLDEST_MYSQL };
    if !is_off(&read_only) {
        Err(takes_no_writes())
    } else if release[..] < oldest[..] {
        Err(Error::Misconfigured(format!("{version} is too old: Sellout needs MySQL 8.0.16 or MariaDB 10.6")))
    } else if flush != 1 && flush != 3 {
        Err(would_lose_orders("innodb_flush_log_at_trx_commit is not 1"))
    } else if !is_off(&binlog) && sync_binlog != 1 {
        Err(would_lose_orders("the binary log is on and sync_binlog is not 1"))
    } else {
        // The packet also holds the command's own byte.
        Ok(Server { packet_bytes: packet_bytes - 16, shows_unsynced_commits: is_off(&binlog) })
    }
}

/// MariaDB 12 gives a word, where others give a number.
pub(super) fn is_off(setting: &str) -> bool {
    ["0", "OFF"].contains(&setting)
}
