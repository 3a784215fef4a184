pub(crate) mod audit;
pub(crate) mod backup;
pub(crate) mod bench;
pub(crate) mod completions;
mod crowds;
pub(crate) mod demo;
pub(crate) mod export;
pub(crate) mod import;
pub(crate) mod ready;
mod remote;
pub(crate) mod serve;
mod throwaway;
pub(crate) mod token;

use std::fmt::Display;
use std::io::{self, Write};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};

use axum::http::Uri;
use sellout_bench::spinner;

/// Where this machine reaches a server that listens on `address`.
fn local_url(mut address: SocketAddr) -> Uri {
    match address.ip() {
        IpAddr::V4(Ipv4Addr::UNSPECIFIED) => address.set_ip(Ipv4Addr::LOCALHOST.into()),
        IpAddr::V6(Ipv6Addr::UNSPECIFIED) => address.set_ip(Ipv6Addr::LOCALHOST.into()),
        _ => {}
    }
    format!("http://{address}").parse().expect("an address makes a URL")
}

/// `println!` would panic if the reader of a pipe has gone.
fn print_line(text: impl Display) -> io::Result<()> {
    writeln!(io::stdout(), "{text}")
}
