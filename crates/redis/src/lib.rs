//! A connection to Redis: one server, a master behind Sentinel, or a cluster.
//!
//! Nothing that Sellout keeps there has to survive. So a command never waits for a connection, gives up soon, and
//! is not repeated, while a task in the background connects again.

mod url;

use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::Mutex;
use redis::aio::MultiplexedConnection;
use redis::cluster::ClusterClient;
use redis::cluster_async::ClusterConnection;
use redis::{Client, FromRedisValue};
pub use redis::{Cmd, cmd};
use tokio::time::{sleep, timeout};

pub use crate::url::RedisUrl;
use crate::url::Topology;

const ANSWER_WITHIN: Duration = Duration::from_millis(250);
const CONNECT_WITHIN: Duration = Duration::from_secs(1);
const CHECK_EVERY: Duration = Duration::from_millis(500);

#[derive(Clone)]
pub struct Redis(Arc<Shared>);

struct Shared {
    prefix: String,
    state: Mutex<Result<Connection, String>>,
}

#[derive(Clone)]
enum Connection {
    /// With the URL of its server.
    One(MultiplexedConnection, String),
    Cluster(ClusterConnection),
}

impl Redis {
    /// `shop` keeps its keys apart from those of other shops on the same Redis.
    pub fn connect(url: RedisUrl, shop: u64) -> Self {
        let state = Mutex::new(Err("not connected yet".to_owned()));
        let shared = Arc::new(Shared { prefix: format!("sellout:{shop:016x}"), state });
        tokio::spawn(stay_connected(Arc::downgrade(&shared), url));
        Self(shared)
    }

    /// Keys with the same `tag` live on the same node of a cluster. It is a number, so no user's text can steer it.
    pub fn key(&self, tag: u64, name: &str) -> String {
        format!("{}:{{{tag:016x}}}:{name}", self.0.prefix)
    }

    /// `None` if Redis does not answer well and in time.
    pub async fn run<T: FromRedisValue>(&self, command: &Cmd) -> Option<T> {
        let connection = self.0.state.lock().clone().ok()?;
        connection.run(command).await.inspect_err(|cause| tracing::debug!(cause, "a Redis command failed")).ok()
    }

    pub fn trouble(&self) -> Option<String> {
        self.0.state.lock().as_ref().err().cloned()
    }
}

impl Connection {
    async fn run<T: FromRedisValue>(self, command: &Cmd) -> Result<T, String> {
        let answer = async {
            match self {
                Self::One(mut connection, _) => command.query_async(&mut connection).await,
                Self::Cluster(mut connection) => command.query_async(&mut connection).await,
            }
        };
        within(ANSWER_WITHIN, answer).await
    }

    async fn to_server(url: &str) -> Result<Self, String> {
        let connection = within(CONNECT_WITHIN, async { Client::open(url)?.get_multiplexed_async_connection().await });
        Ok(Self::One(connection.await?, url.to_owned()))
    }
}

async fn stay_connected(shared: Weak<Shared>, url: RedisUrl) {
    let mut was_connected = true;
    while let Some(shared) = shared.upgrade() {
        let current = shared.state.lock().clone().ok();
        let state = renew(current, &url).await;
        match (&state, std::mem::replace(&mut was_connected, state.is_ok())) {
            (Err(cause), true) => tracing::warn!(cause, "Redis cannot be used, which costs speed only"),
            (Ok(_), false) => tracing::info!("Redis can be used again"),
            _ => {}
        }
        *shared.state.lock() = state;
        sleep(CHECK_EVERY).await;
    }
}

/// A connection to an old master goes on working after a failover, so Sentinel is asked every time.
async fn renew(current: Option<Connection>, url: &RedisUrl) -> Result<Connection, String> {
    let server = match (&url.topology, &current) {
        (Topology::One(server), _) => Some(server.clone()),
        (Topology::Sentinel { .. }, Some(Connection::One(_, server))) => {
            Some(find_master(url).await.unwrap_or(server.clone()))
        }
        (Topology::Sentinel { .. }, _) => Some(find_master(url).await?),
        (Topology::Cluster(_), _) => None,
    };
    let is_right = |current: &Connection| !matches!(current, Connection::One(_, at) if Some(at) != server.as_ref());
    if let Some(current) = current.filter(is_right)
        && let Ok(current) = tested(current).await
    {
        return Ok(current);
    }
    let fresh = match (&url.topology, server) {
        (Topology::Cluster(nodes), _) => {
            let connect = async { ClusterClient::new(nodes.clone())?.get_async_connection().await };
            Connection::Cluster(within(CONNECT_WITHIN * 3, connect).await?)
        }
        (_, server) => Connection::to_server(&server.unwrap_or_default()).await?,
    };
    tested(fresh).await
}

/// With a write, which a wrong password, a replica and a full Redis all refuse.
async fn tested(connection: Connection) -> Result<Connection, String> {
    connection.clone().run::<()>(cmd("SET").arg("sellout:check").arg("").arg("EX").arg(1)).await.map(|()| connection)
}

async fn find_master(url: &RedisUrl) -> Result<String, String> {
    let mut failure = "there is no sentinel".to_owned();
    let Topology::Sentinel { sentinels, master, .. } = &url.topology else { return Err(failure) };
    for sentinel in sentinels {
        let ask = async {
            Connection::to_server(sentinel).await?.run(cmd("SENTINEL").arg("get-master-addr-by-name").arg(master)).await
        };
        match ask.await {
            Ok(Some((host, port))) => return Ok(url.server(host, port)),
            Ok(None) => failure = format!("Sentinel knows no master called {master:?}"),
            Err(cause) => failure = format!("no sentinel answers: {cause}"),
        }
    }
    Err(failure)
}

async fn within<T>(limit: Duration, work: impl Future<Output = redis::RedisResult<T>>) -> Result<T, String> {
    timeout(limit, work).await.map_err(|_| format!("no answer within {limit:?}"))?.map_err(|error| error.to_string())
}
