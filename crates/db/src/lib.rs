//! Storage for Sellout's services, and the only crate that knows a SQL dialect.
//!
//! A service writes each table and each query once:
//!
//! - Rows are declared with [`row!`], and read or written a batch at a time through [`Tx`].
//! - SQL names tables in braces and parameters with `?`: `SELECT sku FROM {items} WHERE price > ?`.
//! - A [`Schema`] has three column types: `BIGINT`, `NAME` for keys of up to 255 bytes that compare byte for byte, and `TEXT`.
//! - Keywords and functions are in upper case, and names in lower case.
//!
//! The interface blocks. Each connection is used by one thread at a time, and a batch pays for a thread once.

mod backend;
mod column;
mod database;
mod error;
mod lookup;
mod mysql;
mod postgres;
mod priority;
mod row;
mod rows;
mod schema;
mod server;
mod sqlite;
mod tx;

pub use column::{Column, Json, Kind, Value};
pub use database::{Connection, Db, Location};
pub use error::{Error, Result};
pub use lookup::{Lookup, Wanted};
pub use mysql::MySqlUrl;
pub use postgres::PostgresUrl;
pub use priority::give_way;
pub use row::{Cells, Key, Record, Row, Table};
pub use rows::Rows;
pub use schema::Schema;
pub use sqlite::back_up;
pub use tx::Tx;
