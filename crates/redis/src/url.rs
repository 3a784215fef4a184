use std::fmt;
use std::str::FromStr;

use redis::IntoConnectionInfo;

const FORMS: &str = "must be redis://host:6379, redis+sentinel://host:26379,host:26379/MASTER or \
                     redis+cluster://host:6379,host:6379, or the same with rediss for TLS";
const SENTINEL_PORT: u16 = 26_379;

#[derive(Clone)]
pub struct RedisUrl {
    pub(crate) topology: Topology,
    /// What stands before and after the host in the URL of a server that holds data.
    around_host: (String, String),
}

/// Each server is given as a plain `redis://` or `rediss://` URL.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Topology {
    One(String),
    Sentinel { sentinels: Vec<String>, master: String },
    Cluster(Vec<String>),
}

impl RedisUrl {
    pub(crate) fn server(&self, host: String, port: u16) -> String {
        let host = if host.contains(':') { format!("[{host}]") } else { host };
        format!("{}{host}:{port}{}", self.around_host.0, self.around_host.1)
    }
}

impl FromStr for RedisUrl {
    type Err = &'static str;

    fn from_str(url: &str) -> Result<Self, Self::Err> {
        let (scheme, rest) = url.split_once("://").ok_or(FORMS)?;
        let (scheme, kind) = scheme.split_once('+').unwrap_or((scheme, ""));
        let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
        let (login, rest) = rest.split_at(rest.rfind('@').map_or(0, |at| at + 1));
        let (hosts, path) = rest.split_once('/').unwrap_or((rest, ""));
        let before = format!("{scheme}://{login}");

        let (topology, database) = match kind {
            "" => (Topology::One(url.to_owned()), ""),
            "cluster" => (Topology::Cluster(hosts.split(',').map(|host| format!("{before}{host}")).collect()), ""),
            "sentinel" if !path.is_empty() => {
                let (master, database) = path.split_once('/').unwrap_or((path, ""));
                let login = query
                    .strip_prefix("sentinel_password=")
                    .map(|password| format!(":{password}@"))
                    .unwrap_or_default();
                let port = |host: &str| {
                    if host.ends_with(']') || !host.contains(':') { format!(":{SENTINEL_PORT}") } else { String::new() }
                };
                let sentinels =
                    hosts.split(',').map(|host| format!("{scheme}://{login}{host}{}", port(host))).collect();
                (Topology::Sentinel { sentinels, master: master.to_owned() }, database)
            }
            _ => return Err(FORMS),
        };
        let servers = match &topology {
            Topology::One(server) => std::slice::from_ref(server),
            Topology::Sentinel { sentinels: servers, .. } | Topology::Cluster(servers) => servers,
        };
        servers.iter().try_for_each(|server| server.as_str().into_connection_info().map(drop)).map_err(|_| FORMS)?;
        Ok(Self { topology, around_host: (before, format!("/{database}")) })
    }
}

/// Without its password.
impl fmt::Debug for RedisUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("RedisUrl")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_form_gives_the_urls_of_its_servers() {
        let urls = |urls: &[&str]| urls.iter().map(|url| url.to_string()).collect();
        let sentinel: RedisUrl = "rediss+sentinel://app:pw@a,b:7000/shop/2?sentinel_password=sp".parse().unwrap();
        let sentinels = urls(&["rediss://:sp@a:26379", "rediss://:sp@b:7000"]);
        assert_eq!(sentinel.topology, Topology::Sentinel { sentinels, master: "shop".to_owned() });
        assert_eq!(sentinel.server("::1".to_owned(), 6380), "rediss://app:pw@[::1]:6380/2");

        let cluster: RedisUrl = "redis+cluster://:pw@a:1,b:2".parse().unwrap();
        assert_eq!(cluster.topology, Topology::Cluster(urls(&["redis://:pw@a:1", "redis://:pw@b:2"])));
        for bad in ["a:6379", "http://a", "redis+sentinel://a:26379", "redis+ring://a", "redis://a:port"] {
            assert!(bad.parse::<RedisUrl>().is_err(), "{bad}");
        }
    }
}
