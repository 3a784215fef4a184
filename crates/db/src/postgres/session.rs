//! A transaction in few round trips: `BEGIN` and all writes wait, and travel with the next read or the commit.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::try_join_all;
use tokio::time::timeout;
use tokio_postgres::types::{FromSql, ToSql, Type};
use tokio_postgres::{Client, Row, Statement};

use super::link::{Link, first_row};
use super::{PostgresUrl, sql};
use crate::backend::{Access, Change, RowTaker, Session};
use crate::server::{ANSWER_WITHIN, EVENTUALLY, takes_no_writes};
use crate::{Cells, Error, Kind, Lookup, Result, Table, Value};

/// READ COMMITTED, because a row has to be seen as it stands once its lock is granted.
///
/// An instance that freezes while it holds locks is cut off before the others give up waiting for them. Writers go
/// by key only, and a plan that was cached while a table was empty must not scan it once it is large.
const BEGIN_WRITE: &str = "BEGIN ISOLATION LEVEL READ COMMITTED; \
    SET LOCAL idle_in_transaction_session_timeout = '4s'; SET LOCAL lock_timeout = '8s'; SET LOCAL jit = off; \
    SET LOCAL plan_cache_mode = force_generic_plan; SET LOCAL enable_seqscan = off; SET LOCAL enable_bitmapscan = off; \
    SET LOCAL enable_hashjoin = off; SET LOCAL enable_mergejoin = off";
/// A host that has stopped taking writes would go on answering reads, from the past. So each asks whether it has.
const BEGIN_READ: &str = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; \
    SET LOCAL idle_in_transaction_session_timeout = '30s'; SET LOCAL lock_timeout = '8s'; SET LOCAL jit = off; \
    SELECT pg_is_in_recovery() OR current_setting('default_transaction_read_only')::boolean";

pub(super) struct PostgresSession {
    url: Arc<PostgresUrl>,
    namespace: String,
    access: Access,
    link: Link,
    prepared: HashMap<String, Statement>,
    has_begun: bool,
    writes: Vec<Write>,
}

type Parameter = (Box<dyn ToSql + Send + Sync>, Type);

/// With the table and the number of rows that it has to change, if that is known.
type Write = (Request, Option<(&'static str, u64)>);

struct Request {
    sql: String,
    prepared: Option<Statement>,
    params: Vec<Parameter>,
}

impl PostgresSession {
    pub(super) fn open(url: Arc<PostgresUrl>, namespace: String, access: Access) -> Result<Self> {
        let link = Link::open(&url)?;
        Ok(Self { url, namespace, access, link, prepared: HashMap::new(), has_begun: false, writes: Vec::new() })
    }

    /// Readers plan each query for its values, which lets them use partial indexes.
    fn request(&mut self, sql: &str, params: Vec<Parameter>) -> Result<Request> {
        let mut prepared = self.prepared.get(sql).cloned();
        let translated = if prepared.is_none() { sql::statement(sql, &self.namespace) } else { String::new() };
        if prepared.is_none() && self.access == Access::Write && !self.url.is_pooled {
            let types: Vec<_> = params.iter().map(|(_, kind)| kind.clone()).collect();
            // Preparing waits for the table's lock, and only the transaction has a timeout for that.
            self.send(&[], ANSWER_WITHIN)?;
            let statement = self
                .link
                .run(ANSWER_WITHIN, async { Ok(self.link.client.prepare_typed(&translated, &types).await?) })?;
            self.prepared.insert(sql.to_owned(), prepared.insert(statement).clone());
        }
        Ok(Request { sql: translated, prepared, params })
    }

    /// Sends all that waits, then `queries`, without waiting in between. The first failure is the one that is reported.
    fn send(&mut self, queries: &[Request], within: Duration) -> Result<Vec<Vec<Row>>> {
        let (client, writes) = (&self.link.client, std::mem::take(&mut self.writes));
        let script = if self.access == Access::Write { BEGIN_WRITE } else { BEGIN_READ };
        let must_begin = !std::mem::replace(&mut self.has_begun, true);
        let begin = async {
            if must_begin {
                let begun = timeout(ANSWER_WITHIN, first_row(client, script)).await;
                if begun.map_err(|_| Error::Unavailable("the server does not answer".to_owned()))?? == ["t"] {
                    return Err(takes_no_writes());
                }
            }
            Ok::<_, Error>(())
        };
        let write = async |(request, expected): &Write| match (request.execute(client).await?, expected) {
            (changed, Some((table, rows))) if changed != *rows => Err(Error::row_gone(table)),
            _ => Ok(()),
        };
        let read = try_join_all(queries.iter().map(|query| query.rows(client)));
        self.link.run(within, async {
            // Futures are sent in the order in which they are first polled, and answered in that order.
            let (_, _, rows) = tokio::try_join!(biased; begin, try_join_all(writes.iter().map(write)), read)?;
            Ok(rows)
        })
    }

    fn end(&mut self, how: &str) -> Result<()> {
        self.has_begun = false;
        self.link.run(ANSWER_WITHIN, async { Ok(self.link.client.batch_execute(how).await?) })
    }
}

impl Session for PostgresSession {
    fn begin(&mut self) -> Result<()> {
        if self.link.is_stale(&self.url) {
            *self = Self::open(self.url.clone(), self.namespace.clone(), self.access)?;
        }
        Ok(())
    }

    /// `COMMIT` goes only after every write has been answered: after a failed one it would roll back, and say so quietly.
    fn commit(&mut self) -> Result<()> {
        self.send(&[], ANSWER_WITHIN)?;
        self.end("COMMIT").map_err(|error| self.access.commit_failure(error))
    }

    fn rollback(&mut self) -> Result<()> {
        self.writes.clear();
        self.end("ROLLBACK")
    }

    fn query(&mut self, sql: &str, params: &[Value<'_>], each: &mut RowTaker<'_>) -> Result<()> {
        let within = if self.access == Access::Scan { EVENTUALLY } else { ANSWER_WITHIN };
        let request = self.request(sql, params.iter().map(scalar).collect())?;
        self.send(&[request], within)?.iter().flatten().try_for_each(|row| each(row))
    }

    fn execute(&mut self, sql: &str, params: &[Value<'_>]) -> Result<()> {
        let request = self.request(sql, params.iter().map(scalar).collect())?;
        self.writes.push((request, None));
        Ok(())
    }

    fn find(&mut self, lookups: &mut [Lookup<'_>]) -> Result<()> {
        let request = |Lookup { table, keys, width, locks, .. }: &Lookup<'_>| {
            self.request(&sql::find(table, *width, *locks), arrays(keys, *width))
        };
        let requests = lookups.iter().map(request).collect::<Result<Vec<_>>>()?;
        let mut found = lookups.iter_mut().zip(self.send(&requests, ANSWER_WITHIN)?);
        found.try_for_each(|(lookup, rows)| rows.iter().try_for_each(|row| (lookup.each)(row)))
    }

    fn change(&mut self, table: &Table, change: Change, rows: &[Value<'_>]) -> Result<()> {
        let width = table.columns.len();
        let request = self.request(&sql::change(table, change), arrays(rows, width))?;
        self.writes.push((request, Some((table.name, (rows.len() / width) as u64))));
        Ok(())
    }
}

impl Request {
    async fn rows(&self, client: &Client) -> Result<Vec<Row>> {
        Ok(match &self.prepared {
            Some(statement) => client.query(statement, &self.values()).await?,
            None => client.query_typed(&self.sql, &self.typed_values()).await?,
        })
    }

    async fn execute(&self, client: &Client) -> Result<u64> {
        Ok(match &self.prepared {
            Some(statement) => client.execute(statement, &self.values()).await?,
            None => client.execute_typed(&self.sql, &self.typed_values()).await?,
        })
    }

    fn values(&self) -> Vec<&(dyn ToSql + Sync)> {
        self.params.iter().map(|(value, _)| &**value as _).collect()
    }

    fn typed_values(&self) -> Vec<(&(dyn ToSql + Sync), Type)> {
        self.params.iter().map(|(value, kind)| (&**value as _, kind.clone())).collect()
    }
}

fn scalar(value: &Value<'_>) -> Parameter {
    match value.kind() {
        Kind::Int => (Box::new(int(value)), Type::INT8),
        Kind::Text => (Box::new(text(value)), Type::TEXT),
    }
}

/// Turns rows of `width` values into one array for each column.
fn arrays(rows: &[Value<'_>], width: usize) -> Vec<Parameter> {
    let array = |column: usize| -> Parameter {
        let values = rows[column..].iter().step_by(width);
        match rows[column].kind() {
            Kind::Int => (Box::new(values.map(int).collect::<Vec<_>>()), Type::INT8_ARRAY),
            Kind::Text => (Box::new(values.map(text).collect::<Vec<_>>()), Type::TEXT_ARRAY),
        }
    };
    (0..width).map(array).collect()
}

fn int(value: &Value<'_>) -> Option<i64> {
    if let Value::Int(number) = value { Some(*number) } else { None }
}

fn text(value: &Value<'_>) -> Option<String> {
    if let Value::Text(text) = value { Some(text.to_string()) } else { None }
}

impl Cells for Row {
    fn get(&self, index: usize) -> Result<Value<'_>> {
        self.try_get(index).map_err(|error| Error::Rejected(Error::from(error).to_string()))
    }
}

impl<'a> FromSql<'a> for Value<'a> {
    fn from_sql(kind: &Type, raw: &'a [u8]) -> Result<Self, Box<dyn std::error::Error + Sync + Send>> {
        Ok(if *kind == Type::INT8 {
            Self::Int(i64::from_sql(kind, raw)?)
        } else {
            Self::Text(<&str>::from_sql(kind, raw)?.into())
        })
    }

    fn from_sql_null(kind: &Type) -> Result<Self, Box<dyn std::error::Error + Sync + Send>> {
        Ok(Self::Null(if *kind == Type::INT8 { Kind::Int } else { Kind::Text }))
    }

    fn accepts(kind: &Type) -> bool {
        [Type::INT8, Type::TEXT].contains(kind)
    }
}
