use std::fmt;
use std::time::Duration;

use tokio_postgres::Config;
use tokio_postgres::config::SslMode;
use tokio_postgres_rustls::MakeRustlsConnect;

use super::tls::client_config;
use crate::server::{Hosts, Mode, NOTICE_DEAD_PEER_WITHIN, UrlParts};

/// A connection URL as `psql` takes it, which may name several hosts.
pub struct PostgresUrl {
    pub(super) hosts: Hosts<Config>,
    pub(super) tls: MakeRustlsConnect,
    /// A pooler may give each transaction another server connection, which has not seen our prepared statements.
    pub(super) is_pooled: bool,
}

impl PostgresUrl {
    /// Reads what follows `postgres://`. Its errors never repeat the URL, which may hold a password.
    pub(crate) fn parse(url: &str) -> Result<Self, String> {
        let UrlParts { login, hosts, database, tls, parameters } = UrlParts::of(url)?;
        let (mut is_pooled, mut for_the_driver) = (false, Vec::new());
        for (name, value) in parameters {
            match name {
                "pgbouncer" => is_pooled = value.parse().map_err(|_| "pgbouncer must be true or false")?,
                _ => for_the_driver.push(format!("{name}={value}")),
            }
        }

        let configure = |host: &str| {
            let config = format!("postgres://{login}{host}/{database}?{}", for_the_driver.join("&")).parse::<Config>();
            let mut config = config.map_err(|error| crate::Error::from(error).to_string())?;
            if config.get_application_name().is_none() {
                config.application_name("sellout");
            }
            config.ssl_mode(match tls.mode() {
                Mode::Disable => SslMode::Disable,
                Mode::Prefer => SslMode::Prefer,
                Mode::Require | Mode::VerifyCa | Mode::VerifyFull => SslMode::Require,
            });
            config.keepalives_idle(NOTICE_DEAD_PEER_WITHIN / 2).keepalives_interval(Duration::from_secs(1));
            config.tcp_user_timeout(NOTICE_DEAD_PEER_WITHIN);
            Ok(config)
        };
        Ok(Self { hosts: Hosts::new(hosts, configure)?, tls: MakeRustlsConnect::new(client_config(&tls)?), is_pooled })
    }
}

impl fmt::Debug for PostgresUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.hosts.fmt(f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_hosted_databases_url_is_read_host_by_host() {
        let url = "shop:p%2Fss@w:rd@one.example:6543,two.example/sales?sslmode=require&channel_binding=require&pgbouncer=true";
        let url = PostgresUrl::parse(url).unwrap();

        assert!(url.is_pooled);
        assert_eq!(format!("{url:?}"), r#"["one.example:6543", "two.example"]"#);
        for ((_, config), port) in url.hosts.all.iter().zip([6543, 5432]) {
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
