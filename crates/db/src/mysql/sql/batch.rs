//! A batch of rows as a few statements, each of which goes by the primary key and fits into a packet.

use std::fmt::{self, Display, Formatter, from_fn};

use super::Literal;
use crate::backend::Change;
use crate::{Table, Value};

/// From a thousand values on, MariaDB turns a list into a subquery, which no longer locks in key order.
const ROWS_PER_LIST: usize = 500;
/// Each row goes through the statement's `CASE`, so the work grows with the square of this.
const ROWS_PER_UPDATE: usize = 64;

type Row<'a> = &'a [Value<'a>];

pub(in crate::mysql) struct Batch<'a> {
    table: &'a Table,
    name: String,
    packet_bytes: usize,
}

impl<'a> Batch<'a> {
    pub(in crate::mysql) fn new(table: &'a Table, prefix: &str, packet_bytes: usize) -> Self {
        Self { table, name: format!("{prefix}{}", table.name), packet_bytes }
    }

    pub(in crate::mysql) fn find(&self, width: usize, keys: &[Value<'_>], lock: bool) -> Vec<String> {
        let (name, columns, key) = (&self.name, quoted(self.table.columns), &self.table.key()[..width]);
        let lock = if lock { format!(" ORDER BY {} FOR UPDATE", quoted(self.table.key())) } else { String::new() };
        let statements = self.split(keys, width, ROWS_PER_LIST, &|keys| {
            format!("SELECT {columns} FROM {name} FORCE INDEX (PRIMARY) WHERE {}{lock}", is_any_of(key, keys))
        });
        statements.into_iter().map(|(sql, _)| sql).collect()
    }

    /// With the number of rows that each statement has to change.
    pub(in crate::mysql) fn change(&self, change: Change, values: &[Value<'_>]) -> Vec<(String, usize)> {
        let (name, key, columns) = (&self.name, self.table.key(), self.table.columns);
        let most = if matches!(change, Change::Update | Change::Add) { ROWS_PER_UPDATE } else { ROWS_PER_LIST };
        self.split(values, columns.len(), most, &|rows| match change {
            Change::Insert => {
                let rows =
                    joined(rows, ",", |f, row| write!(f, "({})", joined(row, ",", |f, value| Literal(value).fmt(f))));
                format!("INSERT INTO {name} ({}) VALUES {rows}", quoted(columns))
            }
            Change::Update | Change::Add => {
                let fields: Vec<_> = (key.len()..columns.len()).collect();
                let assignments = joined(&fields, ",", |f, &at| match (columns[at], value_by_key(key, rows, at)) {
                    (field, value) if change == Change::Add => write!(f, "`{field}` = `{field}` + {value}"),
                    (field, value) => write!(f, "`{field}` = {value}"),
                });
                format!("UPDATE {name} FORCE INDEX (PRIMARY) SET {assignments} WHERE {}", is_any_of(key, rows))
            }
            Change::Delete => format!("DELETE {name} FROM {name} FORCE INDEX (PRIMARY) WHERE {}", is_any_of(key, rows)),
        })
    }

    /// Writes `most` rows to a statement, or fewer where that would not fit.
    fn split(
        &self,
        values: &[Value<'_>],
        width: usize,
        most: usize,
        write: &dyn Fn(&[Row<'_>]) -> String,
    ) -> Vec<(String, usize)> {
        let mut statements = Vec::new();
        for part in values.chunks(most * width) {
            let rows: Vec<_> = part.chunks(width).collect();
            match write(&rows) {
                sql if sql.len() < self.packet_bytes || rows.len() == 1 => statements.push((sql, rows.len())),
                _ => statements.extend(self.split(part, width, rows.len() / 2, write)),
            }
        }
        statements
    }
}

fn joined<T>(items: &[T], separator: &str, write: impl Fn(&mut Formatter<'_>, &T) -> fmt::Result) -> impl Display {
    from_fn(move |f| {
        items.iter().enumerate().try_for_each(|(at, item)| {
            f.write_str(if at == 0 { "" } else { separator })?;
            write(f, item)
        })
    })
}

fn quoted(columns: &[&str]) -> impl Display {
    joined(columns, ",", |f, column| write!(f, "`{column}`"))
}

fn has_key(f: &mut Formatter<'_>, key: &[&str], row: Row<'_>) -> fmt::Result {
    let pairs: Vec<_> = key.iter().zip(row).collect();
    joined(&pairs, " AND ", |f, (column, value)| write!(f, "`{column}`={}", Literal(value))).fmt(f)
}

fn is_any_of(key: &[&str], rows: &[Row<'_>]) -> impl Display {
    from_fn(move |f| match key {
        [only] => write!(f, "`{only}` IN ({})", joined(rows, ",", |f, row| Literal(&row[0]).fmt(f))),
        _ => joined(rows, " OR ", |f, row| has_key(f, key, row)).fmt(f),
    })
}

/// Most rows of a batch get the same value, so only those that differ from the first are named.
fn value_by_key(key: &[&str], rows: &[Row<'_>], column: usize) -> impl Display {
    let usual = &rows[0][column];
    let others: Vec<_> = rows.iter().filter(|row| row[column] != *usual).collect();
    from_fn(move |f| {
        if others.is_empty() {
            return Literal(usual).fmt(f);
        }
        let cases = joined(&others, " WHEN ", |f, row| {
            has_key(f, key, row)?;
            write!(f, " THEN {}", Literal(&row[column]))
        });
        write!(f, "CASE WHEN {cases} ELSE {} END", Literal(usual))
    })
}
