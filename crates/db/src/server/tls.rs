//! `sslmode` and its companions, with the meanings that libpq gives them. MySQL's clients have the same five modes.

use std::path::{Path, PathBuf};
use std::str::FromStr;

use rustls::RootCertStore;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};

type Chain = Vec<CertificateDer<'static>>;

#[derive(Default)]
pub(crate) struct Tls {
    pub(super) mode: Mode,
    /// `system` stands for the machine's own store.
    pub(super) roots: Option<PathBuf>,
    pub(crate) certificate: Option<PathBuf>,
    pub(crate) key: Option<PathBuf>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd)]
pub(crate) enum Mode {
    Disable,
    #[default]
    Prefer,
    Require,
    VerifyCa,
    VerifyFull,
}

impl FromStr for Mode {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        Ok(match &*text.to_ascii_lowercase() {
            "disable" | "disabled" => Self::Disable,
            "allow" | "prefer" | "preferred" => Self::Prefer,
            "require" | "required" => Self::Require,
            "verify-ca" | "verify_ca" => Self::VerifyCa,
            "verify-full" | "verify_identity" => Self::VerifyFull,
            _ => return Err("sslmode must be disable, prefer, require, verify-ca or verify-full".to_owned()),
        })
    }
}

impl Tls {
    /// Anyone can get a certificate from one of the system's roots, so trusting those means checking the name too.
    pub(crate) fn mode(&self) -> Mode {
        let trusts_system = self.roots.as_deref().map_or(self.mode == Mode::VerifyCa, |roots| roots == "system");
        if trusts_system && self.mode != Mode::Disable { Mode::VerifyFull } else { self.mode }
    }

    /// The issuers to trust, or `None` if any certificate will do.
    pub(crate) fn roots(&self) -> Result<Option<Chain>, String> {
        let mut roots = match &self.roots {
            Some(file) if file != Path::new("system") => certificates(file)?,
            None if self.mode < Mode::VerifyCa => return Ok(None),
            _ => rustls_native_certs::load_native_certs().certs,
        };
        roots.retain(|root| RootCertStore::empty().add(root.clone()).is_ok());
        if roots.is_empty() {
            Err("there is no certificate to trust: set sslrootcert".to_owned())
        } else {
            Ok(Some(roots))
        }
    }

    /// The client's own certificate, and its key.
    pub(crate) fn identity(&self) -> Result<Option<(Chain, PrivateKeyDer<'static>)>, String> {
        match (&self.certificate, &self.key) {
            (None, None) => Ok(None),
            (Some(certificate), Some(path)) => {
                let key = PrivateKeyDer::from_pem_file(path).map_err(|error| format!("{}: {error}", path.display()))?;
                Ok(Some((certificates(certificate)?, key)))
            }
            _ => Err("sslcert and sslkey go together".to_owned()),
        }
    }
}

fn certificates(file: &Path) -> Result<Chain, String> {
    CertificateDer::pem_file_iter(file)
        .and_then(Iterator::collect)
        .map_err(|error| format!("{}: {error}", file.display()))
}
