//! An admin's changes to a ledger, which apply all together or not at all.

use std::collections::BTreeMap;

use sellout_contract::limits::MAX_AMOUNT;
use sellout_contract::{
    AdjustmentId, BuyerId, Cause, Code, EntryState, Holder, IdempotencyKey, ImportMeaning, LedgerImport, Refusal,
};

use super::store::AdjustmentKey;
use super::{Adjusted, Book, Claim, Posting, State};
use crate::Batch;
use crate::web::Idempotent;

pub struct Adjustment {
    admin: BuyerId,
    /// Whose they are, and their hashes. The first makes it a repeat if it is stored already, and all are stored.
    pub(super) keys: Vec<(BuyerId, i64)>,
    pub(super) fingerprint: i64,
    pub(super) changes: BTreeMap<Holder, i128>,
    /// The amounts are what each supply is to be, and not what to add.
    sets_supply: bool,
}

impl Adjustment {
    pub fn new(admin: BuyerId, key: &IdempotencyKey, rows: impl IntoIterator<Item = (Holder, i64)>) -> Self {
        let mut rows: Vec<_> = rows.into_iter().collect();
        rows.sort_unstable();
        let fingerprint =
            rows.iter().fold(key.fingerprint(), |sum, (holder, by)| sum.text(holder.as_str()).number(*by));
        let mut changes = BTreeMap::new();
        rows.into_iter().for_each(|(holder, by)| *changes.entry(holder).or_default() += i128::from(by));
        Self {
            keys: vec![(admin.clone(), key.hash())],
            admin,
            fingerprint: fingerprint.finish(),
            changes,
            sets_supply: false,
        }
    }

    /// A file's key is its rows, and belongs to no admin.
    pub(super) fn imported(LedgerImport { admin, mut rows, meaning }: LedgerImport) -> Result<Self, Refusal> {
        rows.retain(|(_, amount)| *amount != 0 || matches!(meaning, ImportMeaning::Supply));
        let plain = Self::new(admin, &"file".parse()?, rows);
        let ImportMeaning::Credit { again } = meaning else {
            return Ok(Self { keys: Vec::new(), sets_supply: true, ..plain });
        };
        let again = again.map(|key| format!("again {key}").parse::<IdempotencyKey>()).transpose()?;
        let by_rows = ("(files)".parse().expect("it is a valid name"), plain.fingerprint);
        Ok(Self {
            keys: again.map(|key| (plain.admin.clone(), key.hash())).into_iter().chain([by_rows]).collect(),
            ..plain
        })
    }
}

impl State {
    pub(super) fn adjust<B: Book>(
        &mut self,
        asked: &Adjustment,
        batch: &mut Batch<'_>,
    ) -> Result<Idempotent<Adjusted>, Refusal> {
        let Adjustment { admin, keys, fingerprint, changes, sets_supply } = asked;
        let answer = |id, replayed| Idempotent { value: Adjusted { id, holders: changes.len() }, replayed };
        match keys.first().and_then(|key| self.keys.get(key)) {
            Some(used) if used.fingerprint == *fingerprint => return Ok(answer(used.adjustment, true)),
            Some(_) => return Err(IdempotencyKey::reused()),
            None => {}
        }
        let already =
            |holder| self.balances.get(holder).filter(|_| *sets_supply).map_or(0, |balance| i128::from(balance.supply));
        let changes = changes
            .iter()
            .map(|(holder, amount)| (holder, amount - already(holder)))
            .filter(|(_, by)| *by != 0 || !sets_supply);
        let postings = changes.map(|(holder, by)| self.checked::<B>(holder, by)).collect::<Result<_, _>>()?;

        let id: AdjustmentId = batch.serials.next(batch.now);
        let claim = Claim {
            cause: Cause::Adjustment,
            serial: id.serial(),
            postings,
            undone: false,
            per: 1,
            note: Some(admin.to_string()),
        };
        self.record::<B>(&claim, EntryState::Taken, batch);
        for Posting { holder, amount, .. } in &claim.postings {
            self.balances.get_mut(holder).into_iter().for_each(|balance| balance.supply += amount);
        }
        for (admin, key_hash) in keys.iter().cloned() {
            self.keys.put(AdjustmentKey { admin, key_hash, fingerprint: *fingerprint, adjustment: id });
        }
        Ok(answer(id, false))
    }

    fn checked<B: Book>(&self, holder: &Holder, by: i128) -> Result<Posting, Refusal> {
        let balance = self.balance(holder);
        let after = i128::from(balance) + by;
        if after < 0 {
            return Err(B::shortfall(holder, balance));
        }
        if by > 0 && after > MAX_AMOUNT.into() {
            return Err(Code::Invalid.because(format!("{holder:?} would have more than {MAX_AMOUNT}")));
        }
        Ok(Posting { holder: holder.clone(), amount: by as i64, keep: 0 })
    }
}
