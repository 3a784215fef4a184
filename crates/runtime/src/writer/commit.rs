//! The thread behind a [`Writer`]: begin, load, decide, write, commit, and only then answer and publish.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::Instant;

use sellout_contract::{Serials, Service};
use sellout_db::{Connection, Db, Error, Result};

use super::{Job, Outcomes, Writer};
use crate::counts::Stripe;
use crate::observe::CommitMeter;
use crate::outbox::Outbox;
use crate::{Batch, Machine};

/// Bounds how long one batch can keep the next waiting.
const BATCH_WEIGHT: usize = 2048;
const MAX_CONFLICTS: usize = 8;

pub(crate) struct Committer<M: Machine> {
    service: Service,
    machine: Arc<M>,
    db: Db,
    connection: Option<Connection>,
    outbox: Outbox,
    serials: Serials,
    stripe: Stripe,
    meter: CommitMeter,
    failing: bool,
}

impl<M: Machine> Committer<M> {
    pub(crate) fn new(service: Service, machine: Arc<M>, db: Db, outbox: Outbox, meter: CommitMeter) -> Self {
        let (serials, stripe) = (Serials::default(), Stripe::random());
        Self { service, machine, db, connection: None, outbox, serials, stripe, meter, failing: false }
    }

    /// Returns when the writer is closed and all its work is done.
    pub(crate) fn run(mut self, writer: &Writer<M>) {
        while let Some(jobs) = writer.queue.take(BATCH_WEIGHT) {
            self.settle(jobs);
            self.connection.iter_mut().for_each(Connection::tidy);
        }
    }

    /// Answers every job. A batch that is rejected is halved until the job at fault stands alone.
    fn settle(&mut self, mut jobs: Vec<Job<M>>) {
        match self.commit_despite_conflicts(&jobs) {
            Ok(outcomes) => {
                let mut outcomes = outcomes.into_iter();
                for job in jobs {
                    job.reply.send(Ok(outcomes.by_ref().take(job.commands.len()).collect())).ok();
                }
            }
            Err(Error::Rejected(_) | Error::Conflict(_)) if jobs.len() > 1 => {
                let later = jobs.split_off(jobs.len() / 2);
                self.settle(jobs);
                self.settle(later);
            }
            Err(error) => {
                if !std::mem::replace(&mut self.failing, true) {
                    tracing::error!(role = %self.service, %error, "a write failed");
                }
                jobs.into_iter().for_each(|job| drop(job.reply.send(Err(error.clone()))));
            }
        }
    }

    fn commit_despite_conflicts(&mut self, jobs: &[Job<M>]) -> Result<Outcomes<M>> {
        let mut conflicts = 0;
        loop {
            let outcome = catch_unwind(AssertUnwindSafe(|| self.commit(jobs)))
                .unwrap_or_else(|_| Err(Error::Rejected("the rules panicked".to_owned())));
            self.connection.take_if(|connection| !connection.is_sound());
            match outcome {
                Err(Error::Conflict(_)) if conflicts < MAX_CONFLICTS => conflicts += 1,
                Err(Error::Busy(_)) if conflicts == 0 => conflicts += 1,
                // A race with another instance can break a check before it breaks a key, so nothing is blamed at first try.
                Err(Error::Rejected(_)) if jobs.len() == 1 && conflicts == 0 => conflicts += 1,
                outcome => return outcome,
            }
        }
    }

    fn commit(&mut self, jobs: &[Job<M>]) -> Result<Outcomes<M>> {
        let connection = match &mut self.connection {
            Some(connection) => connection,
            none => none.insert(self.db.writer()?),
        };
        let (commands, causes): (Vec<_>, Vec<_>) =
            jobs.iter().flat_map(|job| &job.commands).map(|(command, cause)| (command, *cause)).unzip();
        let (began, mut batch) = (Instant::now(), Batch::live(&mut self.serials, &causes));
        let saved = connection.transaction(|tx| {
            let outcomes = self.machine.apply(tx, &commands, &mut batch)?;
            assert_eq!(outcomes.len(), commands.len(), "a machine answers every command");
            jobs.iter().filter_map(|job| job.chore.as_ref()).try_for_each(|chore| chore(tx))?;
            self.stripe.add(tx, &batch.counts)?;
            Ok((outcomes, self.outbox.append(tx, batch.events(), batch.now)?))
        });
        if let Err(Error::CommitUnknown(_)) = saved {
            self.outbox.leave_stream();
        }
        let (outcomes, appended) = saved.inspect_err(|_| self.stripe.forget_rows())?;

        self.meter.note(&batch, commands.len(), began.elapsed());
        self.outbox.publish(appended);
        self.machine.committed(batch.events());
        // A batch that only read proves nothing about a full disk.
        let has_written = !batch.events().is_empty() || jobs.iter().any(|job| job.chore.is_some());
        if has_written && std::mem::take(&mut self.failing) {
            tracing::info!(role = %self.service, "writes work again");
        }
        Ok(outcomes)
    }
}
