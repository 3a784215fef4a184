//! The words that Sellout's services and clients share. Nothing here does I/O.

mod caller;
mod catalogue;
mod event;
mod id;
mod idempotency;
mod ledger;
pub mod limits;
mod money;
mod name;
mod order;
mod refusal;
mod report;
mod sale;
mod secret;
mod time;
mod timeline;
mod trace;

pub use caller::{Caller, Credentials, Revocation, RevocationRange, Role, Service, User, UserTerms};
pub use catalogue::{Item, ItemTerms, StockAdjustment, StockAdjustments};
pub use event::{Data, Event, EventType, Lot, LotItem, Probe, SaleLot};
pub use id::{AdjustmentId, DeadLetterId, LotId, OrderId, ProbeId, Serials};
pub use idempotency::{Fingerprint, IdempotencyKey};
pub use ledger::{Cause, Entry, EntryRange, EntryState, Holder};
pub use money::Money;
pub use name::{BuyerId, ItemName, SaleId, Sku};
pub use order::{Cart, CartLine, Line, Metadata, Order, OrderRange, Payment, Precheck, Reason, Status};
pub use refusal::{Code, Refusal};
pub use report::{AuditReport, Backlog, DeadLetter, Finding, Holding, Page, Resend, ServiceStats, Stats, StreamSpan};
pub use sale::{GateLease, Sale, SaleItem, SaleItemTerms, SaleState, SaleTerms};
pub use secret::{Secret, ShortSecret};
pub use time::{Span, Time};
pub use timeline::{Holdup, OrdersWaiting, Timeline, TimelineStep, Whereabouts};
pub use trace::{TraceId, TraceParent};
