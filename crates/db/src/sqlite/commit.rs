//! Commits with [`Frames`] standing between SQLite and its log. This is the project's only unsafe code.
//!
//! SQLite reaches a file through a table of functions, and the log's table is replaced for the length of one `COMMIT`.
//! Whatever is held back is written before the commit's mark, and before the log is read or synced. So nothing is
//! promised that is not on disk.

#![allow(unsafe_code, reason = "rusqlite has no interface to a connection's files")]

use std::cell::RefCell;
use std::ffi::{c_int, c_void};
use std::ptr::null_mut;

use rusqlite::Connection;
use rusqlite::ffi::{
    SQLITE_FCNTL_JOURNAL_POINTER, SQLITE_IOERR, SQLITE_OK, sqlite3_file, sqlite3_file_control, sqlite3_io_methods,
};

use super::frames::{Frames, LogFile};

/// Starts with the table that SQLite sees, so the functions in it find the rest.
#[repr(C)]
struct StandIn {
    table: sqlite3_io_methods,
    own_table: *const sqlite3_io_methods,
    log: *mut sqlite3_file,
    frames: RefCell<Frames>,
}

/// `migrate` has made sure that the file is in WAL mode.
pub(super) fn commit(connection: &Connection) -> rusqlite::Result<()> {
    let mut statement = connection.prepare_cached("COMMIT")?;
    let Some(log) = log_of(connection) else { return statement.raw_execute().map(drop) };
    // SAFETY: `log` is open, so its table is valid. Only this thread has the connection.
    let (own_table, own) = unsafe { ((*log).pMethods, *(*log).pMethods) };
    let table = sqlite3_io_methods { xWrite: Some(write), xRead: Some(read), xSync: Some(sync), ..own };
    let stand_in = StandIn { table, own_table, log, frames: RefCell::default() };
    // SAFETY: as above. `stand_in` does not move, and puts the log's own table back when it is dropped.
    unsafe { (*log).pMethods = (&raw const stand_in).cast() };
    statement.raw_execute().map(drop)
}

/// The write-ahead log, if the connection has it open.
fn log_of(connection: &Connection) -> Option<*mut sqlite3_file> {
    let mut log: *mut sqlite3_file = null_mut();
    // SAFETY: this control stores one pointer, to a file object that the connection owns.
    unsafe {
        sqlite3_file_control(
            connection.handle(),
            c"main".as_ptr(),
            SQLITE_FCNTL_JOURNAL_POINTER,
            (&raw mut log).cast(),
        );
        (!log.is_null() && !(*log).pMethods.is_null()).then_some(log)
    }
}

impl StandIn {
    /// # Safety
    ///
    /// SQLite must have passed `log` to a function of a stand-in's table, and the result must not outlive that call.
    unsafe fn of<'call>(log: *mut sqlite3_file) -> &'call Self {
        // SAFETY: the log points at the whole stand-in for as long as that lives.
        unsafe { &*(*log).pMethods.cast() }
    }

    fn own(&self) -> &sqlite3_io_methods {
        // SAFETY: a file's table is valid while the file is open.
        unsafe { &*self.own_table }
    }

    fn file(&self) -> impl LogFile {
        |at, data: &[u8]| {
            let write = self.own().xWrite.ok_or(SQLITE_IOERR)?;
            // SAFETY: the log is open, and the pointer and the length are those of one slice.
            let code = unsafe { write(self.log, data.as_ptr().cast(), data.len() as c_int, at) };
            if code == SQLITE_OK { Ok(()) } else { Err(code) }
        }
    }

    fn after_flush(&self, call: impl FnOnce(&sqlite3_io_methods) -> Option<c_int>) -> c_int {
        match self.frames.borrow_mut().flush(self.file()) {
            Ok(()) => call(self.own()).unwrap_or(SQLITE_IOERR),
            Err(code) => code,
        }
    }
}

/// Frames that are still held belong to a commit that failed. They must never be written: the lock has gone.
impl Drop for StandIn {
    fn drop(&mut self) {
        // SAFETY: the file object lives as long as its connection. Were it closed, it would have no table and get none.
        unsafe {
            if (*self.log).pMethods == &raw const self.table {
                (*self.log).pMethods = self.own_table;
            }
        }
    }
}

unsafe extern "C" fn write(log: *mut sqlite3_file, data: *const c_void, length: c_int, at: i64) -> c_int {
    // SAFETY: SQLite calls this through the stand-in's table, with `length` bytes at `data`.
    let (stand_in, data) = unsafe { (StandIn::of(log), std::slice::from_raw_parts(data.cast(), length as usize)) };
    stand_in.frames.borrow_mut().write(at, data, stand_in.file()).err().unwrap_or(SQLITE_OK)
}

unsafe extern "C" fn read(log: *mut sqlite3_file, into: *mut c_void, length: c_int, at: i64) -> c_int {
    // SAFETY: SQLite calls this through the stand-in's table, and its arguments go on unchanged.
    unsafe { StandIn::of(log).after_flush(|own| Some(own.xRead?(log, into, length, at))) }
}

unsafe extern "C" fn sync(log: *mut sqlite3_file, flags: c_int) -> c_int {
    // SAFETY: as for `read`.
    unsafe { StandIn::of(log).after_flush(|own| Some(own.xSync?(log, flags))) }
}
