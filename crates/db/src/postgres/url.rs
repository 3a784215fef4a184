use std::fmt;
use std::path::PathBuf;
use std::sync::atomic::AtomicUsize;
use std::time::Duration;

use percent_encoding::percent_decode_str;
use tokio_postgres::Config;
use tokio_postgres_rustls::MakeRustlsConnect;

use super::tls::Tls;

const NOTICE_DEAD_PEER_WITHIN: Duration = Duration::from_secs(10);

/// A connection URL as `psql` takes it, which may name several hosts.
pub struct PostgresUrl {
    /// Each host's name, for messages, and how to reach it.
    pub(super) hosts: Vec<(String, Config)>,
    /// The host that last took writes, which is tried first.
    pub(super) writable: AtomicUsize,
    pub(super) tls: MakeRustlsConnect,
    /// A pooler may give each transaction another server connection, which has not seen our prepared statements.
    pub(super) is_pooled: bool,
}

impl PostgresUrl {
    /// Reads what follows `postgres://`. Its errors never repeat the URL, which may hold a password.
    pub(crate) fn parse(url: &str) -> Result<Self, String> {
        let (address, query) = url.split_once('?').unwrap_or((url, ""));
        if query.contains('@') {
            return Err("write a `?` in the password as %3F, and an `@` in a parameter as %40".to_owned());
        }
        let (login, address) = address.rsplit_once('@').unwrap_or(("", address));
        let (hosts, database) = address.split_once('/').unwrap_or((address, ""));

        let (mut tls, mut is_pooled, mut for_the_driver) = (Tls::default(), false, Vec::new());
        for parameter in query.split('&').filter(|parameter| !parameter.is_empty()) {
            let (name, value) = parameter.split_once('=').unwrap_or((parameter, ""));
            let value = percent_decode_str(value).decode_utf8_lossy();
            match name {
                "sslmode" => tls.mode = value.parse()?,
                "sslrootcert" => tls.roots = Some(PathBuf::from(&*value)),
                "sslcert" => tls.certificate = Some(PathBuf::from(&*value)),
                "sslkey" => tls.key = Some(PathBuf::from(&*value)),
                "pgbouncer" => is_pooled = value.parse().map_err(|_| "pgbouncer must be true or false")?,
                _ => for_the_driver.push(parameter),
            }
        }

        let (login, query) = (login.replace('@', "%40"), for_the_driver.join("&"));
        let configure = |host: &str| {
            let config =
                format!("postgres://{login}@{host}/{database}?{query}").replace("://@", "://").parse::<Config>();
            let mut config = config.map_err(|error| crate::Error::from(error).to_string())?;
            if config.get_application_name().is_none() {
                config.application_name("sellout");
            }
            config.ssl_mode(tls.mode().for_the_driver());
            config.keepalives_idle(NOTICE_DEAD_PEER_WITHIN / 2).keepalives_interval(Duration::from_secs(1));
            config.tcp_user_timeout(NOTICE_DEAD_PEER_WITHIN);
            Ok((host.to_owned(), config))
        };
        let hosts = hosts.split(',').map(configure).collect::<Result<_, String>>()?;
        Ok(Self { hosts, writable: AtomicUsize::new(0), tls: MakeRustlsConnect::new(tls.client_config()?), is_pooled })
    }
}

impl fmt::Debug for PostgresUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.hosts.iter().map(|(name, _)| name)).finish()
    }
}

#[cfg(test)]
mod tests {
    use tokio_postgres::config::SslMode;

    use super::*;

    #[test]
    fn a_hosted_databases_url_is_read_host_by_host() {
        let url = "shop:p%2Fss@w:rd@one.example:6543,two.example/sales?sslmode=require&channel_binding=require&pgbouncer=true";
        let url = PostgresUrl::parse(url).unwrap();

        assert!(url.is_pooled);
        assert_eq!(format!("{url:?}"), r#"["one.example:6543", "two.example"]"#);
        for ((_, config), port) in url.hosts.iter().zip([6543, 5432]) {
            assert_eq!((config.get_user(), config.get_password()), (Some("shop"), Some(&b"p/ss@w:rd"[..])));
            assert_eq!(
                (config.get_dbname(), config.get_ports(), config.get_ssl_mode()),
                (Some("sales"), &[port][..], SslMode::Require)
            );
        }
    }

    #[test]
    fn a_mistake_is_named_and_the_password_is_not() {
        for (query, cause) in [
            ("sslmode=verify", "sslmode"),
            ("rest-of-password@db.example", "%3F"),
            ("sslmod=require", "sslmod"),
            ("sslrootcert=/no/ca.pem", "/no/ca.pem"),
        ] {
            let error = PostgresUrl::parse(&format!("shop:hunter2@db.example/sales?{query}")).unwrap_err();
            assert!(error.contains(cause) && !error.contains("hunter2"), "{error}");
        }
    }
}
