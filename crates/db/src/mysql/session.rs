//! A transaction in few round trips: its start and all writes wait, and travel with the next read or the commit.

use std::sync::Arc;
use std::time::Duration;

use mysql_async::prelude::Queryable;
use mysql_async::{Conn, Row};

use super::link::{Link, is_off};
use super::{MySqlUrl, sql};
use crate::backend::{Access, Change, RowTaker, Session};
use crate::server::{ANSWER_WITHIN, EVENTUALLY, takes_no_writes};
use crate::{Cells, Error, Kind, Lookup, Result, Table, Value};

/// An instance that freezes while it holds locks is cut off before the others give up waiting for them.
const BEGIN_WRITE: [&str; 2] = ["SET wait_timeout = 4", "START TRANSACTION"];
const BEGIN_READ: [&str; 2] = ["SET wait_timeout = 30", "START TRANSACTION READ ONLY"];
const IDLE: &str = "SET wait_timeout = DEFAULT";
/// A host that has stepped down would go on answering reads from the past, and writes from a privileged user.
const IS_READ_ONLY: &str = "SELECT @@global.read_only";

pub(super) struct MySqlSession {
    url: Arc<MySqlUrl>,
    prefix: String,
    access: Access,
    link: Link,
    has_begun: bool,
    has_seen_rows: bool,
    /// Whether its commit is sure to sync the server's log. An update may change nothing.
    has_inserted: bool,
    waiting: Vec<(String, Answer)>,
}

/// What a statement has to bring.
#[derive(Clone, Copy)]
enum Answer {
    Anything,
    /// Any rows, which go to the caller with this number.
    Rows(usize),
    Changed(&'static str, usize),
    Off,
}

impl MySqlSession {
    pub(super) fn open(url: Arc<MySqlUrl>, prefix: String, access: Access) -> Result<Self> {
        let link = Link::open(&url, access)?;
        Ok(Self {
            url,
            prefix,
            access,
            link,
            has_begun: false,
            has_seen_rows: false,
            has_inserted: false,
            waiting: Vec::new(),
        })
    }

    /// Sends all that waits, in as few packets as the server allows.
    fn send(&mut self, within: Duration) -> Result<Vec<(usize, Row)>> {
        let (statements, mut rows) = (std::mem::take(&mut self.waiting), Vec::new());
        let mut rest = &statements[..];
        while !rest.is_empty() {
            let mut bytes = 0;
            let fitting = rest.iter().take_while(|(sql, _)| {
                bytes += sql.len() + 1;
                bytes <= self.link.server.packet_bytes
            });
            let script;
            (script, rest) = rest.split_at(fitting.count());
            if script.is_empty() {
                return Err(Error::Rejected(format!("a row of {bytes} bytes is larger than max_allowed_packet")));
            }
            let is_first = !std::mem::replace(&mut self.has_begun, true);
            let mut outcome =
                self.link.driver.run(within, async { Ok(run(&mut self.link.connection, script).await) })?;
            // The server may have hung up while this link was idle, and nothing has been done yet that could be lost.
            if is_first && matches!(outcome, Err(Error::Unavailable(_))) {
                self.link = Link::open(&self.url, self.access)?;
                outcome = self.link.driver.run(within, run(&mut self.link.connection, script));
            }
            rows.append(&mut outcome?);
        }
        self.has_seen_rows |= !rows.is_empty();
        Ok(rows)
    }

    /// What was read may be another instance's order, whose commit a crash could still undo. Syncing any later write
    /// syncs that too. Scans give out no receipts.
    fn sync_of_what_was_seen(&self) -> Option<String> {
        let is_unsure = self.link.server.shows_unsynced_commits && self.has_seen_rows && !self.has_inserted;
        (is_unsure && self.access != Access::Scan)
            .then(|| format!("UPDATE {}format SET syncs = syncs + 1", self.prefix))
    }

    fn end(&mut self, how: &str, afterwards: Option<String>) -> Result<()> {
        let statements = [how, IDLE].map(str::to_owned).into_iter().chain(afterwards);
        self.waiting = statements.map(|sql| (sql, Answer::Anything)).collect();
        self.send(ANSWER_WITHIN).map(drop)
    }
}

/// The server stops at the first statement that fails. Every answer is read, which keeps the connection usable.
async fn run(connection: &mut Conn, script: &[(String, Answer)]) -> Result<Vec<(usize, Row)>> {
    let sql = script.iter().map(|(sql, _)| sql.as_str()).collect::<Vec<_>>().join(";");
    let (mut results, mut rows, mut failure) = (connection.query_iter(sql).await?, Vec::new(), None);
    for (_, answer) in script {
        let changed = results.affected_rows() as usize;
        while let Some(row) = results.next().await.map_err(|error| failure.take().unwrap_or(error.into()))? {
            match answer {
                Answer::Off if !row.get(0).is_some_and(|setting: String| is_off(&setting)) => {
                    failure = Some(takes_no_writes());
                }
                Answer::Rows(number) => rows.push((*number, row)),
                _ => {}
            }
        }
        if let Answer::Changed(table, wanted) = *answer
            && changed != wanted
        {
            failure.get_or_insert_with(|| Error::row_gone(table));
        }
    }
    failure.map_or(Ok(rows), Err)
}

impl Session for MySqlSession {
    fn begin(&mut self) -> Result<()> {
        if self.url.hosts.has_moved_from(self.link.host) {
            self.link = Link::open(&self.url, self.access)?;
        }
        let begin = if self.access == Access::Write { BEGIN_WRITE } else { BEGIN_READ };
        (self.has_begun, self.has_seen_rows, self.has_inserted) = (false, false, false);
        self.waiting = begin.map(|sql| (sql.to_owned(), Answer::Anything)).into();
        self.waiting.push((IS_READ_ONLY.to_owned(), Answer::Off));
        Ok(())
    }

    /// `COMMIT` goes only after every write has been answered, because one that found no row is no error to the server.
    fn commit(&mut self) -> Result<()> {
        self.send(ANSWER_WITHIN)?;
        self.end("COMMIT", self.sync_of_what_was_seen()).map_err(|error| self.access.commit_failure(error))
    }

    fn rollback(&mut self) -> Result<()> {
        self.end("ROLLBACK", None)
    }

    fn query(&mut self, sql: &str, params: &[Value<'_>], each: &mut RowTaker<'_>) -> Result<()> {
        let within = if self.access == Access::Scan { EVENTUALLY } else { ANSWER_WITHIN };
        self.waiting.push((sql::statement(sql, &self.prefix, params), Answer::Rows(0)));
        self.send(within)?.iter().try_for_each(|(_, row)| each(row))
    }

    fn execute(&mut self, sql: &str, params: &[Value<'_>]) -> Result<()> {
        self.waiting.push((sql::statement(sql, &self.prefix, params), Answer::Anything));
        Ok(())
    }

    fn find(&mut self, lookups: &mut [Lookup<'_>]) -> Result<()> {
        for (number, Lookup { table, keys, width, locks, .. }) in lookups.iter().enumerate() {
            let queries =
                sql::Batch::new(table, &self.prefix, self.link.server.packet_bytes).find(*width, keys, *locks);
            self.waiting.extend(queries.into_iter().map(|sql| (sql, Answer::Rows(number))));
        }
        self.send(ANSWER_WITHIN)?.iter().try_for_each(|(number, row)| (lookups[*number].each)(row))
    }

    fn change(&mut self, table: &Table, change: Change, rows: &[Value<'_>]) -> Result<()> {
        self.has_inserted |= change == Change::Insert;
        let statements = sql::Batch::new(table, &self.prefix, self.link.server.packet_bytes).change(change, rows);
        self.waiting.extend(statements.into_iter().map(|(sql, rows)| (sql, Answer::Changed(table.name, rows))));
        Ok(())
    }
}

/// In the text protocol, every value comes as bytes.
impl Cells for Row {
    fn get(&self, index: usize) -> Result<Value<'_>> {
        let Some(mysql_async::Value::Bytes(bytes)) = self.as_ref(index) else { return Ok(Value::Null(Kind::Text)) };
        let text = Value::Text(str::from_utf8(bytes).map_err(|error| Error::Rejected(error.to_string()))?.into());
        if self.columns_ref()[index].column_type().is_numeric_type() { text.parse().map(Value::Int) } else { Ok(text) }
    }
}
