use std::fs::File;
use std::io;
use std::mem::ManuallyDrop;
use std::path::PathBuf;

use parking_lot::Mutex;

/// A database's main file.
pub(super) struct DataFile {
    pub(super) path: PathBuf,
    /// Never closed: closing any descriptor of a file drops all the locks that this process has on it, SQLite's too.
    opened: Mutex<Option<ManuallyDrop<File>>>,
}

impl DataFile {
    pub(super) fn at(path: PathBuf) -> Self {
        Self { path, opened: Mutex::default() }
    }

    pub(super) fn sync(&self) -> io::Result<()> {
        match &mut *self.opened.lock() {
            Some(file) => file.sync_data(),
            none => none.insert(ManuallyDrop::new(File::options().write(true).open(&self.path)?)).sync_data(),
        }
    }
}
