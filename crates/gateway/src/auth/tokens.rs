use std::time::Duration;

use jsonwebtoken::errors::{Error, ErrorKind};
use jsonwebtoken::{Algorithm, DecodingKey, EncodingKey, Header, Validation};
use sellout_contract::{BuyerId, Caller, Code, Refusal, Role, Secret, Time};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// Signs and verifies Sellout's own tokens.
pub struct Tokens {
    signing: EncodingKey,
    verifying: DecodingKey,
    validation: Validation,
}

#[derive(Serialize, ToSchema)]
pub struct Issued {
    pub token: String,
    pub expires_at: Time,
}

#[derive(Serialize)]
struct IssuedClaims<'a> {
    sub: &'a BuyerId,
    exp: i64,
    roles: &'a [Role],
    /// Without it, two logins in one second would get the same token, and one logout would end both.
    jti: String,
}

#[derive(Deserialize)]
struct Claims {
    sub: BuyerId,
    exp: Option<f64>,
    /// A shop may have roles of its own, which mean nothing here.
    roles: Option<Vec<String>>,
}

impl Tokens {
    pub fn new(secret: &Secret) -> Self {
        let secret = secret.as_bytes();
        let keys =
            EncodingKey::from_secret(secret).and_then(|signing| Ok((signing, DecodingKey::from_secret(secret)?)));
        let (signing, verifying) = keys.expect("a secret is long enough for HS256");
        Self { signing, verifying, validation: strict_validation(Algorithm::HS256) }
    }

    pub fn issue(&self, buyer: &BuyerId, roles: &[Role], ttl: Duration) -> Result<Issued, Refusal> {
        let exp = Time::now().checked_add(ttl).map(|end| (end.millis() + 999) / 1000);
        let end = exp.and_then(|exp| Some((exp, Time::from_millis(exp * 1000)?)));
        let (exp, expires_at) = end.ok_or_else(|| Code::Invalid.because("a token cannot last that long"))?;
        let token = jsonwebtoken::encode(
            &Header::default(),
            &IssuedClaims { sub: buyer, exp, roles, jti: format!("{:x}", fastrand::u64(..)) },
            &self.signing,
        );
        Ok(Issued { token: token.expect("HS256 signs any claims"), expires_at })
    }

    /// Gives the caller, and when the token expires.
    pub(super) fn verify(&self, token: &[u8]) -> Result<(Caller, Time), Error> {
        let Claims { sub, exp, roles } = jsonwebtoken::decode(token, &self.verifying, &self.validation)?.claims;
        let roles = roles.iter().flatten().filter_map(|role| role.parse().ok()).collect();
        Ok((Caller { id: sub, roles }, expiry(exp)))
    }
}

pub(super) fn strict_validation(algorithm: Algorithm) -> Validation {
    let mut validation = Validation::new(algorithm);
    validation.validate_nbf = true;
    validation.validate_aud = false;
    validation.leeway = 0;
    // The library counts whole seconds, and would accept a token throughout the second in which it expires.
    validation.reject_tokens_expiring_in_less_than = 1;
    validation
}

/// Never earlier than the library takes `exp` to be.
pub(super) fn expiry(exp: Option<f64>) -> Time {
    exp.and_then(|seconds| Time::from_millis((seconds.ceil() * 1000.0) as i64)).unwrap_or(Time::LATEST)
}

pub(super) fn refusal(error: Error) -> Refusal {
    let cause = match error.kind() {
        ErrorKind::ExpiredSignature => "has expired",
        ErrorKind::ImmatureSignature => "is not valid yet",
        ErrorKind::InvalidSignature => "is not signed with a secret or key of this shop",
        ErrorKind::InvalidIssuer => "is from another issuer",
        ErrorKind::InvalidAudience => "is meant for another audience",
        ErrorKind::InvalidAlgorithm => "is not signed with HS256",
        ErrorKind::MissingRequiredClaim(claim) => &format!("has no valid `{claim}`"),
        ErrorKind::Json(error) => &format!("cannot be read: {error}"),
        _ => "is not a JWT",
    };
    Code::Unauthenticated.because(format!("the token {cause}"))
}
