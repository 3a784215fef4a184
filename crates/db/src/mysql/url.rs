use mysql_async::{ClientIdentity, Opts, OptsBuilder, SslOpts};

use crate::server::{Hosts, Mode, NOTICE_DEAD_PEER_WITHIN, Tls, UrlParts, decoded};

/// A connection URL, which may name several hosts.
#[derive(Debug)]
pub struct MySqlUrl {
    pub(super) hosts: Hosts<Opts>,
    /// Whether a server without TLS will do.
    pub(super) allows_plain: bool,
}

impl MySqlUrl {
    /// Reads what follows `mysql://`. Its errors never repeat the URL, which may hold a password.
    pub(crate) fn parse(url: &str) -> Result<Self, String> {
        let UrlParts { login, hosts, database, tls, parameters } = UrlParts::of(url)?;
        if let Some((name, _)) = parameters.first() {
            return Err(format!(
                "has the parameter {name}, and only sslmode, sslrootcert, sslcert and sslkey are known"
            ));
        }
        if database.is_empty() {
            return Err("must end in the name of a database, as in mysql://user:password@host/shop".to_owned());
        }
        let login = login.strip_suffix('@').unwrap_or_default();
        let (user, password) = login.split_once(':').unwrap_or((login, ""));
        let ssl = ssl_options(&tls)?;
        let configure = |host: &str| {
            let address =
                Opts::from_url(&format!("mysql://{host}")).map_err(|_| "has a bad host or port".to_owned())?;
            let options = OptsBuilder::from_opts(address)
                .user(Some(decoded(user)))
                .pass(Some(decoded(password)))
                .db_name(Some(decoded(database)))
                .ssl_opts(ssl.clone())
                .tcp_keepalive(Some(NOTICE_DEAD_PEER_WITHIN / 2))
                // The driver would otherwise move to whatever local socket the server names, without TLS.
                .prefer_socket(false)
                // An update that changes nothing has still found its row.
                .client_found_rows(true);
            Ok(options.into())
        };
        Ok(Self { hosts: Hosts::new(hosts, configure)?, allows_plain: tls.mode() <= Mode::Prefer })
    }
}

fn ssl_options(tls: &Tls) -> Result<Option<SslOpts>, String> {
    let files = tls.identity()?.and(tls.certificate.clone().zip(tls.key.clone()));
    let options = SslOpts::default()
        .with_client_identity(files.map(|(certificate, key)| ClientIdentity::new(certificate.into(), key.into())));
    let options = match tls.roots()? {
        None => options.with_danger_accept_invalid_certs(true),
        // The driver cannot check an issuer without the host's name, so `verify-ca` is as strict as `verify-full`.
        Some(roots) => options
            .with_disable_built_in_roots(true)
            .with_root_certs(roots.iter().map(|root| root.to_vec().into()).collect()),
    };
    Ok((tls.mode() != Mode::Disable).then_some(options))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_url_is_read_host_by_host_and_its_mistakes_are_named() {
        let url = MySqlUrl::parse("shop:p%2Fss@w:rd#@one.example:3307,[::1]/sales?ssl-mode=REQUIRED").unwrap();
        assert!(!url.allows_plain && !format!("{url:?}").contains("w:rd"));
        for ((_, options), port) in url.hosts.all.iter().zip([3307, 3306]) {
            assert_eq!((options.user(), options.pass()), (Some("shop"), Some("p/ss@w:rd#")));
            assert_eq!((options.db_name(), options.tcp_port()), (Some("sales"), port));
        }
        for (rest, cause) in [("", "name of a database"), ("/sales?useSSL=true", "useSSL"), (":x/sales", "port")] {
            let error = MySqlUrl::parse(&format!("shop:hunter2@db.example{rest}")).unwrap_err();
            assert!(error.contains(cause) && !error.contains("hunter2"), "{error}");
        }
    }
}
