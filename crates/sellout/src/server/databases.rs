use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use sellout_contract::Service;
use sellout_db::{Db, Error, Location, Schema};

/// A database server that is started along with Sellout gets this long to come up.
const WAIT_FOR_SERVER: Duration = Duration::from_secs(10);

pub(crate) fn schema_of(service: Service) -> Schema {
    match service {
        Service::Order => sellout_order::SCHEMA,
        Service::Stock => sellout_stock::SCHEMA,
        Service::Account => sellout_account::SCHEMA,
        Service::Points => sellout_points::SCHEMA,
        Service::Notify => sellout_notify::SCHEMA,
    }
}

/// All are checked before any is changed, so that data from a newer version is left as it was.
pub(super) async fn open(locations: &[(Service, Location)]) -> Result<Vec<(Service, Db)>> {
    let databases: Vec<_> =
        locations.iter().map(|(service, at)| (*service, Db::new(at, schema_of(*service)))).collect();
    let prepare = move || {
        for step in [check_once_up, Db::migrate] {
            for (service, db) in &databases {
                step(db).with_context(|| format!("the {service} database cannot be opened"))?;
            }
        }
        Ok(databases)
    };
    tokio::task::spawn_blocking(prepare).await?
}

fn check_once_up(db: &Db) -> sellout_db::Result<()> {
    let (deadline, mut has_told) = (Instant::now() + WAIT_FOR_SERVER, false);
    loop {
        match db.check() {
            Err(Error::Unavailable(cause)) if db.is_shared() && Instant::now() < deadline => {
                if !std::mem::replace(&mut has_told, true) {
                    tracing::warn!(cause, "waiting up to {WAIT_FOR_SERVER:?} for the database");
                }
                std::thread::sleep(Duration::from_millis(250));
            }
            outcome => return outcome,
        }
    }
}
