//! Decides which requests are traced. Every role behind the gateway follows.

use std::net::IpAddr;

use axum::http::HeaderMap;
use axum::http::header::AUTHORIZATION;
use ipnet::IpNet;
use sellout_contract::{Caller, TraceParent};

use crate::address::client_of;
use crate::routes::Front;

pub struct Sampling {
    pub share: f64,
    /// Clients whose own wish for a trace is followed, as an admin's is.
    pub trusted_callers: Vec<IpNet>,
}

impl Front {
    /// By chance, and not by the trace's id, which a caller could choose.
    pub(crate) fn samples(&self, parent: Option<TraceParent>, headers: &HeaderMap, remote: IpAddr) -> bool {
        let sampling = self.settings.sampling.load();
        let is_trusted = || {
            let client = client_of(remote, headers, &self.settings.trusted_proxies.load());
            sampling.trusted_callers.iter().any(|network| network.contains(&client))
                || headers.get(AUTHORIZATION).is_some_and(|header| {
                    self.auth
                        .verify_own(header.as_bytes())
                        .is_ok_and(|checked| checked.own_caller().is_some_and(Caller::is_admin))
                })
        };
        fastrand::f64() < sampling.share || (parent.is_some_and(|parent| parent.sampled) && is_trusted())
    }
}
