//! Moves the write-ahead log into the database file without making buyers wait for it.
//!
//! SQLite starts the log again only when a write begins and all of it has been copied, which never happens while a
//! busy writer runs beside the copy. So a thread copies the bulk, and the writer copies the little that came since.

use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use rusqlite::Connection;

use super::file::DataFile;
use super::{LOCK_TIMEOUT, PAGE_BYTES};
use crate::{Error, Result, give_way};

/// A page that is written many times between two checkpoints is copied once, so a long log saves work.
const LOG_PAGES: i64 = (128 << 20) / PAGE_BYTES;
/// As much as the writer may be left to copy.
const TAIL_PAGES: i64 = LOG_PAGES / 256;
const MAX_PASSES: usize = 10;
/// Enough for a look-up to finish. A long reader, such as the audit, is left for the next checkpoint.
const READER_TIMEOUT: Duration = Duration::from_millis(10);

pub(super) struct Checkpointer {
    start: Option<Sender<()>>,
    finished: Receiver<()>,
    thread: Option<JoinHandle<()>>,
    copying: bool,
    /// The length of the log at which the next checkpoint starts.
    due_at: i64,
}

impl Checkpointer {
    pub(super) fn start(writer: &Connection, own: Connection, file: Arc<DataFile>) -> Result<Self> {
        writer.pragma_update(None, "wal_autocheckpoint", 0)?;
        writer.pragma_update(None, "journal_size_limit", 2 * LOG_PAGES * PAGE_BYTES)?;
        let ((start, started), (finish, finished)) = (channel(), channel());
        let copy_when_told = move || {
            give_way();
            for () in started {
                copy_the_bulk(&own, &file).unwrap_or_else(report);
                finish.send(()).ok();
            }
        };
        let thread = thread::Builder::new().name("checkpoint".to_owned()).spawn(copy_when_told);
        let thread = thread.map_err(|error| Error::Unavailable(error.to_string()))?;
        Ok(Self { start: Some(start), finished, thread: Some(thread), copying: false, due_at: LOG_PAGES })
    }

    pub(super) fn between_commits(&mut self, writer: &Connection) {
        self.advance(writer).unwrap_or_else(report);
    }

    fn advance(&mut self, writer: &Connection) -> rusqlite::Result<()> {
        if !self.copying {
            let is_due = checkpoint(writer, "NOOP")?.pages >= self.due_at;
            self.copying = is_due && self.start.as_ref().is_some_and(|start| start.send(()).is_ok());
        } else if self.finished.try_recv().is_ok() {
            self.copying = false;
            let log = checkpoint(writer, "NOOP")?;
            self.due_at = log.pages + LOG_PAGES / 4;
            if restart(writer)? {
                self.due_at = LOG_PAGES;
            }
        }
        Ok(())
    }
}

impl Drop for Checkpointer {
    fn drop(&mut self) {
        self.start = None;
        self.thread.take().map(JoinHandle::join);
    }
}

struct Log {
    blocked: bool,
    pages: i64,
    copied: i64,
}

fn checkpoint(connection: &Connection, mode: &str) -> rusqlite::Result<Log> {
    let mut statement = connection.prepare_cached(&format!("PRAGMA wal_checkpoint({mode})"))?;
    statement.query_row([], |row| Ok(Log { blocked: row.get(0)?, pages: row.get(1)?, copied: row.get(2)? }))
}

/// Each pass copies what was written during the one before.
fn copy_the_bulk(connection: &Connection, file: &DataFile) -> Result<()> {
    let mut copied = 0;
    for _ in 0..MAX_PASSES {
        let before = std::mem::replace(&mut copied, checkpoint(connection, "PASSIVE")?.copied);
        // SQLite syncs only once it has caught up, which would leave all this for the writer to wait for.
        file.sync().map_err(|error| Error::Unavailable(error.to_string()))?;
        if copied - before <= TAIL_PAGES {
            break;
        }
    }
    Ok(())
}

/// Returns whether the next write will start the log again.
fn restart(writer: &Connection) -> rusqlite::Result<bool> {
    writer.busy_timeout(READER_TIMEOUT)?;
    let log = checkpoint(writer, "RESTART");
    writer.busy_timeout(LOCK_TIMEOUT)?;
    Ok(!log?.blocked)
}

/// The log keeps what could not be copied.
fn report(error: impl std::fmt::Display) {
    tracing::warn!(%error, "a checkpoint failed");
}
