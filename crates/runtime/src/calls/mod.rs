//! Calls to a service, which look the same in this process and over HTTP.

mod bundle;
mod instances;
mod key;
mod peer;
mod upstream;

pub use self::bundle::{BUNDLE_PATH, answer_bundle};
pub use self::key::{CallKey, derive_number};
pub use self::peer::{Peer, PeerRequest, Peers, connector};
pub use self::upstream::{Roster, Upstream, UpstreamSettings};
