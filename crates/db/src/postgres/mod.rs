//! PostgreSQL: a schema per service.
//!
//! Nothing is kept in a session but prepared statements, and those can be turned off, so it works through a pooler.

mod link;
mod session;
mod sql;
mod tls;
mod url;

use std::sync::Arc;

use tokio_postgres::error::SqlState;

use self::link::Link;
use self::session::PostgresSession;
pub use self::url::PostgresUrl;
use crate::backend::{Access, Backend, Session};
use crate::{Error, Result, Schema};

pub(crate) struct Postgres {
    url: Arc<PostgresUrl>,
    schema: Schema,
    /// The name of the service's schema in the database.
    namespace: String,
}

impl Postgres {
    pub(crate) fn new(url: Arc<PostgresUrl>, schema: Schema) -> Self {
        Self { url, schema, namespace: format!("sellout_{}", schema.service) }
    }

    fn format(&self, link: &Link) -> Result<usize> {
        let namespace = &self.namespace;
        let table = format!("SELECT 1 FROM pg_tables WHERE schemaname = '{namespace}' AND tablename = 'format'");
        if link.first_row(&table)?.is_empty() {
            return Ok(0);
        }
        let version = link.first_row(&format!("SELECT version FROM {namespace}.format"))?.concat();
        version.parse().map_err(|_| Error::Misconfigured(format!("{namespace}.format does not hold a version")))
    }
}

impl Backend for Postgres {
    fn connect(&self, access: Access) -> Result<Box<dyn Session>> {
        Ok(Box::new(PostgresSession::open(self.url.clone(), self.namespace.clone(), access)?))
    }

    fn check(&self) -> Result<()> {
        self.schema.scripts_after(self.format(&Link::open(&self.url)?)?).map(drop)
    }

    /// Instances that start together take turns, and all but the first find nothing to do.
    fn migrate(&self) -> Result<()> {
        let (link, namespace) = (Link::open(&self.url)?, &self.namespace);
        if self.schema.scripts_after(self.format(&link)?)?.next().is_none() {
            return Ok(());
        }
        link.first_row("BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL idle_in_transaction_session_timeout = '10s'")?;
        link.first_row(&format!("SELECT pg_advisory_xact_lock(hashtext('{namespace}'))"))?;
        let found = self.format(&link)?;
        // `IF NOT EXISTS` would need the right to create schemas even where an administrator has made this one.
        if link.first_row(&format!("SELECT 1 FROM pg_namespace WHERE nspname = '{namespace}'"))?.is_empty() {
            link.first_row(&format!("CREATE SCHEMA {namespace}"))?;
        }
        if found == 0 {
            link.first_row(&format!("CREATE TABLE {namespace}.format AS SELECT 0::bigint AS version"))?;
        }
        for script in self.schema.scripts_after(found)? {
            link.first_row(&sql::definitions(script, namespace))?;
            link.first_row(&format!("UPDATE {namespace}.format SET version = {}", self.schema.migrations.len()))?;
        }
        link.first_row("COMMIT").map(drop)
    }
}

impl From<tokio_postgres::Error> for Error {
    fn from(error: tokio_postgres::Error) -> Self {
        const CONFLICTS: [SqlState; 3] =
            [SqlState::UNIQUE_VIOLATION, SqlState::T_R_DEADLOCK_DETECTED, SqlState::T_R_SERIALIZATION_FAILURE];

        // The error itself says only "db error" or "error connecting to server".
        let Some(reported) = error.as_db_error() else {
            let cause = std::error::Error::source(&error).map_or_default(|cause| format!(": {cause}"));
            return Self::Unavailable(format!("{error}{cause}"));
        };
        let cause = reported.message().to_owned();
        match &reported.code().code()[..2] {
            _ if CONFLICTS.contains(reported.code()) => Self::Conflict(cause),
            _ if *reported.code() == SqlState::LOCK_NOT_AVAILABLE => Self::Busy(cause),
            // Bad data, a broken constraint, or a value too large. All else is the server's state, not this work's fault.
            "22" | "23" | "54" => Self::Rejected(cause),
            _ => Self::Unavailable(cause),
        }
    }
}
