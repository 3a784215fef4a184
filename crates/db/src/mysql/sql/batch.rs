//! A batch of rows as a few statements, each of which goes by the primary key and fits into a packet.

use std::fmt::{self, Display, Formatter, from_fn};

use super::Literal;
use crate::backend::Change;
use crate::{Table, Value};

/// From a thousand values on, MariaDB turns a list into a subquery, which no longer locks in key order. A key has up to three.
const ROWS_PER_LIST: usize = 300;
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
        let differs = |row: Row<'_>| row[key.len()..] != values[key.len()..columns.len()];
        let has_cases = matches!(change, Change::Update | Change::Add) && values.chunks(columns.len()).any(differs);
        let most = if has_cases { ROWS_PER_UPDATE } else { ROWS_PER_LIST };
        self.split(values, columns.len(), most, &|rows| match change {
            Change::Insert => {
                // Reading the statement is much of the server's work, and most optional columns start out empty.
                let has_value = |&at: &usize| rows.iter().any(|row| !matches!(row[at], Value::Null(_)));
                let given: Vec<_> = (0..columns.len()).filter(has_value).collect();
                format!("INSERT INTO {name} {} VALUES {}", names(columns, &given), tuples(rows, &given))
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

fn names(columns: &[&str], wanted: &[usize]) -> String {
    format!("({})", joined(wanted, ",", |f, &at| write!(f, "`{}`", columns[at])))
}

fn tuples(rows: &[Row<'_>], wanted: &[usize]) -> impl Display {
    joined(rows, ",", move |f, row| write!(f, "({})", joined(wanted, ",", |f, &at| Literal(&row[at]).fmt(f))))
}

/// A list of plain values is planned twice as fast as one of tuples, so what all keys share is named once.
fn is_any_of(key: &[&str], rows: &[Row<'_>]) -> String {
    let (shared, differing): (Vec<_>, Vec<_>) =
        (0..key.len()).partition(|&at| rows.iter().all(|row| row[at] == rows[0][at]));
    let equal = shared.iter().map(|&at| format!("`{}`={}", key[at], Literal(&rows[0][at])));
    let list = (!differing.is_empty()).then(|| format!("{} IN ({})", names(key, &differing), tuples(rows, &differing)));
    equal.chain(list).collect::<Vec<_>>().join(" AND ")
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
