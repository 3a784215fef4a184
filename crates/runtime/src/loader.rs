use std::collections::BTreeMap;
use std::sync::Arc;

use sellout_contract::Code;
use sellout_db::{Db, Row, Tx};
use tokio::sync::{mpsc, oneshot};

use crate::web::Problem;

const CAPACITY: usize = 16_384;
const KEYS_PER_FETCH: usize = 1024;

type Found<K, V> = Result<Arc<BTreeMap<K, V>>, Problem>;
type Read<K, V> = fn(&mut Tx<'_>, Vec<K>) -> sellout_db::Result<BTreeMap<K, V>>;
type Ask<K, V> = (Vec<K>, oneshot::Sender<Found<K, V>>);

/// Serves the reads that arrive together with one fetch.
///
/// Unlike a cache it is never stale: a caller's fetch always begins after their call.
pub struct Loader<K, V>(mpsc::Sender<Ask<K, V>>);

impl<K: Ord + Send + Sync + 'static, V: Send + Sync + 'static> Loader<K, V> {
    pub fn new<F>(fetch: impl Fn(Vec<K>) -> F + Send + 'static) -> Self
    where
        F: Future<Output = Result<BTreeMap<K, V>, Problem>> + Send,
    {
        let (sender, mut asks) = mpsc::channel::<Ask<K, V>>(CAPACITY);
        tokio::spawn(async move {
            while let Some((mut keys, first)) = asks.recv().await {
                let mut replies = vec![first];
                while keys.len() < KEYS_PER_FETCH
                    && let Ok((more, reply)) = asks.try_recv()
                {
                    keys.extend(more);
                    replies.push(reply);
                }
                keys.sort_unstable();
                keys.dedup();
                let found = fetch(keys).await.map(Arc::new);
                replies.into_iter().for_each(|reply| drop(reply.send(found.clone())));
            }
        });
        Self(sender)
    }

    pub fn reading(db: &Db, read: Read<K, V>) -> Self {
        let db = db.clone();
        Self::new(move |keys| {
            let db = db.clone();
            async move { Ok(db.read(move |tx| read(tx, keys)).await?) }
        })
    }

    /// The answer has those of `keys` that exist, among others.
    pub async fn load(&self, keys: Vec<K>) -> Found<K, V> {
        let overloaded = || Problem::from(Code::Overloaded.because("too many reads are waiting"));
        let (reply, found) = oneshot::channel();
        self.0.try_send((keys, reply)).map_err(|_| overloaded())?;
        found.await.map_err(|_| overloaded())?
    }
}

impl<R: Row<Key: Send + Sync + 'static> + Send + Sync + 'static> Loader<R::Key, R> {
    /// Loads a table's rows by their primary keys.
    pub fn of_rows(db: &Db) -> Self {
        Self::reading(db, |tx, keys| Ok(tx.find(keys)?.into_iter().map(|row: R| (row.key(), row)).collect()))
    }
}

impl<K, V> Clone for Loader<K, V> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}
