//! Private servers and processes on loopback. Each is stopped by its own process id when it is dropped.

mod port;
mod process;

pub use port::Port;
pub use process::{Process, Signal, wait_until};
