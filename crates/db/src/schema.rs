use sellout_contract::Service;

use crate::{Error, Result};

/// A service's tables, as the history of their formats.
///
/// Format N is what the first N migrations make, so a released migration never changes. Each is a list of scripts of
/// statements that end in `;`. A word after a table's definition tells the database how it is used:
///
/// - `CLUSTERED`: small rows whose key is not one `BIGINT`, which are best stored in key order;
/// - `TRANSIENT`: rows that are deleted within moments.
#[derive(Clone, Copy, Debug)]
pub struct Schema {
    pub service: Service,
    pub migrations: &'static [&'static [&'static str]],
}

impl Schema {
    /// The scripts that data of format `found` has yet to go through.
    pub(crate) fn scripts_after(&self, found: usize) -> Result<impl Iterator<Item = &'static str>> {
        let too_new = Error::TooNew { service: self.service.into(), found, known: self.migrations.len() };
        Ok(self.migrations.get(found..).ok_or(too_new)?.iter().copied().flatten().copied())
    }
}
