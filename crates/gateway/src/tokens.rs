use std::time::Duration;

use jsonwebtoken::errors::ErrorKind;
use jsonwebtoken::{Algorithm, DecodingKey, EncodingKey, Header, Validation};
use sellout_contract::{BuyerId, Caller, Code, Refusal, Role, Secret, Time};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// Signs and verifies HS256 tokens.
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
}

#[derive(Deserialize)]
struct Claims {
    sub: BuyerId,
    /// A shop may have roles of its own, which mean nothing here.
    roles: Option<Vec<String>>,
}

impl Tokens {
    pub fn new(secret: &Secret) -> Self {
        let secret = secret.as_bytes();
        let mut validation = Validation::new(Algorithm::HS256);
        validation.validate_nbf = true;
        validation.validate_aud = false;
        validation.leeway = 0;
        // The library counts whole seconds, and would accept a token throughout the second in which it expires.
        validation.reject_tokens_expiring_in_less_than = 1;
        let keys =
            EncodingKey::from_secret(secret).and_then(|signing| Ok((signing, DecodingKey::from_secret(secret)?)));
        let (signing, verifying) = keys.expect("a secret is long enough for HS256");
        Self { signing, verifying, validation }
    }

    pub fn issue(&self, buyer: &BuyerId, roles: &[Role], ttl: Duration) -> Result<Issued, Refusal> {
        let exp = Time::now().checked_add(ttl).map(|end| (end.millis() + 999) / 1000);
        let end = exp.and_then(|exp| Some((exp, Time::from_millis(exp * 1000)?)));
        let (exp, expires_at) = end.ok_or_else(|| Code::Invalid.because("a token cannot last that long"))?;
        let token = jsonwebtoken::encode(&Header::default(), &IssuedClaims { sub: buyer, exp, roles }, &self.signing);
        Ok(Issued { token: token.expect("HS256 signs any claims"), expires_at })
    }

    /// Verifies the value of an `Authorization` header.
    pub(crate) fn verify(&self, authorization: &[u8]) -> Result<Caller, Refusal> {
        const SCHEME: &[u8] = b"Bearer ";
        let (_, token) = authorization
            .split_at_checked(SCHEME.len())
            .filter(|(scheme, _)| scheme.eq_ignore_ascii_case(SCHEME))
            .ok_or_else(|| Code::Unauthenticated.because("Authorization must start with Bearer"))?;
        let verified = jsonwebtoken::decode(token.trim_ascii(), &self.verifying, &self.validation);
        let Claims { sub, roles } =
            verified.map_err(|error| Code::Unauthenticated.because(explain(error.kind())))?.claims;
        Ok(Caller { id: sub, roles: roles.iter().flatten().filter_map(|role| role.parse().ok()).collect() })
    }
}

fn explain(error: &ErrorKind) -> String {
    let cause = match error {
        ErrorKind::ExpiredSignature => "has expired",
        ErrorKind::ImmatureSignature => "is not valid yet",
        ErrorKind::InvalidSignature => "is not signed with this shop's secret",
        ErrorKind::InvalidAlgorithm => "is not signed with HS256",
        ErrorKind::MissingRequiredClaim(claim) => &format!("has no valid `{claim}`"),
        ErrorKind::Json(error) => &format!("cannot be read: {error}"),
        _ => "is not a JWT",
    };
    format!("the token {cause}")
}
