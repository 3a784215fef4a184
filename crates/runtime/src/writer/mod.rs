//! A service's one write path. Callers queue work here, and one thread commits all that waits as a batch.

mod commit;
mod queue;

use std::sync::Arc;

use parking_lot::Mutex;
use prometheus_client::metrics::gauge::Gauge;
use sellout_contract::{Code, Refusal, TraceParent};
use sellout_db::{Error, Tx};
use tokio::sync::oneshot;

pub(crate) use self::commit::Committer;
use self::queue::Queue;
use crate::Machine;
use crate::observe::{SpanKind, Tracer};
use crate::web::Problem;

pub(crate) type Outcomes<M> = Vec<Result<<M as Machine>::Answer, Refusal>>;
type Chore = Box<dyn Fn(&mut Tx<'_>) -> sellout_db::Result<()> + Send>;

/// Work that is saved whole or not at all.
struct Job<M: Machine> {
    /// Each with the span that asks for it.
    commands: Vec<(M::Command, TraceParent)>,
    chore: Option<Chore>,
    reply: oneshot::Sender<sellout_db::Result<Outcomes<M>>>,
}

pub struct Writer<M: Machine> {
    queue: Arc<Queue<Job<M>>>,
    pub(crate) tracer: Tracer,
}

impl<M: Machine> Writer<M> {
    /// `capacity` is the weight of the commands that may wait.
    pub(crate) fn new(capacity: usize, waiting: Gauge, tracer: Tracer) -> Self {
        Self { queue: Arc::new(Queue::new(capacity, waiting)), tracer }
    }

    /// Answers once the command's effects are on disk, or at once if too many are waiting.
    pub async fn submit(&self, command: M::Command) -> Result<M::Answer, Problem> {
        if self.queue.is_full() {
            return Err(Code::Overloaded.because("too many requests are waiting; nothing was stored").into());
        }
        let write = async |span| self.enqueue(vec![(command, span)], None).await;
        let outcome = self.tracer.child("write", SpanKind::Internal, write).await?.pop();
        Ok(outcome.expect("a machine answers every command")?)
    }

    /// For callers that wait for one delivery before they make the next, and so need no limit.
    pub async fn deliver(&self, commands: Vec<M::Command>) -> sellout_db::Result<Outcomes<M>> {
        self.deliver_traced(commands.into_iter().map(|command| (command, TraceParent::root())).collect()).await
    }

    pub(crate) async fn deliver_traced(
        &self,
        commands: Vec<(M::Command, TraceParent)>,
    ) -> sellout_db::Result<Outcomes<M>> {
        self.enqueue(commands, None).await
    }

    pub fn chores(&self) -> Chores {
        Chores(Arc::new(self.clone()))
    }

    /// Refuses new work. What is waiting is still committed.
    pub(crate) fn close(&self) {
        self.queue.close();
    }

    async fn enqueue(
        &self,
        commands: Vec<(M::Command, TraceParent)>,
        chore: Option<Chore>,
    ) -> sellout_db::Result<Outcomes<M>> {
        let weight = commands.iter().map(|(command, _)| M::weight(command)).sum::<usize>().max(1);
        let (reply, outcome) = oneshot::channel();
        self.queue.push(Job { commands, chore, reply }, weight);
        outcome.await.unwrap_or_else(|_| Err(Error::Unavailable("the service is stopping".to_owned())))
    }
}

impl<M: Machine> Clone for Writer<M> {
    fn clone(&self) -> Self {
        Self { queue: self.queue.clone(), tracer: self.tracer.clone() }
    }
}

/// Lets writes that need no rules, such as trimming the outbox, share the next batch's commit.
#[derive(Clone)]
pub struct Chores(Arc<dyn RunChore>);

impl Chores {
    /// `chore` may run more than once. Its last run is the one that is saved, and gives the value.
    pub async fn run<T: Send + 'static>(
        &self,
        chore: impl Fn(&mut Tx<'_>) -> sellout_db::Result<T> + Send + 'static,
    ) -> sellout_db::Result<T> {
        let value = Arc::new(Mutex::new(None));
        let slot = value.clone();
        self.0.run(Box::new(move |tx| chore(tx).map(|done| *slot.lock() = Some(done)))).await?;
        Ok(value.lock().take().expect("a chore that is saved has run"))
    }
}

#[async_trait::async_trait]
trait RunChore: Send + Sync {
    async fn run(&self, chore: Chore) -> sellout_db::Result<()>;
}

#[async_trait::async_trait]
impl<M: Machine> RunChore for Writer<M> {
    async fn run(&self, chore: Chore) -> sellout_db::Result<()> {
        self.enqueue(Vec::new(), Some(chore)).await.map(drop)
    }
}
