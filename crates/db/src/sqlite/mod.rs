//! SQLite: a file per service, in WAL mode, with every commit synced.

mod backup;
mod checkpoint;
mod commit;
mod file;
mod frames;
mod session;

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use rusqlite::config::DbConfig;
use rusqlite::{Connection, ErrorCode, OpenFlags, TransactionBehavior, ffi};

pub use self::backup::back_up;
use self::checkpoint::Checkpointer;
use self::file::DataFile;
use self::session::SqliteSession;
use crate::backend::{Access, Backend, Session};
use crate::{Error, Result, Schema};

/// Orders land on random pages of the indexes by buyer, and the log takes each such page whole.
const PAGE_BYTES: i64 = 2048;
const WRITER_CACHE_KIB: i64 = 16 << 10;
/// Enough for the inner pages of a table with a million rows.
const READER_CACHE_KIB: i64 = 6 << 10;
/// Only another program, such as the `sqlite3` shell, can hold a lock for this long.
const LOCK_TIMEOUT: Duration = Duration::from_secs(3);

pub(crate) struct Sqlite {
    file: Arc<DataFile>,
    schema: Schema,
}

impl Sqlite {
    pub(crate) fn new(folder: &Path, schema: Schema) -> Self {
        Self { file: Arc::new(DataFile::at(folder.join(format!("{}.db", schema.service)))), schema }
    }

    fn open(&self, flags: OpenFlags) -> Result<Connection> {
        let connection = Connection::open_with_flags(&self.file.path, flags | OpenFlags::SQLITE_OPEN_NO_MUTEX)?;
        connection.busy_timeout(LOCK_TIMEOUT)?;
        connection.set_prepared_statement_cache_capacity(64);
        // Otherwise a statement that could use a partial index is planned again for every value bound to it.
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true)?;
        connection.pragma_update(None, "synchronous", "FULL")?;
        // On macOS a plain fsync stops at the drive's cache.
        connection.pragma_update(None, "fullfsync", true)?;
        Ok(connection)
    }
}

impl Backend for Sqlite {
    fn connect(&self, access: Access) -> Result<Box<dyn Session>> {
        let connection = self.open(OpenFlags::SQLITE_OPEN_READ_WRITE)?;
        let checkpointer = match access {
            Access::Read | Access::Scan => {
                connection.pragma_update(None, "query_only", true)?;
                connection.pragma_update(None, "cache_size", -READER_CACHE_KIB)?;
                None
            }
            Access::Write => {
                connection.pragma_update(None, "cache_size", -WRITER_CACHE_KIB)?;
                Some(Checkpointer::start(
                    &connection,
                    self.open(OpenFlags::SQLITE_OPEN_READ_WRITE)?,
                    self.file.clone(),
                )?)
            }
        };
        Ok(Box::new(SqliteSession { checkpointer, connection, access }))
    }

    fn check(&self) -> Result<()> {
        if !self.file.path.exists() {
            return Ok(());
        }
        // Read-only, because closing a connection that may write moves the log into the file.
        self.schema.scripts_after(format_of(&self.open(OpenFlags::SQLITE_OPEN_READ_ONLY)?)?).map(drop)
    }

    fn migrate(&self) -> Result<()> {
        self.check()?;
        let mut connection = self.open(OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_CREATE)?;
        connection.pragma_update(None, "page_size", PAGE_BYTES)?;
        // SQLite keeps the old mode where processes cannot share the log's index.
        let mode: String = connection.pragma_update_and_check(None, "journal_mode", "WAL", |row| row.get(0))?;
        if mode != "wal" {
            let path = self.file.path.display();
            return Err(Error::Misconfigured(format!("{path} cannot have a write-ahead log: put it on a local disk")));
        }
        let tx = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        for script in self.schema.scripts_after(format_of(&tx)?)? {
            tx.execute_batch(&definitions(script))?;
            tx.pragma_update(None, "user_version", self.schema.migrations.len() as i64)?;
        }
        Ok(tx.commit()?)
    }
}

fn format_of(connection: &Connection) -> Result<usize> {
    Ok(connection.pragma_query_value(None, "user_version", |row| row.get::<_, u32>(0))? as usize)
}

/// Each service has a file to itself, so its tables need no prefix.
fn with_table_names(sql: &str) -> String {
    sql.replace(['{', '}'], "")
}

/// `STRICT`, because a sum that overflows would otherwise be stored as a float.
fn definitions(script: &str) -> String {
    with_table_names(script)
        .replace(" BIGINT", " INTEGER")
        .replace(" NAME", " TEXT")
        .replace("\n) TRANSIENT;", "\n);")
        .replace("\n);", "\n) STRICT;")
        .replace("\n) CLUSTERED;", "\n) STRICT, WITHOUT ROWID;")
}

impl From<rusqlite::Error> for Error {
    fn from(error: rusqlite::Error) -> Self {
        let cause = error.to_string();
        match error.sqlite_error().map(|error| (error.code, error.extended_code.get())) {
            Some((_, ffi::SQLITE_CONSTRAINT_PRIMARYKEY | ffi::SQLITE_CONSTRAINT_UNIQUE)) => Self::Conflict(cause),
            Some((ErrorCode::ConstraintViolation | ErrorCode::TooBig | ErrorCode::TypeMismatch, _)) | None => {
                Self::Rejected(cause)
            }
            Some(_) => Self::Unavailable(cause),
        }
    }
}
