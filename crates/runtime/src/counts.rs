//! Running counts, kept in the same transaction as what they count, so that stats are exact and quick at any size.

use std::collections::{BTreeMap, BTreeSet};

use sellout_db::{Result, Row, Rows, Tx, row};

const STRIPES: i64 = 32;

row! {
    struct Count in "counts" {
        name: String, stripe: i64;
        amount: i64,
    }
}

/// One writer's share of the counts.
pub(crate) struct Stripe {
    number: i64,
    /// The counts that are known to have a row, and so need no look-up.
    stored: BTreeSet<String>,
}

impl Stripe {
    pub(crate) fn random() -> Self {
        Self { number: fastrand::i64(0..STRIPES), stored: BTreeSet::new() }
    }

    pub(crate) fn add(&mut self, tx: &mut Tx<'_>, changes: &BTreeMap<&'static str, i64>) -> Result<()> {
        let row = |(name, &amount): (&&str, &i64)| Count { name: name.to_string(), stripe: self.number, amount };
        let changes: Vec<_> = changes.iter().map(row).filter(|change| change.amount != 0).collect();
        let unknown = changes.iter().filter(|change| !self.stored.contains(&change.name));
        let found: Rows<Count> = tx.find(unknown.map(Count::key))?;
        self.stored.extend(found.into_iter().map(|count| count.name));

        let (known, new): (Vec<_>, Vec<_>) = changes.iter().partition(|change| self.stored.contains(&change.name));
        tx.add(known)?;
        tx.insert(new)
    }

    /// After a failure, the database may be one that lacks them.
    pub(crate) fn forget_rows(&mut self) {
        self.stored.clear();
    }
}

pub fn stored_counts(tx: &mut Tx<'_>) -> Result<BTreeMap<String, i64>> {
    let sums = tx.query("SELECT name, CAST(SUM(amount) AS BIGINT) FROM {counts} GROUP BY name", &[])?;
    Ok(sums.into_iter().collect())
}
