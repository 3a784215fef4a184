use sellout_contract::{
    AdjustmentId, BuyerId, Cause, Entry, EntryRange, EntryState, Finding, Holder, ImportPreview, Time,
};
use sellout_db::{Result, Rows, Tx, row};

use super::{Adjustment, Book, Command, State};
use crate::stored_counts;

const MAX_FINDINGS: i64 = 1000;

row! {
    pub(super) struct Balance in "balances" {
        holder: Holder;
        amount: i64,
        supply: i64,
    }
}

row! {
    /// An [`Entry`] as it is stored.
    pub(super) struct EntryRow in "ledger" {
        serial: i64, cause: Cause, holder: Holder;
        state: EntryState,
        amount: i64,
        net: i64,
        per: i64,
        note: Option<String>,
        recorded_at: Time,
        returned_at: Option<Time>,
    }
}

row! {
    pub(super) struct AdjustmentKey in "adjustment_keys" {
        admin: BuyerId, key_hash: i64;
        fingerprint: i64,
        adjustment: AdjustmentId,
    }
}

impl From<EntryRow> for Entry {
    fn from(
        EntryRow { serial, cause, holder, state, amount, net, per, note, recorded_at, returned_at }: EntryRow,
    ) -> Self {
        Self { serial, cause, holder, state, amount, net, per, note, recorded_at, returned_at }
    }
}

/// Holders are locked before entries are read, so no other instance can be settling the same claim. For a holder
/// who has no row to lock, the primary keys decide.
pub(super) fn load(tx: &mut Tx<'_>, commands: &[&Command]) -> Result<State> {
    let (mut serials, mut keys) = (Vec::new(), Vec::new());
    for command in commands {
        match command {
            Command::Settle(claim, _) => serials.push(claim.serial),
            Command::Adjust(adjustment) => keys.extend(adjustment.keys.iter().cloned()),
            Command::Probe(_) => {}
        }
    }
    let balances = tx.lock(commands.iter().flat_map(|command| command.holders()).cloned())?;
    if !serials.is_empty() {
        // Orders mostly come once and in the order of their ids, so one look at the ledger's end spares one for each.
        let last = tx.column("SELECT serial FROM {ledger} ORDER BY serial DESC LIMIT 1", &[])?.pop();
        serials.retain(|serial| Some(*serial) <= last);
    }
    Ok(State { balances, entries: tx.find(serials)?, keys: tx.find(keys)? })
}

pub(super) fn save(tx: &mut Tx<'_>, before: &Rows<Balance>, state: &State) -> Result<()> {
    let delta = |after: &Balance| {
        let (amount, supply) = before.get(&after.holder).map_or((0, 0), |before| (before.amount, before.supply));
        Balance { holder: after.holder.clone(), amount: after.amount - amount, supply: after.supply - supply }
    };
    tx.insert(state.balances.added())?;
    tx.add(&state.balances.changed().map(delta).collect::<Vec<_>>())?;
    state.entries.save(tx)?;
    state.keys.save(tx)
}

pub(super) fn entries(tx: &mut Tx<'_>, range: EntryRange) -> Result<Vec<EntryRow>> {
    let EntryRange { cause, after, through, limit } = range;
    tx.select(
        "WHERE serial > ? AND serial <= ? AND cause = ? ORDER BY serial LIMIT ?",
        &[&after, &through, &cause, &limit],
    )
}

/// Oldest first. An index by holder would cost every order a random write, so this rare question scans instead.
pub(super) fn history(tx: &mut Tx<'_>, holder: &Holder, after: i64, limit: i64) -> Result<Vec<EntryRow>> {
    tx.select("WHERE serial > ? AND holder = ? ORDER BY serial LIMIT ?", &[&after, holder, &limit])
}

pub(super) fn preview(tx: &mut Tx<'_>, holders: Vec<Holder>, adjustment: &Adjustment) -> Result<ImportPreview> {
    let (balances, keys): (Rows<Balance>, Rows<AdjustmentKey>) =
        (tx.find(holders.clone())?, tx.find(adjustment.keys.first().cloned())?);
    let standing = |holder| balances.get(holder).map_or((0, 0), |balance| (balance.amount, balance.supply));
    let is_repeat = keys.iter().any(|key| key.fingerprint == adjustment.fingerprint);
    Ok(ImportPreview { standings: holders.iter().map(standing).collect(), is_repeat })
}

/// Reads every balance, which brings them into memory. Returns how many there are.
pub(super) fn warm(tx: &mut Tx<'_>) -> Result<i64> {
    Ok(tx.column("SELECT COUNT(amount) FROM {balances} WHERE amount >= 0", &[])?.pop().unwrap_or(0))
}

/// Finds the balances that their entries do not add up to.
pub(super) fn check<B: Book>(tx: &mut Tx<'_>) -> Result<Vec<Finding>> {
    const UNEXPLAINED: &str = "
        SELECT holder, CAST(SUM(kept) AS BIGINT), CAST(SUM(explained) AS BIGINT) FROM (
            SELECT holder, amount AS kept, 0 AS explained, supply FROM {balances}
            UNION ALL SELECT holder, 0, net, CASE WHEN cause = 'adjustment' THEN -net ELSE 0 END FROM {ledger}
        ) AS both_sides
        GROUP BY holder HAVING SUM(kept) <> SUM(explained) OR SUM(supply) <> 0 ORDER BY holder LIMIT ?";
    let finding = |subject, detail| Finding { book: B::SERVICE, subject, detail };
    let unexplained = tx.query::<(String, i64, i64)>(UNEXPLAINED, &[&MAX_FINDINGS])?.into_iter();
    let mut findings: Vec<_> = unexplained
        .map(|(holder, kept, explained)| {
            if kept == explained {
                finding(holder, "has a supply that its adjustments do not add up to".to_owned())
            } else {
                finding(holder, format!("has {kept}, but its ledger adds up to {explained}"))
            }
        })
        .collect();

    if let Some(total) = B::TOTAL {
        let counted = stored_counts(tx)?.get(total).copied().unwrap_or(0);
        let sum = tx.column::<i64>("SELECT CAST(COALESCE(SUM(net), 0) AS BIGINT) FROM {ledger}", &[])?.pop();
        if let Some(sum) = sum.filter(|sum| *sum != counted) {
            findings
                .push(finding(total.to_owned(), format!("is counted as {counted}, but the ledger adds up to {sum}")));
        }
    }
    Ok(findings)
}
