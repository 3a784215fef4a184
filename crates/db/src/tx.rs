use crate::backend::{Change, Session};
use crate::{Cells, Column, Error, Key, Lookup, Record, Result, Row, Rows, Table, Value, Wanted};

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

    /// Several finds, in one round trip to a server.
    pub fn find_together<'l>(&mut self, lookups: impl IntoIterator<Item = Lookup<'l>>) -> Result<()> {
        let mut lookups: Vec<_> = lookups.into_iter().filter(|lookup| !lookup.keys.is_empty()).collect();
        if lookups.is_empty() { Ok(()) } else { self.0.find(&mut lookups) }
    }

    /// Reads the rows that `clauses` pick, such as `WHERE price > ? ORDER BY sku`.
    pub fn select<R: Row>(&mut self, clauses: &str, params: &[&dyn Column]) -> Result<Vec<R>> {
        self.query(&format!("{} {clauses}", R::TABLE.select()), params)
    }

    pub fn query<R: Record>(&mut self, sql: &str, params: &[&dyn Column]) -> Result<Vec<R>> {
        let mut records = Vec::new();
        self.0.query(sql, &values_of(params), &mut |cells| decode(cells).map(|record| records.push(record)))?;
        Ok(records)
    }

    /// For a query of one column.
    pub fn column<T: Column>(&mut self, sql: &str, params: &[&dyn Column]) -> Result<Vec<T>> {
        Ok(self.query(sql, params)?.into_iter().map(|(value,)| value).collect())
    }

    pub fn execute(&mut self, sql: &str, params: &[&dyn Column]) -> Result<()> {
        self.0.execute(sql, &values_of(params))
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

    fn read<R: Row, K: Key>(&mut self, keys: impl IntoIterator<Item = K>, locks: bool) -> Result<Rows<R>> {
        let mut wanted = Wanted::new(keys);
        self.find_together([Lookup { locks, ..wanted.lookup() }])?;
        Ok(wanted.found())
    }

    fn change<'r, R: Row + 'r>(&mut self, change: Change, rows: impl IntoIterator<Item = &'r R>) -> Result<()> {
        let mut values = Vec::new();
        rows.into_iter().for_each(|row| row.write(&mut values));
        if values.is_empty() { Ok(()) } else { self.0.change(&R::TABLE, change, &values) }
    }
}

fn values_of<'a>(params: &[&'a dyn Column]) -> Vec<Value<'a>> {
    params.iter().map(|param| param.to_value()).collect()
}

/// Names the row in an error, by its first column.
pub(crate) fn decode<R: Record>(cells: &dyn Cells) -> Result<R> {
    R::read(cells).map_err(|error| match cells.get(0) {
        Ok(Value::Int(key)) => Error::Rejected(format!("in the row {key}, {error}")),
        Ok(Value::Text(key)) => Error::Rejected(format!("in the row {key:?}, {error}")),
        _ => error,
    })
}
