//! A ledger's rules. They are pure: rows and a command in, changed rows and events out.

use std::sync::Arc;

use sellout_contract::limits::MAX_AMOUNT;
use sellout_contract::{Cause, Data, EntryState, Event, EventType, Holder, Order, OrderId, Probe, Refusal};
use sellout_db::Rows;

use super::store::{AdjustmentKey, Balance, EntryRow};
use super::{Adjusted, Adjustment, Book};
use crate::Batch;
use crate::web::Idempotent;

pub enum Command {
    Settle(Claim, Event),
    Adjust(Adjustment),
    Probe(Arc<Probe>),
}

/// How an order or a sale should stand in a book.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Claim {
    pub cause: Cause,
    pub serial: i64,
    pub postings: Vec<Posting>,
    /// Give back what was taken, down to each posting's `keep`. Otherwise take.
    pub undone: bool,
    pub per: i64,
    pub note: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Posting {
    pub holder: Holder,
    /// The change to the holder's balance: negative for units and charges, positive for points.
    pub amount: i64,
    /// The part of `amount` that stands after a give-back. Only a sale keeps any.
    pub keep: i64,
}

/// The rows that a batch of commands needs.
#[derive(Default)]
pub struct State {
    pub(super) balances: Rows<Balance>,
    pub(super) entries: Rows<EntryRow>,
    pub(super) keys: Rows<AdjustmentKey>,
}

impl Command {
    pub fn heard(book: &impl Book, event: &Event) -> Option<Self> {
        match &event.data {
            Data::Probe(probe) if event.kind == EventType::ProbeSent => Some(Self::Probe(probe.clone())),
            _ => Some(Self::Settle(book.claim(event)?, event.clone())),
        }
    }

    /// A claim and its give-back, which between them use every statement that orders do.
    pub(super) fn rehearsal(order: OrderId) -> [Self; 2] {
        let holder: Holder = order.to_string().parse().expect("an id is a valid name");
        [false, true].map(|undone| {
            let postings = vec![Posting { holder: holder.clone(), amount: 1, keep: 0 }];
            let claim = Claim { cause: Cause::Order, serial: order.serial(), postings, undone, per: 1, note: None };
            Self::Settle(claim, Event::receipt(EventType::ProbeSent, order))
        })
    }

    pub(super) fn holders(&self) -> impl Iterator<Item = &Holder> {
        let (postings, changes) = match self {
            Self::Settle(claim, _) => (&claim.postings[..], None),
            Self::Adjust(adjustment) => (&[][..], Some(adjustment.changes.keys())),
            Self::Probe(_) => (&[][..], None),
        };
        postings.iter().map(|posting| &posting.holder).chain(changes.into_iter().flatten())
    }
}

impl Claim {
    /// Takes `amounts` while the order stands, and gives them back once it is cancelled or refunded.
    pub fn for_order(order: &Order, amounts: impl IntoIterator<Item = (Holder, i64)>) -> Self {
        let mut postings: Vec<Posting> = Vec::with_capacity(order.lines.len());
        for (holder, amount) in amounts {
            match postings.iter_mut().find(|posting| posting.holder == holder) {
                Some(posting) => posting.amount = posting.amount.saturating_add(amount),
                None => postings.push(Posting { holder, amount, keep: 0 }),
            }
        }
        let (serial, undone) = (order.id.serial(), order.status.is_undone());
        Self { cause: Cause::Order, serial, postings, undone, per: 1, note: None }
    }
}

impl State {
    pub fn balance(&self, holder: &Holder) -> i64 {
        self.balances.get(holder).map_or(0, |balance| balance.amount)
    }

    pub fn decide<B: Book>(
        &mut self,
        command: &Command,
        batch: &mut Batch<'_>,
    ) -> Result<Option<Idempotent<Adjusted>>, Refusal> {
        match command {
            Command::Adjust(adjustment) => self.adjust::<B>(adjustment, batch).map(Some),
            Command::Probe(probe) => {
                let answer = Probe { from: B::SERVICE, ..Probe::clone(probe) };
                batch.publish(Event::new(EventType::ProbeAnswered, Data::Probe(answer.into())));
                Ok(None)
            }
            Command::Settle(claim, event) => {
                self.settle::<B>(claim, event, batch);
                Ok(None)
            }
        }
    }

    /// Answers `event`, if anyone could still be waiting to hear.
    fn settle<B: Book>(&mut self, claim: &Claim, event: &Event, batch: &mut Batch<'_>) {
        let recorded = claim.postings.iter().find_map(|posting| self.entries.get(&claim.key(posting)));
        match (recorded.map(|entry| entry.state), claim.undone) {
            (None, false) => {
                let fits = |posting: &Posting| {
                    (0..=MAX_AMOUNT.max(self.balance(&posting.holder)))
                        .contains(&self.balance(&posting.holder).saturating_add(posting.amount))
                };
                let taken = claim.postings.iter().all(fits);
                self.record::<B>(claim, if taken { EntryState::Taken } else { EntryState::Refused }, batch);
                B::receipt(event, taken).into_iter().for_each(|receipt| batch.publish(receipt));
            }
            // The give-back has overtaken its take. This entry makes sure that the take, when it comes, takes nothing.
            (None, true) => self.record::<B>(claim, EntryState::Voided, batch),
            // The first answer may be what got lost, so it is given again.
            (Some(state), false) => {
                batch.note_duplicate(claim.cause.id(claim.serial));
                if matches!(state, EntryState::Taken | EntryState::Refused) {
                    B::receipt(event, state == EntryState::Taken)
                        .into_iter()
                        .for_each(|receipt| batch.republish(receipt));
                }
            }
            (Some(_), true) => claim.postings.iter().for_each(|posting| self.give_back::<B>(claim, posting, batch)),
        }
    }

    pub(super) fn record<B: Book>(&mut self, claim: &Claim, state: EntryState, batch: &mut Batch<'_>) {
        let Claim { serial, cause, per, .. } = *claim;
        for Posting { holder, amount, .. } in claim.postings.iter().cloned() {
            let net = if state == EntryState::Taken { amount } else { 0 };
            self.change::<B>(&holder, net, batch);
            let (note, recorded_at, returned_at) = (claim.note.clone(), batch.now, None);
            self.entries.put(EntryRow {
                serial,
                cause,
                holder,
                state,
                amount,
                net,
                per,
                note,
                recorded_at,
                returned_at,
            });
        }
    }

    /// Goes by the entry and not by the claim's amount, which a changed setting could have altered since.
    fn give_back<B: Book>(&mut self, claim: &Claim, posting: &Posting, batch: &mut Batch<'_>) {
        let key = claim.key(posting);
        let owes = |entry: &EntryRow| {
            entry.state == EntryState::Taken && (posting.keep == 0 || posting.keep.abs() < entry.net.abs())
        };
        if self.entries.get(&key).is_some_and(owes)
            && let Some(entry) = self.entries.get_mut(&key)
        {
            let back = posting.keep - std::mem::replace(&mut entry.net, posting.keep);
            if posting.keep == 0 {
                (entry.state, entry.returned_at) = (EntryState::Returned, Some(batch.now));
            }
            self.change::<B>(&posting.holder, back, batch);
        }
    }

    fn change<B: Book>(&mut self, holder: &Holder, by: i64, batch: &mut Batch<'_>) {
        if by != 0 {
            self.balances
                .get_or_insert(holder.clone(), || Balance { holder: holder.clone(), amount: 0, supply: 0 })
                .amount += by;
            B::TOTAL.inspect(|total| batch.count(total, by));
        }
    }
}

impl Claim {
    fn key(&self, posting: &Posting) -> (i64, Cause, Holder) {
        (self.serial, self.cause, posting.holder.clone())
    }
}

#[cfg(test)]
mod tests;
