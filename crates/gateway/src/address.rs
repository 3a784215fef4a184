use std::net::{IpAddr, Ipv6Addr, SocketAddr};

use axum::http::HeaderMap;
use ipnet::IpNet;

/// One subscriber is given at least this much of IPv6, and can use any address in it.
const IPV6_PREFIX_MASK: u128 = u128::MAX << 64;

/// Where a request came from, as far as that can be trusted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct ClientAddress(IpAddr);

impl ClientAddress {
    pub(crate) fn of(remote: IpAddr, headers: &HeaderMap, trusted_proxies: &[IpNet]) -> Self {
        let client = client_of(remote, headers, trusted_proxies);
        Self(match client {
            IpAddr::V4(_) => client,
            IpAddr::V6(address) => Ipv6Addr::from_bits(address.to_bits() & IPV6_PREFIX_MASK).into(),
        })
    }

    pub(crate) fn as_key(self) -> [u8; 16] {
        match self.0 {
            IpAddr::V4(address) => address.to_ipv6_mapped().octets(),
            IpAddr::V6(address) => address.octets(),
        }
    }
}

/// Each proxy appends whom it heard from, so the list is read from the right, and only while the speaker is trusted.
pub(crate) fn client_of(remote: IpAddr, headers: &HeaderMap, trusted_proxies: &[IpNet]) -> IpAddr {
    let mut client = remote.to_canonical();
    let lines = std::iter::once(headers).flat_map(|headers| headers.get_all("x-forwarded-for").iter().rev());
    let mut hops = lines.flat_map(|line| line.as_bytes().rsplit(|&byte| byte == b','));
    while trusted_proxies.iter().any(|network| network.contains(&client))
        && let Some(earlier) = hops.next().and_then(parse_hop)
    {
        client = earlier.to_canonical();
    }
    client
}

/// Some proxies add the port.
fn parse_hop(hop: &[u8]) -> Option<IpAddr> {
    let hop = str::from_utf8(hop).ok()?.trim();
    hop.parse().or_else(|_| hop.parse().map(|with_port: SocketAddr| with_port.ip())).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn forwarded_addresses_are_believed_only_from_trusted_proxies() {
        let trusted = ["192.0.2.0/24".parse().unwrap()];
        for (remote, forwarded, expected) in [
            ("203.0.113.1", &["198.51.100.7"][..], "203.0.113.1"),
            ("192.0.2.1", &[], "192.0.2.1"),
            ("192.0.2.1", &["198.51.100.7"], "198.51.100.7"),
            ("::ffff:192.0.2.1", &["198.51.100.7:4711"], "198.51.100.7"),
            ("192.0.2.1", &["198.51.100.66, 198.51.100.7, 192.0.2.2"], "198.51.100.7"),
            ("192.0.2.1", &["198.51.100.66", "198.51.100.7"], "198.51.100.7"),
            ("192.0.2.1", &["198.51.100.66, nonsense"], "192.0.2.1"),
            ("2001:db8:1:2:3:4:5:6", &[], "2001:db8:1:2::"),
        ] {
            let mut headers = HeaderMap::new();
            forwarded.iter().for_each(|line| _ = headers.append("x-forwarded-for", line.parse().unwrap()));
            let client = ClientAddress::of(remote.parse().unwrap(), &headers, &trusted);
            assert_eq!(client.0.to_string(), expected, "{remote} {forwarded:?}");
        }
    }

    #[test]
    fn fuzzed_claims_never_outrank_what_the_proxy_appended() {
        sellout_testbed::fuzz(&["192.0.2.9, [2001:db8::1]:80,10.0.0.1"], |claimed| {
            let Ok(line) = [claimed, b", 198.51.100.7"].concat().try_into() else { return };
            let headers = HeaderMap::from_iter([("x-forwarded-for".parse().unwrap(), line)]);
            for (trusted, is_exact) in [("192.0.2.0/24", true), ("0.0.0.0/0", false)] {
                let client = client_of([192, 0, 2, 1].into(), &headers, &[trusted.parse().unwrap()]);
                assert!(client == IpAddr::from([198, 51, 100, 7]) || !is_exact);
            }
        });
    }
}
