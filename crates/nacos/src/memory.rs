use std::collections::HashMap;
use std::fs::{self, DirBuilder};
use std::io::{self, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use parking_lot::Mutex;
use tempfile::NamedTempFile;

/// The last answers from Nacos, by name, in memory and in files that only their owner can read.
pub(crate) struct Memory {
    folder: PathBuf,
    texts: Mutex<HashMap<String, String>>,
}

impl Memory {
    pub(crate) fn new(folder: &Path) -> Self {
        Self { folder: folder.to_owned(), texts: Mutex::default() }
    }

    pub(crate) fn recall(&self, name: &str) -> String {
        let from_disk = || fs::read_to_string(self.folder.join(name)).unwrap_or_default();
        self.texts.lock().entry(name.to_owned()).or_insert_with(from_disk).clone()
    }

    pub(crate) fn keep(&self, name: &str, text: &str) {
        if self.recall(name) != text {
            self.texts.lock().insert(name.to_owned(), text.to_owned());
            if let Err(error) = self.write(name, text) {
                tracing::warn!(%error, folder = %self.folder.display(), "what Nacos said cannot be kept for the next start");
            }
        }
    }

    fn write(&self, name: &str, text: &str) -> io::Result<()> {
        DirBuilder::new().recursive(true).mode(0o700).create(&self.folder)?;
        let mut file = NamedTempFile::new_in(&self.folder)?;
        file.write_all(text.as_bytes())?;
        file.as_file().sync_all()?;
        Ok(file.persist(self.folder.join(name)).map(drop)?)
    }
}
