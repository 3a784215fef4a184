//! Tokens from the shop's own login, signed with `auth.buyer_secret` or a key at `auth.jwks_url`.
//!
//! They make buyers, whatever roles they claim.

use std::sync::Arc;
use std::time::Duration;

use arc_swap::ArcSwap;
use axum::http::Uri;
use jsonwebtoken::errors::ErrorKind;
use jsonwebtoken::jwk::{Jwk, PublicKeyUse};
use jsonwebtoken::{AlgorithmFamily, DecodingKey, Header};
use sellout_contract::{BuyerId, Caller, Code, Refusal, Secret, Time};
use sellout_runtime::{Live, Peer};
use serde::Deserialize;
use tokio::sync::Mutex;
use tokio::time::{Instant, sleep, timeout};

use super::tokens::{expiry, refusal, strict_validation};

/// A key that the shop has withdrawn is believed for at most this long.
const KEYS_LAST: Duration = Duration::from_mins(1);
/// However many tokens name a key that is not there.
const FETCH_AT_MOST_EVERY: Duration = Duration::from_secs(1);
const FETCH_WITHIN: Duration = Duration::from_secs(3);

#[derive(Clone, Debug, Default)]
pub struct ShopLogin {
    pub secret: Option<Secret>,
    pub jwks_url: Option<Uri>,
    pub issuer: Option<String>,
    pub audience: Option<String>,
}

pub(super) struct ShopKeys {
    login: Live<ShopLogin>,
    published: ArcSwap<Published>,
    /// Held during a fetch, so that a crowd with a new key shares one.
    fetching: Mutex<LastFetch>,
}

#[derive(Default)]
struct LastFetch {
    began: Option<Instant>,
    /// A fetch ends early if the client that caused it hangs up.
    is_finished: bool,
}

#[derive(Default)]
struct Published {
    from: Option<Uri>,
    keys: Vec<(Option<String>, DecodingKey)>,
}

#[derive(Deserialize)]
struct Claims {
    sub: BuyerId,
    exp: Option<f64>,
}

impl ShopKeys {
    pub(super) fn new(login: Live<ShopLogin>) -> Self {
        Self { login, published: ArcSwap::default(), fetching: Mutex::default() }
    }

    pub(super) fn is_configured(&self) -> bool {
        let login = self.login.load();
        login.secret.is_some() || login.jwks_url.is_some()
    }

    pub(super) async fn verify(&self, token: &[u8]) -> Result<(Caller, Time), Refusal> {
        let (login, header) = (self.login.load_full(), jsonwebtoken::decode_header(token).map_err(refusal)?);
        let mut validation = strict_validation(header.alg);
        // The library would otherwise let a token pass that has no `iss` or `aud` at all.
        if let Some(issuer) = &login.issuer {
            validation.set_issuer(&[issuer]);
            validation.required_spec_claims.insert("iss".to_owned());
        }
        if let Some(audience) = &login.audience {
            validation.set_audience(&[audience]);
            validation.validate_aud = true;
            validation.required_spec_claims.insert("aud".to_owned());
        }
        let keys = self.keys_for(&header, &login).await?;
        let mut outcomes = keys.iter().map(|key| jsonwebtoken::decode::<Claims>(token, key, &validation));
        let outcome =
            outcomes.find(|outcome| !outcome.as_ref().is_err_and(|error| *error.kind() == ErrorKind::InvalidSignature));
        let Claims { sub, exp } = outcome.unwrap_or(Err(ErrorKind::InvalidSignature.into())).map_err(refusal)?.claims;
        Ok((Caller { id: sub, roles: Vec::new() }, expiry(exp)))
    }

    /// While the shop's login is down, the keys that were last fetched serve.
    pub(super) async fn keep_current(&self) {
        loop {
            if let Some(url) = &self.login.load_full().jwks_url {
                self.fetch(url).await;
            }
            sleep(KEYS_LAST).await;
        }
    }

    /// A published key is never used as an HMAC secret, or anyone who could read it could sign with it.
    async fn keys_for(&self, header: &Header, login: &ShopLogin) -> Result<Vec<DecodingKey>, Refusal> {
        if header.alg.family() == AlgorithmFamily::Hmac {
            return Ok(login.secret.iter().flat_map(|secret| DecodingKey::from_secret(secret.as_bytes())).collect());
        }
        let Some(url) = &login.jwks_url else { return Ok(Vec::new()) };
        let known = || {
            let published = self.published.load();
            let fits = |(id, key): &&(Option<String>, DecodingKey)| {
                key.family() == header.alg.family() && (header.kid.is_none() || *id == header.kid)
            };
            (published.from.as_ref() == Some(url))
                .then(|| published.keys.iter().filter(fits).map(|(_, key)| key.clone()).collect::<Vec<_>>())
        };
        if let Some(keys) = known().filter(|keys| !keys.is_empty()) {
            return Ok(keys);
        }
        self.fetch(url).await;
        known().ok_or_else(|| Code::Unavailable.because("the keys of the shop's login cannot be fetched"))
    }

    /// Returns after a fetch that began after this call, so a key that was published before it is found.
    async fn fetch(&self, url: &Uri) {
        let (asked_at, mut last) = (Instant::now(), self.fetching.lock().await);
        if last.is_finished && last.began.is_some_and(|began| began >= asked_at) {
            return;
        }
        tokio::time::sleep_until(last.began.map_or(asked_at, |began| began + FETCH_AT_MOST_EVERY)).await;
        *last = LastFetch { began: Some(Instant::now()), is_finished: false };
        match timeout(FETCH_WITHIN, download(url)).await.unwrap_or_else(|_| Err("no answer in time".to_owned())) {
            Ok(keys) => self.published.store(Arc::new(Published { from: Some(url.clone()), keys })),
            Err(cause) => tracing::warn!(cause, "`auth.jwks_url` cannot be fetched"),
        }
        last.is_finished = true;
    }
}

/// Leaves out the keys that are not for signatures, or of a kind that is not known.
async fn download(url: &Uri) -> Result<Vec<(Option<String>, DecodingKey)>, String> {
    #[derive(Deserialize)]
    struct Set {
        keys: Vec<serde_json::Value>,
    }

    let server = Peer::host_of(url).map_err(|error| error.to_string())?;
    let set: Set = server
        .get(url.path_and_query().map_or("/", |path| path.as_str()))
        .await
        .map_err(|refusal| refusal.to_string())?;
    let keys = set.keys.into_iter().flat_map(serde_json::from_value::<Jwk>);
    let for_signing = keys.filter(|jwk| jwk.common.public_key_use != Some(PublicKeyUse::Encryption));
    Ok(for_signing.filter_map(|jwk| Some((jwk.common.key_id.clone(), DecodingKey::from_jwk(&jwk).ok()?))).collect())
}
