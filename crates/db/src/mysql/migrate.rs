//! Migrations that resume. A definition cannot be rolled back here, so each statement is recorded as it is done.

use mysql_async::prelude::{FromRow, Queryable};

use super::{Link, MySql, sql};
use crate::server::EVENTUALLY;
use crate::{Error, Result};

const NO_SUCH_TABLE: u16 = 1146;
/// The table, column or index is there already, or is gone already.
const ALREADY_DONE: [u16; 5] = [1050, 1051, 1060, 1061, 1091];

/// The format that is complete, and how many statements of the next are done.
type Progress = (usize, usize);

impl MySql {
    /// Refuses data on which a newer version has begun a migration.
    pub(super) fn progress(&self, link: &mut Link) -> Result<Progress> {
        let sql = format!("SELECT version, steps FROM {}format", self.prefix);
        let (version, steps) = link.first_row(&sql, &[NO_SUCH_TABLE])?.unwrap_or_default();
        self.schema.scripts_after(version + usize::from(steps > 0)).map(|_| (version, steps))
    }

    /// Instances that start together take turns, and all but the first find nothing to do.
    pub(super) fn finish_migrations(&self, link: &mut Link) -> Result<()> {
        let prefix = &self.prefix;
        if self.progress(link)?.0 == self.schema.migrations.len() {
            return Ok(());
        }
        // The lock lasts as long as the connection, which the server closes if this process freezes.
        link.execute("SET wait_timeout = 10", &[])?;
        let lock = format!("SELECT GET_LOCK(CONCAT('{prefix}', CRC32(DATABASE())), {})", EVENTUALLY.as_secs());
        if link.first_row(&lock, &[])? != Some(Some(1_u8)) {
            return Err(Error::Unavailable("another instance is still migrating".to_owned()));
        }
        let columns = "id BIGINT PRIMARY KEY, version BIGINT NOT NULL, steps BIGINT NOT NULL, syncs BIGINT NOT NULL";
        link.execute(&format!("CREATE TABLE IF NOT EXISTS {prefix}format ({columns}) ENGINE = InnoDB"), &[])?;
        link.execute(&format!("INSERT IGNORE INTO {prefix}format VALUES (1, 0, 0, 0)"), &[])?;

        let (found, mut done) = self.progress(link)?;
        // Only the first statement can have been run without being recorded.
        let mut excused = &ALREADY_DONE[..];
        for (version, scripts) in self.schema.migrations.iter().enumerate().skip(found) {
            let statements = scripts.iter().flat_map(|script| sql::definitions(script, prefix));
            for (statement, step) in statements.zip(1..).skip(std::mem::take(&mut done)) {
                // A statement that changes rows commits together with its record.
                link.execute("START TRANSACTION", &[])?;
                link.execute(&statement, std::mem::take(&mut excused))?;
                link.execute(&format!("UPDATE {prefix}format SET steps = {step}"), &[])?;
                link.execute("COMMIT", &[])?;
            }
            link.execute(&format!("UPDATE {prefix}format SET version = {}, steps = 0", version + 1), &[])?;
        }
        link.execute("DO RELEASE_ALL_LOCKS()", &[])
    }
}

impl Link {
    /// An error whose code is `excused` counts as no row.
    fn first_row<T: FromRow + Send + 'static>(&mut self, sql: &str, excused: &[u16]) -> Result<Option<T>> {
        self.driver.run(EVENTUALLY, async {
            match self.connection.query_first(sql).await {
                Err(mysql_async::Error::Server(error)) if excused.contains(&error.code) => Ok(None),
                outcome => Ok(outcome?),
            }
        })
    }

    fn execute(&mut self, sql: &str, excused: &[u16]) -> Result<()> {
        self.first_row::<mysql_async::Row>(sql, excused).map(drop)
    }
}
