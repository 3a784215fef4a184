use axum::Json;
use axum::extract::State;
use sellout_contract::{Overrides, Time};
use sellout_db::{Result, Rows, Tx, row};
use sellout_runtime::web::{Body, Problem};

use super::WithOffice;

row! {
    /// There is only one, so that changes take turns.
    struct Stored in "overrides" {
        id: i64;
        settings: sellout_db::Json<Overrides>,
    }
}

pub(super) fn read(tx: &mut Tx<'_>) -> Result<Overrides> {
    Ok(tx.find([0])?.into_iter().next().map_or_default(|stored: Stored| stored.settings.0))
}

/// `None` takes the key's override away.
pub(super) async fn change(
    State(office): WithOffice,
    Body((key, value)): Body<(String, Option<String>)>,
) -> Result<Json<Overrides>, Problem> {
    let store = move |tx: &mut Tx<'_>| {
        let mut rows: Rows<Stored> = tx.lock([0])?;
        let overrides = &mut rows
            .get_or_insert(0, || Stored { id: 0, settings: sellout_db::Json(Overrides::default()) })
            .settings
            .0;
        overrides.values.remove(&key);
        overrides.values.extend(value.clone().map(|value| (key.clone(), value)));
        // By the clock, so that it also rises past what gateways remember from before a restore.
        overrides.version = Time::now().millis().max(overrides.version + 1);
        let changed = overrides.clone();
        rows.save(tx).map(|()| changed)
    };
    Ok(Json(office.chores.run(store).await?))
}
