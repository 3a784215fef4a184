//! Copies several databases as they all stood at one instant, while another process goes on writing to them.

use std::fs::File;
use std::path::Path;
use std::time::Duration;

use rusqlite::backup::{Backup, StepResult};
use rusqlite::{Connection, OpenFlags};

use super::Sqlite;
use crate::{Error, Result, Schema};

/// A busy writer lets go only between two batches, and SQLite's own wait would sleep through those moments.
const TRY_LOCK_EVERY: Duration = Duration::from_micros(50);
const TRIES: i32 = 100_000;

/// Writers wait only while the snapshots are opened, and not for the copy.
pub fn back_up(from: &Path, to: &Path, schemas: &[Schema]) -> Result<()> {
    let open = |schema: &Schema| Sqlite::new(from, *schema).open(OpenFlags::SQLITE_OPEN_READ_WRITE);
    let [locks, snapshots] = [(); 2].map(|()| schemas.iter().map(open).collect::<Result<Vec<_>>>());
    let (mut locks, snapshots) = (locks?, snapshots?);
    for lock in &mut locks {
        lock.busy_handler(Some(try_again))?;
        lock.execute_batch("BEGIN IMMEDIATE")?;
    }
    for snapshot in &snapshots {
        snapshot.execute_batch("BEGIN")?;
        snapshot.query_row("SELECT COUNT(*) FROM sqlite_schema", [], |_| Ok(()))?;
    }
    drop(locks);
    schemas
        .iter()
        .zip(snapshots)
        .try_for_each(|(schema, snapshot)| copy(&snapshot, &Sqlite::new(to, *schema).file.path))
}

fn try_again(tries: i32) -> bool {
    std::thread::sleep(TRY_LOCK_EVERY);
    tries < TRIES
}

fn copy(snapshot: &Connection, to: &Path) -> Result<()> {
    let mut copy = Connection::open(to)?;
    // A copy that is cut short is thrown away whole, so it needs no journal.
    copy.pragma_update(None, "journal_mode", "OFF")?;
    if Backup::new(snapshot, &mut copy)?.step(-1)? != StepResult::Done {
        return Err(Error::Unavailable(format!("{} could not be finished", to.display())));
    }
    // Or a nightly job would replace the last good backups with copies of the damage.
    let verdict = copy
        .pragma_query_value(None, "quick_check", |row| row.get::<_, String>(0))
        .unwrap_or_else(|error| error.to_string());
    if verdict != "ok" {
        return Err(Error::Rejected(format!("{} is damaged: {verdict}", snapshot.path().unwrap_or_default())));
    }
    copy.close().map_err(|(_, error)| error)?;
    File::open(to).and_then(|file| file.sync_all()).map_err(|error| Error::Unavailable(error.to_string()))
}
