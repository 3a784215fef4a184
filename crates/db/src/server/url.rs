use std::borrow::Cow;
use std::path::PathBuf;

use percent_encoding::percent_decode_str;

use super::Tls;

/// What follows a URL's `://`, still percent-encoded. It may name several hosts, which URL parsers refuse.
pub(crate) struct UrlParts<'a> {
    /// Empty, or ending in `@`.
    pub(crate) login: String,
    pub(crate) hosts: &'a str,
    pub(crate) database: &'a str,
    pub(crate) tls: Tls,
    /// Those that are not about TLS.
    pub(crate) parameters: Vec<(&'a str, &'a str)>,
}

impl<'a> UrlParts<'a> {
    /// Its errors never repeat the URL, which may hold a password.
    pub(crate) fn of(url: &'a str) -> Result<Self, String> {
        let (address, query) = url.split_once('?').unwrap_or((url, ""));
        if query.contains('@') {
            return Err("write a `?` in the password as %3F, and an `@` in a parameter as %40".to_owned());
        }
        let (login, address) = address.rsplit_once('@').unwrap_or(("", address));
        let login = if login.is_empty() { String::new() } else { format!("{}@", login.replace('@', "%40")) };
        let (hosts, database) = address.split_once('/').unwrap_or((address, ""));

        let (mut tls, mut parameters) = (Tls::default(), Vec::new());
        for parameter in query.split('&').filter(|parameter| !parameter.is_empty()) {
            let (name, value) = parameter.split_once('=').unwrap_or((parameter, ""));
            let path = || Some(PathBuf::from(&*decoded(value)));
            match name {
                "sslmode" | "ssl-mode" => tls.mode = value.parse()?,
                "sslrootcert" | "ssl-ca" => tls.roots = path(),
                "sslcert" | "ssl-cert" => tls.certificate = path(),
                "sslkey" | "ssl-key" => tls.key = path(),
                _ => parameters.push((name, value)),
            }
        }
        Ok(Self { login, hosts, database, tls, parameters })
    }
}

pub(crate) fn decoded(part: &str) -> Cow<'_, str> {
    percent_decode_str(part).decode_utf8_lossy()
}
