use std::path::PathBuf;
use std::str::FromStr;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::Semaphore;

use crate::backend::{Access, Backend, Session};
use crate::mysql::{MySql, MySqlUrl};
use crate::postgres::{Postgres, PostgresUrl};
use crate::sqlite::Sqlite;
use crate::{Error, Result, Schema, Tx};

const READERS: usize = 4;

/// Where a service keeps its data.
#[derive(Clone, Debug)]
pub enum Location {
    /// A folder with one SQLite file per service. The caller keeps other processes from writing there.
    Folder(PathBuf),
    /// A database with a schema per service.
    Postgres(Arc<PostgresUrl>),
    /// A database with a prefix to the tables of each service.
    MySql(Arc<MySqlUrl>),
}

/// Reads a database's URL.
impl FromStr for Location {
    type Err = String;

    fn from_str(url: &str) -> Result<Self, String> {
        match url.split_once("://") {
            Some(("postgres" | "postgresql", rest)) => Ok(Self::Postgres(Arc::new(PostgresUrl::parse(rest)?))),
            Some(("mysql" | "mariadb", rest)) => Ok(Self::MySql(Arc::new(MySqlUrl::parse(rest)?))),
            _ => Err("must start with postgres:// or mysql://".to_owned()),
        }
    }
}

/// One service's database. Only `read` and `scan` are async: call the rest where a thread may block.
#[derive(Clone)]
pub struct Db(Arc<Shared>);

struct Shared {
    backend: Box<dyn Backend>,
    is_on_a_server: bool,
    readers: Arc<Pool>,
    scanner: Arc<Pool>,
}

struct Pool {
    access: Access,
    idle: Mutex<Vec<Connection>>,
    permits: Arc<Semaphore>,
}

impl Db {
    /// Connects to nothing yet.
    pub fn new(location: &Location, schema: Schema) -> Self {
        let backend: Box<dyn Backend> = match location {
            Location::Folder(folder) => Box::new(Sqlite::new(folder, schema)),
            Location::Postgres(url) => Box::new(Postgres::new(url.clone(), schema)),
            Location::MySql(url) => Box::new(MySql::new(url.clone(), schema)),
        };
        let pool =
            |access, size| Arc::new(Pool { access, idle: Mutex::default(), permits: Arc::new(Semaphore::new(size)) });
        let is_on_a_server = !matches!(location, Location::Folder(_));
        Self(Arc::new(Shared {
            backend,
            is_on_a_server,
            readers: pool(Access::Read, READERS),
            scanner: pool(Access::Scan, 1),
        }))
    }

    /// Refuses data that a newer version wrote, and changes nothing.
    pub fn check(&self) -> Result<()> {
        self.0.backend.check()
    }

    /// Creates the tables, or brings them to the schema's format.
    pub fn migrate(&self) -> Result<()> {
        self.0.backend.migrate()
    }

    /// Whether other processes may write to it too.
    pub fn is_shared(&self) -> bool {
        self.0.is_on_a_server
    }

    /// A connection for the thread that writes.
    pub fn writer(&self) -> Result<Connection> {
        self.0.backend.connect(Access::Write).map(Connection::new)
    }

    /// Runs `work` on one snapshot, on a blocking thread.
    pub async fn read<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Tx<'_>) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.read_in_turn(self.0.readers.clone(), work).await
    }

    /// Like `read`, for work that goes through a whole table. Scans take turns, and never keep a look-up waiting.
    pub async fn scan<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Tx<'_>) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.read_in_turn(self.0.scanner.clone(), work).await
    }

    async fn read_in_turn<T: Send + 'static>(
        &self,
        pool: Arc<Pool>,
        work: impl FnOnce(&mut Tx<'_>) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let permit = pool.permits.clone().acquire_owned().await;
        let shared = self.0.clone();
        let task = tokio::task::spawn_blocking(move || {
            let _permit = permit;
            let idle = pool.idle.lock().pop();
            let mut reader = idle.map_or_else(|| shared.backend.connect(pool.access).map(Connection::new), Ok)?;
            let outcome = reader.transaction(work);
            if reader.is_sound() {
                pool.idle.lock().push(reader);
            }
            outcome
        });
        task.await.map_err(|error| Error::Rejected(error.to_string()))?
    }
}

pub struct Connection {
    session: Box<dyn Session>,
    sound: bool,
}

impl Connection {
    fn new(session: Box<dyn Session>) -> Self {
        Self { session, sound: true }
    }

    /// Commits if `work` succeeds, and rolls back if it fails.
    pub fn transaction<T>(&mut self, work: impl FnOnce(&mut Tx<'_>) -> Result<T>) -> Result<T> {
        self.sound = false;
        self.session.begin()?;
        let outcome = work(&mut Tx(&mut *self.session)).and_then(|value| self.session.commit().map(|()| value));
        self.sound = match outcome {
            Ok(_) => true,
            Err(Error::Conflict(_) | Error::Busy(_) | Error::Rejected(_)) => self.session.rollback().is_ok(),
            Err(_) => false,
        };
        outcome
    }

    /// False after a failure that may have left the connection unusable. Drop it then, which also rolls back.
    pub fn is_sound(&self) -> bool {
        self.sound
    }

    /// Housekeeping. Call it between transactions, once their callers have been answered.
    pub fn tidy(&mut self) {
        self.session.tidy();
    }
}
