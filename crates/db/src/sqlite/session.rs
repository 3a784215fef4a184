//! A batch is one prepared statement, run once per row: with no network between, nothing is quicker.

use rusqlite::types::{Assign, ValueRef};
use rusqlite::{Connection, Statement, ToSql};

use super::checkpoint::Checkpointer;
use super::commit::commit;
use super::with_table_names;
use crate::backend::{Access, Change, RowTaker, Session};
use crate::{Cells, Error, Kind, Lookup, Result, Table, Value};

pub(super) struct SqliteSession {
    pub(super) checkpointer: Option<Checkpointer>,
    pub(super) connection: Connection,
    pub(super) access: Access,
}

impl SqliteSession {
    fn run(&self, sql: &str) -> rusqlite::Result<()> {
        self.connection.prepare_cached(sql)?.raw_execute().map(drop)
    }
}

impl Session for SqliteSession {
    fn begin(&mut self) -> Result<()> {
        Ok(self.run(match self.access {
            Access::Read | Access::Scan => "BEGIN",
            Access::Write => "BEGIN IMMEDIATE",
        })?)
    }

    fn commit(&mut self) -> Result<()> {
        // A sync that fails may still have reached the disk, and the commit would then be found after a restart.
        commit(&self.connection).map_err(|error| self.access.commit_failure(error.into()))
    }

    fn rollback(&mut self) -> Result<()> {
        Ok(self.run("ROLLBACK")?)
    }

    fn query(&mut self, sql: &str, params: &[Value<'_>], each: &mut RowTaker<'_>) -> Result<()> {
        read(&mut *self.connection.prepare_cached(&with_table_names(sql))?, params, each)
    }

    fn execute(&mut self, sql: &str, params: &[Value<'_>]) -> Result<()> {
        self.query(sql, params, &mut |_| Ok(()))
    }

    /// A write transaction already holds the whole file, so there is no row to lock.
    fn find(&mut self, lookups: &mut [Lookup<'_>]) -> Result<()> {
        lookups.iter_mut().try_for_each(|Lookup { table, keys, width, each, .. }| {
            let sql = format!("{} WHERE {}", table.select(), equal(&table.key()[..*width]));
            let mut statement = self.connection.prepare_cached(&with_table_names(&sql))?;
            keys.chunks(*width).try_for_each(|key| read(&mut statement, key, each))
        })
    }

    fn change(&mut self, table: &Table, change: Change, rows: &[Value<'_>]) -> Result<()> {
        let mut statement = self.connection.prepare_cached(&change_sql(table, change))?;
        rows.chunks(table.columns.len()).try_for_each(|row| {
            bind(&mut statement, row)?;
            if statement.raw_execute()? == 1 { Ok(()) } else { Err(Error::row_gone(table.name)) }
        })
    }

    fn tidy(&mut self) {
        if let Some(checkpointer) = &mut self.checkpointer {
            checkpointer.between_commits(&self.connection);
        }
    }
}

/// `OR FAIL` spares SQLite a journal for each statement. Any failure rolls the whole transaction back anyway.
fn change_sql(table: &Table, change: Change) -> String {
    let Table { name, columns, key_len } = table;
    let update = |assign: fn(&str, usize) -> String| {
        let fields: Vec<_> = table.fields().iter().zip(key_len + 1..).map(|(field, at)| assign(field, at)).collect();
        format!("UPDATE OR FAIL {name} SET {} WHERE {}", fields.join(", "), equal(table.key()))
    };
    match change {
        Change::Insert => {
            format!("INSERT OR FAIL INTO {name} ({}) VALUES (?{})", columns.join(", "), ", ?".repeat(columns.len() - 1))
        }
        Change::Update => update(|field, at| format!("{field} = ?{at}")),
        Change::Add => update(|field, at| format!("{field} = {field} + ?{at}")),
        Change::Delete => format!("DELETE FROM {name} WHERE {}", equal(table.key())),
    }
}

fn equal(key: &[&str]) -> String {
    key.iter().zip(1..).map(|(column, at)| format!("{column} = ?{at}")).collect::<Vec<_>>().join(" AND ")
}

fn bind(statement: &mut Statement<'_>, values: &[Value<'_>]) -> rusqlite::Result<()> {
    values.iter().zip(1usize..).try_for_each(|(value, at)| statement.raw_bind_parameter(at, value))
}

fn read(statement: &mut Statement<'_>, params: &[Value<'_>], each: &mut RowTaker<'_>) -> Result<()> {
    bind(statement, params)?;
    let mut rows = statement.raw_query();
    while let Some(row) = rows.next()? {
        each(row)?;
    }
    Ok(())
}

impl ToSql for Value<'_> {
    fn to_sql(&self, parameter: Assign<'_>) -> rusqlite::Result<()> {
        match self {
            Self::Null(_) => parameter.assign_null(),
            Self::Int(number) => parameter.assign_int(*number),
            Self::Text(text) => parameter.assign_transient_text(&**text),
        }
    }
}

impl Cells for rusqlite::Row<'_> {
    fn get(&self, index: usize) -> Result<Value<'_>> {
        Ok(match self.get_ref(index)? {
            ValueRef::Null => Value::Null(Kind::Text),
            ValueRef::Integer(number) => Value::Int(number),
            other => Value::Text(other.as_str().map_err(|error| Error::Rejected(error.to_string()))?.into()),
        })
    }
}
