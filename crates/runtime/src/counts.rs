//! Running counts, kept in the same transaction as what they count, so that stats are exact and quick at any size.

use std::collections::BTreeMap;

use sellout_db::{Error, Result, Rows, Tx, row};

pub(crate) const STRIPES: i64 = 32;

row! {
    struct Count in "counts" {
        name: String, stripe: i64;
        amount: i64,
    }
}

pub(crate) fn save(tx: &mut Tx<'_>, stripe: i64, changes: &BTreeMap<&'static str, i64>) -> Result<()> {
    let changes =
        || changes.iter().filter(|(_, change)| **change != 0).map(|(name, change)| (name.to_string(), change));
    let mut counts: Rows<Count> = tx.lock(changes().map(|(name, _)| (name, stripe)))?;
    for (name, change) in changes() {
        let overflow = || Error::Rejected(format!("the count of {name} would overflow"));
        let count = counts.get_or_insert((name.clone(), stripe), || Count { name: name.clone(), stripe, amount: 0 });
        count.amount = count.amount.checked_add(*change).ok_or_else(overflow)?;
    }
    counts.save(tx)
}

pub fn stored_counts(tx: &mut Tx<'_>) -> Result<BTreeMap<String, i64>> {
    let sums = tx.query("SELECT name, CAST(SUM(amount) AS BIGINT) FROM {counts} GROUP BY name", &[])?;
    Ok(sums.into_iter().collect())
}
