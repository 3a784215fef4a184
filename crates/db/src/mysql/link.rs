//! One connection to whichever host takes writes, with every session setting that Sellout relies on.

use mysql_async::prelude::Queryable;
use mysql_async::{Conn, DriverError, Opts, OptsBuilder};

use super::MySqlUrl;
use crate::backend::Access;
use crate::server::{CONNECT_WITHIN, Driver, takes_no_writes, would_lose_orders};
use crate::{Error, Result};

const SETUP: &str = "SET NAMES utf8mb4, sql_mode = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION,PIPES_AS_CONCAT', \
    autocommit = 1, completion_type = 0, sql_safe_updates = 0, innodb_lock_wait_timeout = 8, lock_wait_timeout = 8";
/// Writers go by key only, so the planner need not look into the index for each key of a batch.
const SETUP_WRITER: &str = "SET eq_range_index_dive_limit = 1";
const SETTINGS: &str = "SELECT @@global.read_only, @@innodb_flush_log_at_trx_commit, \
    @@log_bin AND @@sync_binlog <> 1, @@max_allowed_packet, VERSION()";
/// Before it, MySQL reads `CHECK` and ignores it.
const OLDEST_MYSQL: [u32; 3] = [8, 0, 16];

pub(super) struct Link {
    pub(super) connection: Conn,
    pub(super) host: usize,
    /// The longest script that the server takes.
    pub(super) packet_bytes: usize,
    pub(super) driver: Driver,
}

impl Link {
    pub(super) fn open(url: &MySqlUrl, access: Access) -> Result<Self> {
        // A writer has to see a row as it stands once its lock is granted, and must not lock the gaps between rows.
        let isolation = if access == Access::Write { "READ COMMITTED" } else { "REPEATABLE READ" };
        url.hosts.open_writable(|options, host| {
            let driver = Driver::new()?;
            let (connection, packet_bytes) = driver.run(CONNECT_WITHIN, async {
                let mut connection = connect(options, url.allows_plain).await?;
                connection.query_drop(SETUP).await?;
                connection.query_drop(format!("SET SESSION TRANSACTION ISOLATION LEVEL {isolation}")).await?;
                if access == Access::Write {
                    connection.query_drop(SETUP_WRITER).await?;
                }
                let packet_bytes = check_settings(&mut connection).await?;
                Ok((connection, packet_bytes))
            })?;
            Ok(Self { connection, host, packet_bytes, driver })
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

/// Gives the longest script that the server takes.
async fn check_settings(connection: &mut Conn) -> Result<usize> {
    let (read_only, flush, has_unsynced_binlog, packet_bytes, version): (String, u8, bool, usize, String) =
        connection.query_first(SETTINGS).await?.unwrap_or_default();
    let release: Vec<u32> = version.split(['.', '-']).map_while(|part| part.parse().ok()).collect();
    if !is_off(&read_only) {
        Err(takes_no_writes())
    } else if release[..] < OLDEST_MYSQL[..] {
        Err(Error::Misconfigured(format!("MySQL {version} is too old: Sellout needs 8.0.16 or later")))
    } else if flush != 1 && flush != 3 {
        Err(would_lose_orders("innodb_flush_log_at_trx_commit is not 1"))
    } else if has_unsynced_binlog {
        Err(would_lose_orders("the binary log is on and sync_binlog is not 1"))
    } else {
        // The packet also holds the command's own byte.
        Ok(packet_bytes - 16)
    }
}

/// MariaDB 12 gives a word, where others give a number.
pub(super) fn is_off(setting: &str) -> bool {
    ["0", "OFF"].contains(&setting)
}
