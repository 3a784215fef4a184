use std::fmt;
use std::str::FromStr;

use percent_encoding::percent_decode_str;

const DEFAULT_PORT: u16 = 8848;

/// `http://[user:password@]host[:port][,host[:port]]`. A path such as `/nacos` is ignored.
#[derive(Clone)]
pub struct NacosUrl {
    pub(crate) servers: String,
    pub(crate) login: Option<(String, String)>,
}

impl FromStr for NacosUrl {
    type Err = &'static str;

    fn from_str(url: &str) -> Result<Self, Self::Err> {
        const FORM: &str = "must be a URL such as http://user:password@host:8848";
        let rest = url.strip_prefix("http://").ok_or(FORM)?;
        let (login, rest) = rest.rsplit_once('@').map_or((None, rest), |(login, rest)| (Some(login), rest));
        let decode = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
        let login = login
            .map(|login| login.split_once(':').map(|(user, password)| (decode(user), decode(password))).ok_or(FORM));
        let server = |host: &str| match host.rsplit_once(':') {
            Some((name, port)) if !name.is_empty() && port.parse::<u16>().is_ok() => Ok(host.to_owned()),
            None if !host.is_empty() => Ok(format!("{host}:{DEFAULT_PORT}")),
            _ => Err(FORM),
        };
        let servers: Vec<_> =
            rest.split('/').next().unwrap_or_default().split(',').map(server).collect::<Result<_, _>>()?;
        Ok(Self { servers: servers.join(","), login: login.transpose()? })
    }
}

/// Without its password.
impl fmt::Debug for NacosUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.servers)
    }
}
