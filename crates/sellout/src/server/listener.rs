//! Serves HTTP/1.1 with a bound on everything that a client could hold: connections, buffers and time.

use std::net::{IpAddr, SocketAddr};
use std::pin::pin;
use std::time::Duration;

use anyhow::{Context, Result};
use axum::http::header::CONNECTION;
use axum::http::{HeaderValue, Request};
use axum::response::{IntoResponse, Response};
use futures_util::FutureExt;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use sellout_contract::Code;
use sellout_runtime::web::{PROBLEM_CODE, Problem};
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::settings::Capacity;

/// A crowd connects all at once. The system may allow less.
const BACKLOG: u32 = 65_535;
const MAX_HEAD_BYTES: usize = 64 << 10;
/// Descriptors that clients can never take from the databases and the health checks.
const RESERVED_FILES: usize = 256;
/// How many connections beyond the limit are told so. Any more wait to be accepted.
const TURNED_AWAY_AT_ONCE: usize = 64;
const TURN_AWAY_WITHIN: Duration = Duration::from_secs(1);
const FINISH_WITHIN: Duration = Duration::from_secs(10);

pub(super) struct Listener {
    socket: TcpListener,
    pub(super) address: SocketAddr,
    max_connections: usize,
    idle_timeout: Duration,
}

pub(super) struct Serving {
    pub(super) address: SocketAddr,
    stop: CancellationToken,
    tasks: TaskTracker,
}

impl Listener {
    pub(super) fn bind(address: SocketAddr, capacity: &Capacity) -> Result<Self> {
        let listen = || {
            let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
            socket.set_reuseaddr(true)?;
            socket.bind(address)?;
            socket.listen(BACKLOG)
        };
        let files = usize::try_from(rlimit::increase_nofile_limit(u64::MAX)?).unwrap_or(usize::MAX);
        let max_connections = capacity.connections.get().min(files.saturating_sub(RESERVED_FILES).max(1));
        let socket = listen().context(address)?;
        Ok(Self { address: socket.local_addr()?, socket, max_connections, idle_timeout: capacity.idle_timeout.0 })
    }

    pub(super) fn serve<F>(self, handle: impl Fn(Request<Incoming>, IpAddr) -> F + Clone + Send + 'static) -> Serving
    where
        F: Future<Output = Response> + Send + 'static,
    {
        let (stop, tasks) = (CancellationToken::new(), TaskTracker::new());
        let serving = Serving { address: self.address, stop: stop.clone(), tasks: tasks.clone() };
        let accepting = async move {
            loop {
                let (stream, remote) = self.accept(&tasks).await;
                let (handle, http) = (handle.clone(), self.http());
                if tasks.len() < self.max_connections {
                    tasks.spawn(converse(http, stream, move |request| handle(request, remote), stop.child_token()));
                } else {
                    tasks.spawn(timeout(TURN_AWAY_WITHIN, converse(http, stream, turn_away, stop.child_token())));
                }
            }
        };
        tokio::spawn(serving.stop.clone().run_until_cancelled_owned(accepting));
        serving
    }

    async fn accept(&self, tasks: &TaskTracker) -> (TcpStream, IpAddr) {
        loop {
            if tasks.len() < self.max_connections + TURNED_AWAY_AT_ONCE
                && let Ok((stream, remote)) = self.socket.accept().await
            {
                // Either option fails only on a connection that is already gone.
                stream.set_nodelay(true).ok();
                // This ends a client that never reads its answer.
                #[cfg(target_os = "linux")]
                socket2::SockRef::from(&stream).set_tcp_user_timeout(Some(self.idle_timeout * 2)).ok();
                return (stream, remote.ip());
            }
            sleep(Duration::from_millis(1)).await;
        }
    }

    /// The wait for a request's head also covers a connection that is idle between requests.
    fn http(&self) -> http1::Builder {
        let mut http = http1::Builder::new();
        http.timer(TokioTimer::new()).header_read_timeout(self.idle_timeout).max_buf_size(MAX_HEAD_BYTES).writev(false);
        http
    }
}

async fn converse<F: Future<Output = Response>>(
    http: http1::Builder,
    stream: TcpStream,
    handle: impl Fn(Request<Incoming>) -> F,
    stop: CancellationToken,
) {
    let service = service_fn(move |request| handle(request).map(Ok::<_, !>));
    let mut connection = pin!(http.serve_connection(TokioIo::new(stream), service));
    tokio::select! {
        biased;
        _ = &mut connection => return,
        () = stop.cancelled() => {}
    }
    connection.as_mut().graceful_shutdown();
    timeout(FINISH_WITHIN, connection).await.ok();
}

async fn turn_away(_: Request<Incoming>) -> Response {
    let mut response = Problem::from(Code::Overloaded.because("too many connections are open")).into_response();
    response.headers_mut().remove(PROBLEM_CODE);
    response.headers_mut().insert(CONNECTION, HeaderValue::from_static("close"));
    response
}

impl Serving {
    /// Takes no more requests, and waits for the answers to those that have come.
    pub(super) async fn stop(self) {
        self.stop.cancel();
        self.tasks.close();
        self.tasks.wait().await;
    }
}
