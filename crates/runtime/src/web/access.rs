//! A route says who may call it by the extractor that it takes. Only the gateway can attach a [`Caller`].

use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use sellout_contract::{BuyerId, Caller, Code};

use super::Problem;

/// Anyone with a valid token.
pub struct Signed(pub Caller);

pub struct Buyer(pub BuyerId);

pub struct Admin(pub BuyerId);

/// An admin or a payment system.
pub struct Cashier(pub Caller);

fn unauthenticated() -> Problem {
    Code::Unauthenticated.because("send a token as Authorization: Bearer").into()
}

pub fn require_admin(caller: Option<&Caller>) -> Result<&Caller, Problem> {
    let admin = Some(caller.ok_or_else(unauthenticated)?).filter(|caller| caller.is_admin());
    Ok(admin.ok_or_else(|| Code::Forbidden.because("this needs a token with the ADMIN role"))?)
}

impl<S: Sync> FromRequestParts<S> for Signed {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Problem> {
        parts.extensions.remove().map(Self).ok_or_else(unauthenticated)
    }
}

impl<S: Sync> FromRequestParts<S> for Buyer {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, Problem> {
        let Signed(caller) = Signed::from_request_parts(parts, state).await?;
        if !caller.may_buy() {
            return Err(Code::Forbidden.because("a token with only the PAYMENTS role is not a buyer").into());
        }
        Ok(Self(caller.id))
    }
}

impl<S: Sync> FromRequestParts<S> for Admin {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Problem> {
        require_admin(parts.extensions.get()).map(|admin| Self(admin.id.clone()))
    }
}

impl<S: Sync> FromRequestParts<S> for Cashier {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, Problem> {
        let Signed(caller) = Signed::from_request_parts(parts, state).await?;
        if !caller.is_staff() {
            return Err(Code::Forbidden.because("this needs a token with the ADMIN or the PAYMENTS role").into());
        }
        Ok(Self(caller))
    }
}
