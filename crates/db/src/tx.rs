use crate::backend::{Change, Session};
use crate::{Cells, Column, Error, Key, Record, Result, Row, Rows, Table, Value};

/// An open transaction. Each method takes a whole batch, and costs nothing for an empty one.
///
/// A write may be sent along with whatever comes next, so its error can surface later, at the commit at the latest.
pub struct Tx<'a>(pub(crate) &'a mut (dyn Session + 'static));

impl Tx<'_> {
    /// Reads the rows whose primary keys are, or start with, one of `keys`.
    pub fn find<R: Row, K: Key>(&mut self, keys: impl IntoIterator<Item = K>) -> Result<Rows<R>> {
        self.read(keys, false)
    }

    /// Like `find`, and keeps other writers from those rows until the transaction ends. Locks are taken in key order.
    pub fn lock<R: Row, K: Key>(&mut self, keys: impl IntoIterator<Item = K>) -> Result<Rows<R>> {
        self.read(keys, true)
    }

    /// Reads the rows that `clauses` pick, such as `WHERE price > ? ORDER BY sku`.
    pub fn select<R: Row>(&mut self, clauses: &str, params: &[&dyn Column]) -> Result<Vec<R>> {
        self.query(&format!("{} {clauses}", R::TABLE.select()), params)
    }

    pub fn query<R: Record>(&mut self, sql: &str, params: &[&dyn Column]) -> Result<Vec<R>> {
        let params: Vec<_> = params.iter().map(|param| param.to_value()).collect();
        let mut records = Vec::new();
        self.0.query(sql, &params, &mut |cells| decode(cells).map(|record| records.push(record)))?;
        Ok(records)
    }

    pub fn execute(&mut self, sql: &str, params: &[&dyn Column]) -> Result<()> {
        self.query::<(i64,)>(sql, params).map(drop)
    }

    /// A key that exists is a conflict.
    pub fn insert<'r, R: Row + 'r>(&mut self, rows: impl IntoIterator<Item = &'r R>) -> Result<()> {
        self.change(Change::Insert, rows)
    }

    /// Sets the columns that `R` declares. A row that has gone is a conflict.
    pub fn update<'r, R: Row + 'r>(&mut self, rows: impl IntoIterator<Item = &'r R>) -> Result<()> {
        self.change(Change::Update, rows)
    }

    /// Adds each row's fields to the stored ones, so that the table's checks see the true result even if the row
    /// was read without a lock.
    pub fn add<'r, R: Row + 'r>(&mut self, deltas: impl IntoIterator<Item = &'r R>) -> Result<()> {
        self.change(Change::Add, deltas)
    }

    /// A row that has gone is a conflict.
    pub fn delete<R: Row>(&mut self, keys: &[R::Key]) -> Result<()> {
        let (table, mut values) = (Table { columns: R::TABLE.key(), ..R::TABLE }, Vec::new());
        keys.iter().for_each(|key| key.write(&mut values));
        if values.is_empty() { Ok(()) } else { self.0.change(&table, Change::Delete, &values) }
    }

    /// Runs `work` and undoes it, which leaves its statements prepared and its pages in memory.
    pub fn rehearse<T>(&mut self, work: impl FnOnce(Tx<'_>) -> Result<T>) -> Result<T> {
        self.execute("SAVEPOINT rehearsal", &[])?;
        let outcome = work(Tx(&mut *self.0))?;
        self.execute("ROLLBACK TO SAVEPOINT rehearsal", &[]).map(|()| outcome)
    }

    fn read<R: Row, K: Key>(&mut self, keys: impl IntoIterator<Item = K>, lock: bool) -> Result<Rows<R>> {
        let mut keys: Vec<K> = keys.into_iter().collect();
        keys.sort_unstable();
        keys.dedup();
        let mut values = Vec::with_capacity(keys.len() * K::LEN);
        keys.iter().for_each(|key| key.write(&mut values));
        let mut rows = Vec::new();
        if !keys.is_empty() {
            self.0.find(&R::TABLE, K::LEN, &values, lock, &mut |cells| decode::<R>(cells).map(|row| rows.push(row)))?;
        }
        Ok(rows.into_iter().collect())
    }

    fn change<'r, R: Row + 'r>(&mut self, change: Change, rows: impl IntoIterator<Item = &'r R>) -> Result<()> {
        let mut values = Vec::new();
        rows.into_iter().for_each(|row| row.write(&mut values));
        if values.is_empty() { Ok(()) } else { self.0.change(&R::TABLE, change, &values) }
    }
}

/// Names the row in an error, by its first column.
fn decode<R: Record>(cells: &dyn Cells) -> Result<R> {
    R::read(cells).map_err(|error| match cells.get(0) {
        Ok(Value::Int(key)) => Error::Rejected(format!("in the row {key}, {error}")),
        Ok(Value::Text(key)) => Error::Rejected(format!("in the row {key:?}, {error}")),
        _ => error,
    })
}
