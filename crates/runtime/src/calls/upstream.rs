//! A service that may run in other processes.
//!
//! Every route is safe to repeat, by its idempotency key or by its nature. So a call that fails is sent to
//! another instance, even though the first may have carried it out.

use std::io;
use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::http::Uri;
use axum::http::header::{CONNECTION, CONTENT_LENGTH, DATE, TRANSFER_ENCODING};
use axum::response::{IntoResponse, Response};
use sellout_contract::{Code, Service};
use tokio::time::sleep;

use super::instances::{Instance, Instances};
use super::{CallKey, Peer, PeerRequest};
use crate::web::{PROBLEM_CODE, Problem};
use crate::{Breaker, Live};

const MAX_TRIES: usize = 3;

pub struct Upstream {
    pub service: Service,
    pub settings: Live<UpstreamSettings>,
    /// The instances that a registry knows, which serve unless the settings name some.
    pub discovered: Live<Vec<Uri>>,
    /// The service as it runs in this process, which serves unless the settings name instances.
    pub local: Option<Peer>,
    pub key: CallKey,
    pub breaker: Option<Arc<Breaker>>,
}

pub struct UpstreamSettings {
    /// The base URLs of its internal ports.
    pub urls: Vec<Uri>,
    /// For each try.
    pub timeout: Duration,
}

/// Reaches each of a service's instances by itself.
pub struct Roster(Arc<Balancer>);

struct Balancer {
    upstream: Upstream,
    instances: Arc<Instances>,
}

impl Upstream {
    pub fn start(self) -> io::Result<(Peer, Roster)> {
        let (settings, discovered) = (self.settings.clone(), self.discovered.clone());
        let urls = move || {
            Some(settings.load().urls.clone())
                .filter(|urls| !urls.is_empty())
                .unwrap_or_else(|| discovered.load().to_vec())
        };
        let balancer = Arc::new(Balancer { instances: Instances::watch(self.service, urls)?, upstream: self });
        let roster = Roster(balancer.clone());
        let peer = Peer::from_boxing_fn(move |request| {
            if let Some(local) = balancer.local() {
                return local.send(request);
            }
            let balancer = balancer.clone();
            Box::pin(async move { balancer.call(request).await.into_response() })
        });
        Ok((peer, roster))
    }
}

impl Roster {
    /// With their names. These calls pass no breaker, and are not repeated.
    pub fn instances(&self) -> Vec<(String, Peer)> {
        let direct = |instance: Arc<Instance>| {
            let (balancer, name) = (self.0.clone(), instance.url.trim_end_matches('/').to_owned());
            let sealing = move |mut request| {
                balancer.upstream.key.seal(&mut request, balancer.upstream.service);
                instance.peer.send(request)
            };
            (name, Peer::from_boxing_fn(sealing))
        };
        match self.0.local() {
            Some(local) => vec![("in the gateway's process".to_owned(), local.clone())],
            None => self.0.instances.all().into_iter().map(direct).collect(),
        }
    }
}

impl Balancer {
    fn local(&self) -> Option<&Peer> {
        self.upstream.local.as_ref().filter(|_| self.upstream.settings.load().urls.is_empty())
    }

    async fn call(&self, mut request: PeerRequest) -> Result<Response, Problem> {
        let Upstream { service, key, breaker, .. } = &self.upstream;
        // The cause is for buyers to see, so it names no address.
        let unavailable = |cause| Code::Unavailable.because(format!("the {service} service {cause}"));
        let permit = breaker
            .as_ref()
            .map(|breaker| breaker.permit().ok_or_else(|| unavailable("keeps failing, and is being left alone")))
            .transpose()?;
        key.seal(&mut request, *service);
        let is_long = may_take_long(request.uri());

        let (mut tried, mut outcome, mut took) = (Vec::new(), Err("has no instance"), Duration::ZERO);
        while outcome.is_err()
            && tried.len() < MAX_TRIES
            && let Some(instance) = self.instances.next(&tried)
        {
            let began = Instant::now();
            outcome = self.try_one(&instance, request.clone(), is_long).await;
            // Only the last try is timed: an instance that was given up on says nothing about the one that answered.
            took = if is_long { Duration::ZERO } else { began.elapsed() };
            self.instances.note_call(&instance, outcome.is_ok());
            tried.push(instance);
        }
        permit.into_iter().for_each(|permit| permit.finish(outcome.is_err(), took));
        Ok(outcome.map_err(unavailable)?)
    }

    async fn try_one(
        &self,
        instance: &Instance,
        request: PeerRequest,
        is_long: bool,
    ) -> Result<Response, &'static str> {
        let within = self.upstream.settings.load().timeout;
        let mut answer = tokio::select! {
            biased;
            answer = instance.peer.fetch(request) => answer.map_err(|_| "cannot be reached"),
            () = sleep(within), if !is_long => Err("did not answer in time"),
            () = instance.fell_silent.notified(), if is_long || self.instances.are_several() => Err("has fallen silent"),
        }?;
        if answer.headers().contains_key(CallKey::REFUSED) {
            return Err("refuses this process's calls: check `upstreams` and `auth.secret`");
        }
        // A service that sheds load is doing its job. Any other server error is this instance's, or its proxy's.
        let sheds_load = answer.headers().get(PROBLEM_CODE).is_some_and(|code| code == <&str>::from(Code::Overloaded));
        if answer.status().is_server_error() && !sheds_load {
            return Err("could not handle the request");
        }
        // These describe the hop that has just ended.
        [CONNECTION, CONTENT_LENGTH, DATE, TRANSFER_ENCODING]
            .iter()
            .for_each(|name| _ = answer.headers_mut().remove(name));
        Ok(answer)
    }
}

/// These have no timeout. They end if their instance stops answering health checks.
fn may_take_long(uri: &Uri) -> bool {
    let waits = uri.query().is_some_and(|query| query.split('&').any(|pair| pair.starts_with("wait=")));
    waits
        || ["/internal/check", "/internal/entries", "/internal/holding", "/internal/warm"].contains(&uri.path())
        || ["/internal/import", "/internal/import-preview", "/internal/items", "/internal/put-items"]
            .contains(&uri.path())
        || uri.path().starts_with("/api/admin/ledgers/")
}
