//! What every Sellout service runs on.
//!
//! A service is a [`Machine`] and some routes. [`Host::start`] gives the machine its one write path, publishes what
//! it decides through an outbox, and feeds it the events that it hears.

mod batch;
mod calls;
mod controls;
mod counts;
mod dead_letters;
mod host;
mod inbox;
pub mod ledger;
mod loader;
mod machine;
pub mod observe;
mod outbox;
mod status;
pub mod web;
mod writer;

pub use batch::Batch;
pub use calls::{
    BUNDLE_PATH, CallKey, Peer, PeerRequest, Peers, Roster, Upstream, UpstreamSettings, answer_bundle, connector,
    derive_number,
};
pub use controls::{Breaker, BreakerSettings, BreakerState, Controls, ControlsReport, Limiter, Live, Rate, Rule, live};
pub use counts::stored_counts;
pub use dead_letters::park;
pub use host::{Host, Probe, Running, Started, TABLES_V1};
pub use loader::Loader;
pub use machine::Machine;
pub use outbox::backlog;
pub use writer::{Chores, Writer};
