//! Sends the requests and times their answers. It all runs in one task, which leaves the other cores to the shop.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow};
use axum::http::header::HOST;
use axum::http::{HeaderValue, StatusCode};
use bytes::Bytes;
use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use hdrhistogram::Histogram;
use http_body_util::{BodyExt, Full};
use hyper::client::conn::http1::{SendRequest, handshake};
use indicatif::{HumanCount, ProgressBar};
use sellout_contract::OrderId;
use sellout_runtime::{PeerRequest, connector};
use serde::Deserialize;
use tokio::time::{sleep, sleep_until, timeout};
use tower::ServiceExt;

use crate::profile::Script;
use crate::{Load, Shop, Until};

const ANSWER_WITHIN: Duration = Duration::from_secs(30);
const SAMPLE_EVERY: Duration = Duration::from_millis(10);
const PAUSE_AFTER_FAILURE: Duration = Duration::from_millis(50);

pub(crate) struct Tally {
    /// Microseconds until the receipt, for new orders.
    pub(crate) accepted: Histogram<u64>,
    pub(crate) replayed: u64,
    pub(crate) refused: BTreeMap<String, u64>,
    /// Requests that got no answer.
    pub(crate) failed: u64,
    /// Requests that were due, but found no free connection before the end.
    pub(crate) unsent: u64,
    /// Microseconds until the answer.
    pub(crate) answered: Histogram<u64>,
    /// Microseconds until the order was paid, for a sample of them.
    pub(crate) paid: Histogram<u64>,
}

type Connection = SendRequest<Full<Bytes>>;

struct Crowd<'a> {
    shop: &'a Shop,
    script: &'a Script,
    load: Load,
    host: HeaderValue,
    began: Instant,
    sent: Cell<u64>,
    tally: RefCell<Tally>,
    /// The body of the latest receipt, and when it was asked for.
    latest: Cell<Option<(Bytes, Instant)>>,
}

/// Returns when the crowd began, and what it was told.
pub(crate) async fn send(shop: &Shop, script: &Script, load: Load, progress: &ProgressBar) -> Result<(Instant, Tally)> {
    let mut connections = Vec::new();
    for _ in 0..load.connections.get() {
        connections.push(connect(shop).await?);
    }
    let host = shop.url.authority().context("the URL names no host")?.as_str().try_into()?;
    let [answered, accepted, paid] = [Histogram::new(3)?, Histogram::new(3)?, Histogram::new(3)?];
    let tally =
        RefCell::new(Tally { accepted, replayed: 0, refused: BTreeMap::new(), failed: 0, unsent: 0, answered, paid });
    let crowd =
        Crowd { shop, script, load, host, began: Instant::now(), sent: Cell::new(0), tally, latest: Cell::new(None) };

    let buyers: FuturesUnordered<_> = connections.into_iter().map(|connection| crowd.press(connection)).collect();
    tokio::select! {
        () = buyers.collect::<()>() => {}
        () = crowd.sample_payments() => {}
        () = crowd.show(progress) => {}
    }
    if let (Some(rate), Until::Elapsed(duration)) = (load.rate, load.until) {
        let due = (duration.as_secs_f64() * f64::from(rate.get())) as u64;
        crowd.tally.borrow_mut().unsent = due.saturating_sub(crowd.sent.get());
    }
    Ok((crowd.began, crowd.tally.into_inner()))
}

async fn connect(shop: &Shop) -> Result<Connection> {
    let stream = connector(&shop.url)?.oneshot(shop.url.clone()).await;
    let (connection, driver) =
        handshake(stream.map_err(|error| anyhow!(error).context("a connection could not be opened"))?).await?;
    tokio::spawn(driver);
    Ok(connection)
}

impl Crowd<'_> {
    async fn press(&self, mut connection: Connection) {
        while let Some((number, asked_at)) = self.next_turn().await {
            let asked = async { self.ask(&mut connection, self.script.request(number)?).await };
            match timeout(ANSWER_WITHIN, asked).await {
                Ok(Ok((status, body))) => self.count(status, body, asked_at),
                Ok(Err(_)) | Err(_) => {
                    self.tally.borrow_mut().failed += 1;
                    sleep(PAUSE_AFTER_FAILURE).await;
                }
            }
        }
    }

    /// A request that is late because no connection was free is timed from when it was due, as its buyer would.
    async fn next_turn(&self) -> Option<(u64, Instant)> {
        let (number, now) = (self.sent.get(), Instant::now());
        let due = self
            .load
            .rate
            .map_or(now, |rate| self.began + Duration::from_secs_f64(number as f64 / f64::from(rate.get())));
        let is_over = match self.load.until {
            Until::Elapsed(duration) => due.max(now) >= self.began + duration,
            Until::Requests(count) => number >= count,
        };
        if is_over {
            return None;
        }
        self.sent.set(number + 1);
        if due <= now {
            return Some((number, due));
        }
        sleep_until(due.into()).await;
        Some((number, Instant::now()))
    }

    async fn ask(&self, connection: &mut Connection, mut request: PeerRequest) -> Result<(StatusCode, Bytes)> {
        if connection.ready().await.is_err() {
            *connection = connect(self.shop).await?;
        }
        request.headers_mut().insert(HOST, self.host.clone());
        let answer = connection.send_request(request).await?;
        Ok((answer.status(), answer.into_body().collect().await?.to_bytes()))
    }

    fn count(&self, status: StatusCode, body: Bytes, asked_at: Instant) {
        #[derive(Deserialize)]
        struct Problem<'a> {
            code: &'a str,
        }

        let mut tally = self.tally.borrow_mut();
        record(&mut tally.answered, asked_at);
        match status {
            StatusCode::CREATED => {
                record(&mut tally.accepted, asked_at);
                self.latest.set(Some((body, asked_at)));
            }
            StatusCode::OK => tally.replayed += 1,
            _ => {
                let code = serde_json::from_slice(&body).map_or(status.as_str(), |problem: Problem<'_>| problem.code);
                *tally.refused.entry(code.to_owned()).or_default() += 1;
            }
        }
    }

    async fn sample_payments(&self) {
        #[derive(Deserialize)]
        struct Receipt {
            id: OrderId,
        }

        loop {
            self.latest.take();
            sleep(SAMPLE_EVERY / 10).await;
            let Some((body, asked_at)) = self.latest.take() else { continue };
            if let Ok(Receipt { id }) = serde_json::from_slice(&body)
                && self.shop.is_paid_in_time(id).await
            {
                record(&mut self.tally.borrow_mut().paid, asked_at);
            }
            sleep(SAMPLE_EVERY).await;
        }
    }

    async fn show(&self, progress: &ProgressBar) {
        loop {
            let (position, length) = match self.load.until {
                Until::Elapsed(duration) => (self.began.elapsed().as_millis() as u64, duration.as_millis() as u64),
                Until::Requests(count) => (self.sent.get(), count),
            };
            progress.set_length(length);
            progress.set_position(position);
            progress.set_message(format!("{} requests", HumanCount(self.sent.get())));
            sleep(Duration::from_millis(50)).await;
        }
    }
}

fn record(histogram: &mut Histogram<u64>, since: Instant) {
    histogram.record(since.elapsed().as_micros() as u64).expect("the histogram grows to fit");
}
