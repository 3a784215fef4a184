//! MySQL and MariaDB: InnoDB tables whose names start with their service's.

mod link;
mod migrate;
mod session;
mod sql;
mod url;

use std::sync::Arc;

use self::link::Link;
use self::session::MySqlSession;
pub use self::url::MySqlUrl;
use crate::backend::{Access, Backend, Session};
use crate::{Error, Result, Schema};

pub(crate) struct MySql {
    url: Arc<MySqlUrl>,
    schema: Schema,
    prefix: String,
}

impl MySql {
    pub(crate) fn new(url: Arc<MySqlUrl>, schema: Schema) -> Self {
        Self { url, schema, prefix: format!("sellout_{}_", schema.service) }
    }
}

impl Backend for MySql {
    fn connect(&self, access: Access) -> Result<Box<dyn Session>> {
        Ok(Box::new(MySqlSession::open(self.url.clone(), self.prefix.clone(), access)?))
    }

    fn check(&self) -> Result<()> {
        self.progress(&mut Link::open(&self.url, Access::Scan)?).map(drop)
    }

    fn migrate(&self) -> Result<()> {
        self.finish_migrations(&mut Link::open(&self.url, Access::Scan)?)
    }
}

impl From<mysql_async::Error> for Error {
    fn from(error: mysql_async::Error) -> Self {
        const DUPLICATE_KEY: u16 = 1062;
        const LOCK_TIMEOUT: u16 = 1205;
        const DEADLOCK: u16 = 1213;
        const CHECK_BROKEN: u16 = 3819;

        let mysql_async::Error::Server(reported) = error else {
            // Each layer repeats the one below it.
            let causes = std::iter::successors(Some(&error as &dyn std::error::Error), |error| error.source());
            return Self::Unavailable(causes.last().map_or_default(ToString::to_string));
        };
        match (reported.code, reported.state.get(..2)) {
            (DUPLICATE_KEY | DEADLOCK, _) => Self::Conflict(reported.message),
            (LOCK_TIMEOUT, _) => Self::Busy(reported.message),
            // Bad data or a broken constraint. All else is the server's state, not this work's fault.
            (CHECK_BROKEN, _) | (_, Some("22" | "23")) => Self::Rejected(reported.message),
            _ => Self::Unavailable(reported.message),
        }
    }
}
