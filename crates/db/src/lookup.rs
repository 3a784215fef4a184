use crate::backend::RowTaker;
use crate::tx::decode;
use crate::{Cells, Key, Row, Rows, Table, Value};

/// The rows of one table that [`Tx::find_together`](crate::Tx::find_together) is to read.
pub struct Wanted<R, K> {
    keys: Vec<K>,
    found: Vec<R>,
}

/// A [`Wanted`] of any table.
pub struct Lookup<'a> {
    pub(crate) table: Table,
    /// Sorted, with `width` columns each.
    pub(crate) keys: Vec<Value<'a>>,
    pub(crate) width: usize,
    pub(crate) locks: bool,
    pub(crate) each: Box<RowTaker<'a>>,
}

impl<R: Row, K: Key> Wanted<R, K> {
    /// The rows whose primary keys are, or start with, one of `keys`.
    pub fn new(keys: impl IntoIterator<Item = K>) -> Self {
        let mut keys: Vec<K> = keys.into_iter().collect();
        keys.sort_unstable();
        keys.dedup();
        Self { keys, found: Vec::new() }
    }

    pub fn lookup(&mut self) -> Lookup<'_> {
        let mut keys = Vec::with_capacity(self.keys.len() * K::LEN);
        self.keys.iter().for_each(|key| key.write(&mut keys));
        let each = Box::new(|cells: &dyn Cells| decode(cells).map(|row| self.found.push(row)));
        Lookup { table: R::TABLE, keys, width: K::LEN, locks: false, each }
    }

    pub fn found(self) -> Rows<R> {
        self.found.into_iter().collect()
    }
}
