pub(crate) mod audit;
pub(crate) mod bench;
pub(crate) mod demo;
pub(crate) mod serve;
mod throwaway;
pub(crate) mod token;

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};

use anyhow::{Result, ensure};
use axum::http::Uri;

/// Where this machine reaches a server that listens on `address`.
fn local_url(mut address: SocketAddr) -> Uri {
    match address.ip() {
        IpAddr::V4(Ipv4Addr::UNSPECIFIED) => address.set_ip(Ipv4Addr::LOCALHOST.into()),
        IpAddr::V6(Ipv6Addr::UNSPECIFIED) => address.set_ip(Ipv6Addr::LOCALHOST.into()),
        _ => {}
    }
    format!("http://{address}").parse().expect("an address makes a URL")
}

fn parse_url(text: &str) -> Result<Uri> {
    let url: Uri = text.parse()?;
    ensure!(matches!(url.scheme_str(), Some("http" | "https")), "it must start with http:// or https://");
    Ok(url)
}
