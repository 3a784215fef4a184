//! Calls to a service, which look the same in this process and over HTTP.

mod breaker;
mod instances;
mod key;
mod peer;
mod upstream;

pub use self::breaker::{Breaker, BreakerSettings};
pub use self::key::CallKey;
pub use self::peer::{Peer, PeerRequest, Peers, connector};
pub use self::upstream::Upstream;
