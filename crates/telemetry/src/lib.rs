//! Where Sellout's traces and logs go, and what a scrape reads of the process.

pub mod logs;
mod readings;
mod traces;

pub use crate::readings::Readings;
pub use crate::traces::Exporters;
