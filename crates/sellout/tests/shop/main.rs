//! Tests of the real binary, through its public contract. Each ends with the audit.
//!
//! A test that calls `Shop::open` runs unchanged in all three shapes: `cargo xtask test` says which.

#![allow(clippy::unwrap_used, reason = "a failed unwrap is a failed test, in helpers too")]

mod access;
mod audit;
mod backups;
mod bad_input;
mod books;
mod broker;
mod calls;
mod commands;
mod console;
mod database;
mod deploy;
mod drills;
mod faults;
mod files;
mod gate;
mod live_settings;
mod monitoring;
mod nacos;
mod one_machine;
mod orders;
mod payments;
mod queue;
mod races;
mod sales;
mod shop_login;
mod support;
mod traces;
mod webhooks;
