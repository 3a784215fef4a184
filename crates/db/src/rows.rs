use std::collections::BTreeMap;

use crate::{Result, Row, Tx};

/// The rows of one table that a batch works on. Rules change them in memory, and `save` writes what changed.
///
/// A row that does not exist cannot be locked, so a new one is always saved with a plain insert. If another
/// transaction made it first, the primary key turns that into a conflict and the batch is decided again.
#[derive(Clone, Debug)]
pub struct Rows<R: Row>(BTreeMap<R::Key, (R, Mark)>);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Mark {
    Loaded,
    Changed,
    New,
}

impl<R: Row> Rows<R> {
    pub fn get(&self, key: &R::Key) -> Option<&R> {
        self.0.get(key).map(|(row, _)| row)
    }

    /// The row will be written, so borrow it this way only to change it.
    pub fn get_mut(&mut self, key: &R::Key) -> Option<&mut R> {
        self.0.get_mut(key).map(touch)
    }

    pub fn get_or_insert(&mut self, key: R::Key, new: impl FnOnce() -> R) -> &mut R {
        touch(self.0.entry(key).or_insert_with(|| (new(), Mark::New)))
    }

    /// Adds the row, or replaces the one with its key.
    pub fn put(&mut self, row: R) {
        let key = row.key();
        match self.get_mut(&key) {
            Some(old) => *old = row,
            None => drop(self.0.insert(key, (row, Mark::New))),
        }
    }

    /// Replaces a row that exists, whether or not it has been loaded here.
    pub fn replace_stored(&mut self, row: R) {
        self.0.insert(row.key(), (row, Mark::Changed));
    }

    /// In key order.
    pub fn iter(&self) -> impl Iterator<Item = &R> {
        self.0.values().map(|(row, _)| row)
    }

    pub fn added(&self) -> impl Iterator<Item = &R> {
        self.marked(Mark::New)
    }

    pub fn changed(&self) -> impl Iterator<Item = &R> {
        self.marked(Mark::Changed)
    }

    /// Reads those of `keys` that are not here yet, without locking them.
    pub fn find_more(&mut self, tx: &mut Tx<'_>, keys: impl IntoIterator<Item = R::Key>) -> Result<()> {
        let mut found: Self = tx.find(keys.into_iter().filter(|key| !self.0.contains_key(key)))?;
        self.0.append(&mut found.0);
        Ok(())
    }

    pub fn save(&self, tx: &mut Tx<'_>) -> Result<()> {
        tx.insert(self.added())?;
        tx.update(self.changed())
    }

    fn marked(&self, wanted: Mark) -> impl Iterator<Item = &R> {
        self.0.values().filter(move |(_, mark)| *mark == wanted).map(|(row, _)| row)
    }
}

fn touch<R>((row, mark): &mut (R, Mark)) -> &mut R {
    if *mark == Mark::Loaded {
        *mark = Mark::Changed;
    }
    row
}

impl<R: Row> Default for Rows<R> {
    fn default() -> Self {
        Self(BTreeMap::new())
    }
}

/// Collects rows as they are stored.
impl<R: Row> FromIterator<R> for Rows<R> {
    fn from_iter<I: IntoIterator<Item = R>>(stored: I) -> Self {
        Self(stored.into_iter().map(|row| (row.key(), (row, Mark::Loaded))).collect())
    }
}

impl<R: Row> IntoIterator for Rows<R> {
    type Item = R;
    type IntoIter = std::vec::IntoIter<R>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.into_values().map(|(row, _)| row).collect::<Vec<_>>().into_iter()
    }
}
