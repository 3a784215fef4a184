//! How a call between services proves that it comes from one, and says on whose behalf it is made.

use aws_lc_rs::{constant_time, hmac};
use axum::http::header::AUTHORIZATION;
use axum::http::request::Parts;
use axum::http::{HeaderMap, HeaderName, HeaderValue};
use percent_encoding::{AsciiSet, CONTROLS, percent_decode, utf8_percent_encode};
use sellout_contract::{Caller, Code, Refusal, Secret, Service};

use super::PeerRequest;
use crate::observe::{TRACEPARENT, current_trace};

const SERVICE: HeaderName = HeaderName::from_static("x-sellout-service");
const USER_ID: HeaderName = HeaderName::from_static("x-user-id");
const USER_ROLES: HeaderName = HeaderName::from_static("x-user-roles");
const IDEMPOTENCY_KEY: HeaderName = HeaderName::from_static("idempotency-key");
/// HTTP trims the spaces around a header's value, and `ann ` is not `ann`.
const ESCAPED: &AsciiSet = &CONTROLS.add(b' ').add(b'%');

/// Derived from `auth.secret`, so that a call that is overheard does not give away the key to buyers' tokens.
#[derive(Clone)]
pub struct CallKey(HeaderValue);

impl CallKey {
    /// Marks the refusal of a call itself, which the caller must not pass on as if it were the buyer's fault.
    pub const REFUSED: HeaderName = HeaderName::from_static("sellout-call-refused");

    pub fn derive(secret: &Secret) -> Self {
        let tag = derive(secret, "calls between sellout services");
        let mut bearer = HeaderValue::try_from(format!("Bearer {}", hex::encode(tag))).expect("hex is a valid header");
        bearer.set_sensitive(true);
        Self(bearer)
    }

    /// Replaces the request's headers. Of a client's own, only the idempotency key goes on.
    pub(super) fn seal(&self, request: &mut PeerRequest, service: Service) {
        let mut headers = HeaderMap::with_capacity(8);
        headers.extend(request.headers_mut().remove(IDEMPOTENCY_KEY).map(|key| (IDEMPOTENCY_KEY, key)));
        headers.insert(AUTHORIZATION, self.0.clone());
        headers.insert(SERVICE, HeaderValue::from_static(service.into()));
        headers.extend(current_trace().and_then(|trace| Some((TRACEPARENT, trace.to_ascii()[..].try_into().ok()?))));
        if let Some(Caller { id, roles }) = std::mem::take(request.extensions_mut()).remove() {
            let text = |text: String| HeaderValue::try_from(text).expect("it is printable ASCII");
            headers.insert(USER_ID, text(utf8_percent_encode(id.as_str(), ESCAPED).to_string()));
            headers.insert(USER_ROLES, text(roles.iter().map(<&str>::from).collect::<Vec<_>>().join(",")));
        }
        *request.headers_mut() = headers;
    }

    /// The headers of a sealed request that no client has had a say in.
    pub(super) fn seal_of(request: &PeerRequest) -> HeaderMap {
        let copy = |name: HeaderName| request.headers().get(&name).map(|value| (name, value.clone()));
        [AUTHORIZATION, SERVICE].into_iter().filter_map(copy).collect()
    }

    /// Checks a call that has arrived and attaches its caller. Returns the service that it is for.
    pub fn open(&self, call: &mut Parts) -> Result<Service, Refusal> {
        let header = |name| call.headers.get(name).map_or(&[][..], HeaderValue::as_bytes);
        constant_time::verify_slices_are_equal(header(AUTHORIZATION), self.0.as_bytes()).map_err(|_| {
            Code::Unauthenticated.because("this port is for Sellout's own services, which need one `auth.secret`")
        })?;
        let text = |name| percent_decode(header(name)).decode_utf8().unwrap_or_default();
        let service = text(SERVICE).parse().map_err(|_| Code::NotFound.because("the call names no service"))?;
        if let Ok(id) = text(USER_ID).parse() {
            let roles = text(USER_ROLES).split(',').filter_map(|role| role.parse().ok()).collect();
            call.extensions.insert(Caller { id, roles });
        }
        Ok(service)
    }
}

/// A number that every process with this secret agrees on, and that tells nothing about the secret.
pub fn derive_number(secret: &Secret, purpose: &str) -> u64 {
    derive(secret, purpose).as_ref().iter().take(8).fold(0, |number, &byte| number << 8 | u64::from(byte))
}

fn derive(secret: &Secret, purpose: &str) -> hmac::Tag {
    hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, secret.as_bytes()), purpose.as_bytes())
}
