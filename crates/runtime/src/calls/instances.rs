//! The running instances of one service: who they are, and which of them answer.

use std::collections::{BTreeSet, HashMap};
use std::io;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use axum::http::uri::Scheme;
use axum::http::{Request, Uri};
use futures_util::future::join_all;
use parking_lot::{Mutex, RwLock};
use sellout_contract::Service;
use tokio::net::lookup_host;
use tokio::sync::Notify;
use tokio::time::{sleep, timeout};

use super::Peer;

const CHECK_EVERY: Duration = Duration::from_millis(500);
const ANSWER_WITHIN: Duration = Duration::from_secs(2);
/// An instance that has lost its database still answers health checks, so a failed call keeps it out for a while.
const REST_AFTER_FAILURE: Duration = Duration::from_secs(3);
const CHECKS_PER_LOOKUP: u32 = 10;

pub(super) struct Instances {
    service: Service,
    known: RwLock<Vec<Arc<Instance>>>,
    turn: AtomicUsize,
}

pub(super) struct Instance {
    pub(super) url: String,
    pub(super) peer: Peer,
    is_up: AtomicBool,
    failed_at: Mutex<Option<Instant>>,
    /// Told when a health check gets no answer.
    pub(super) fell_silent: Notify,
}

impl Instances {
    /// Follows the names in `urls` and checks each instance's health, until it is dropped.
    pub(super) fn watch(service: Service, urls: impl Fn() -> Vec<Uri> + Send + 'static) -> io::Result<Arc<Self>> {
        let known = urls().iter().map(|url| Instance::new(url.to_string())).collect::<io::Result<_>>()?;
        let instances = Arc::new(Self { service, known: RwLock::new(known), turn: AtomicUsize::new(0) });
        tokio::spawn(keep_current(Arc::downgrade(&instances), urls));
        Ok(instances)
    }

    /// The next of the instances that have not been tried. One that is down gets a turn only if all are: it may be back.
    pub(super) fn next(&self, tried: &[Arc<Instance>]) -> Option<Arc<Instance>> {
        let (known, turn) = (self.known.read(), self.turn.fetch_add(1, Ordering::Relaxed));
        let untried = known.iter().filter(|instance| !tried.iter().any(|other| Arc::ptr_eq(other, instance)));
        let (up, down): (Vec<_>, Vec<_>) = untried.partition(|instance| instance.is_up.load(Ordering::Relaxed));
        let candidates = if up.is_empty() { down } else { up };
        Some(candidates[turn.checked_rem(candidates.len())?].clone())
    }

    pub(super) fn all(&self) -> Vec<Arc<Instance>> {
        self.known.read().clone()
    }

    pub(super) fn are_several(&self) -> bool {
        self.known.read().len() > 1
    }

    pub(super) fn note_call(&self, instance: &Instance, went_well: bool) {
        if !went_well {
            *instance.failed_at.lock() = Some(Instant::now());
        }
        self.mark(instance, went_well);
    }

    fn mark(&self, instance: &Instance, is_up: bool) {
        match (instance.is_up.swap(is_up, Ordering::Relaxed), is_up) {
            (true, false) => tracing::warn!(service = %self.service, instance.url, "an instance is taken out"),
            (false, true) => tracing::info!(service = %self.service, instance.url, "an instance is back"),
            _ => {}
        }
    }

    /// A name that cannot be looked up keeps the addresses that it last had.
    async fn look_up(&self, urls: &[Uri], resolved: &mut HashMap<Uri, Vec<String>>) {
        resolved.retain(|url, _| urls.contains(url));
        for url in urls {
            match timeout(ANSWER_WITHIN, addresses_of(url)).await.unwrap_or_else(|late| Err(late.into())) {
                Ok(addresses) => _ = resolved.insert(url.clone(), addresses),
                Err(_) if resolved.contains_key(url) => {}
                Err(error) => {
                    tracing::warn!(service = %self.service, %url, %error, "an upstream's name cannot be looked up");
                    resolved.insert(url.clone(), vec![url.to_string()]);
                }
            }
        }
        let existing = self.all();
        let reuse = |url: &String| {
            existing.iter().find(|known| known.url == *url).cloned().map_or_else(|| Instance::new(url.clone()), Ok)
        };
        let unusable =
            |error: &io::Error| tracing::warn!(service = %self.service, %error, "an upstream cannot be used");
        let addresses: BTreeSet<_> = resolved.values().flatten().collect();
        *self.known.write() = addresses.into_iter().flat_map(|url| reuse(url).inspect_err(unusable)).collect();
    }

    async fn check(&self, instance: &Instance) {
        let request = Request::get("/healthz").body(Default::default()).expect("the request is valid");
        let answer = timeout(ANSWER_WITHIN, instance.peer.fetch(request)).await;
        if answer.is_err() {
            instance.fell_silent.notify_waiters();
        }
        let is_alive = answer.is_ok_and(|answer| answer.is_ok_and(|answer| answer.status().is_success()));
        if !is_alive || instance.failed_at.lock().is_none_or(|failed_at| failed_at.elapsed() >= REST_AFTER_FAILURE) {
            self.mark(instance, is_alive);
        }
    }
}

impl Instance {
    fn new(url: String) -> io::Result<Arc<Self>> {
        let peer = Peer::http(&url.parse().map_err(io::Error::other)?)?.bundling();
        Ok(Arc::new(Self {
            url,
            peer,
            is_up: AtomicBool::new(true),
            failed_at: Mutex::default(),
            fell_silent: Notify::new(),
        }))
    }
}

async fn keep_current(instances: Weak<Instances>, urls: impl Fn() -> Vec<Uri>) {
    let (mut followed, mut resolved) = (Vec::new(), HashMap::new());
    for round in (0..CHECKS_PER_LOOKUP).cycle() {
        let Some(instances) = instances.upgrade() else { return };
        let has_changed = std::mem::replace(&mut followed, urls()) != followed;
        if round == 0 || has_changed {
            instances.look_up(&followed, &mut resolved).await;
        }
        let known = instances.all();
        join_all(known.iter().map(|instance| instances.check(instance))).await;
        sleep(CHECK_EVERY).await;
    }
}

/// Each address of a name is an instance. An `https` name stays whole, because its certificate is for the name.
async fn addresses_of(url: &Uri) -> io::Result<Vec<String>> {
    let Some(host) = url.host().filter(|_| url.scheme() == Some(&Scheme::HTTP)) else {
        return Ok(vec![url.to_string()]);
    };
    let found = lookup_host(format!("{host}:{}", url.port_u16().unwrap_or(80))).await?;
    let urls: Vec<_> = found.map(|address| format!("http://{address}{}", url.path())).collect();
    if urls.is_empty() { Err(io::ErrorKind::NotFound.into()) } else { Ok(urls) }
}
