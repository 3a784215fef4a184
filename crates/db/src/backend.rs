//! What a database has to provide.

use crate::{Cells, Error, Lookup, Result, Table, Value};

pub(crate) type RowTaker<'a> = dyn FnMut(&dyn Cells) -> Result<()> + 'a;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Access {
    /// Sees one snapshot.
    Read,
    /// Like `Read`, and may take as long as it needs.
    Scan,
    /// Sees what others have committed, and is on disk when its commit returns.
    Write,
}

impl Access {
    /// Only a write can have been saved unheard.
    pub(crate) fn commit_failure(self, error: Error) -> Error {
        if self == Self::Write { Error::CommitUnknown(error.to_string()) } else { error }
    }
}

/// What to do with each row of a batch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Change {
    Insert,
    Update,
    /// Adds to the stored values.
    Add,
    /// The rows are keys only.
    Delete,
}

pub(crate) trait Backend: Send + Sync {
    fn connect(&self, access: Access) -> Result<Box<dyn Session>>;

    /// Refuses data that is newer than the schema, without changing it.
    fn check(&self) -> Result<()>;

    fn migrate(&self) -> Result<()>;
}

/// One connection. Batches come as one flat list of values, row after row.
pub(crate) trait Session: Send {
    fn begin(&mut self) -> Result<()>;
    fn commit(&mut self) -> Result<()>;
    fn rollback(&mut self) -> Result<()>;

    fn query(&mut self, sql: &str, params: &[Value<'_>], each: &mut RowTaker<'_>) -> Result<()>;

    /// Its failure may be kept for a later call, as that of a change may.
    fn execute(&mut self, sql: &str, params: &[Value<'_>]) -> Result<()>;

    fn find(&mut self, lookups: &mut [Lookup<'_>]) -> Result<()>;

    /// Fails unless every row is changed. The failure may be kept for a later call, the commit at the latest.
    fn change(&mut self, table: &Table, change: Change, rows: &[Value<'_>]) -> Result<()>;

    /// Housekeeping between transactions, once their callers have been answered.
    fn tidy(&mut self) {}
}
