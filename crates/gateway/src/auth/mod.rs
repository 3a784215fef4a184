//! Who a bearer token names: one of Sellout's own, or one from the shop's login, and not logged out.

mod logouts;
mod shop_login;
mod tokens;

use std::time::Duration;

use jsonwebtoken::errors::ErrorKind;
use sellout_contract::{Caller, Code, Refusal, Secret, Time};
use sellout_runtime::{Live, Peer};

use self::logouts::Logouts;
use self::shop_login::ShopKeys;
pub use self::shop_login::ShopLogin;
pub use self::tokens::{Issued, Tokens};

/// A gateway has to take orders while the account service is down, so it does not wait longer for the logouts.
const CATCH_UP_WITHIN: Duration = Duration::from_secs(1);

pub(crate) struct Authenticator {
    pub(crate) tokens: Tokens,
    shop: ShopKeys,
    logouts: Logouts,
}

pub(crate) struct Verified<'a> {
    pub(crate) caller: Caller,
    token: &'a [u8],
    expires_at: Time,
}

pub(crate) enum Checked<'a> {
    Verified(Verified<'a>),
    /// Not Sellout's own, but it may be the shop's.
    Foreign(&'a [u8]),
}

impl Checked<'_> {
    pub(crate) fn own_caller(&self) -> Option<&Caller> {
        if let Self::Verified(verified) = self { Some(&verified.caller) } else { None }
    }
}

impl Authenticator {
    pub(crate) fn new(secret: &Secret, shop_login: Live<ShopLogin>, account: Peer) -> Self {
        Self { tokens: Tokens::new(secret), shop: ShopKeys::new(shop_login), logouts: Logouts::new(account) }
    }

    /// Takes the value of an `Authorization` header as far as it can without waiting.
    pub(crate) fn verify_own<'a>(&self, authorization: &'a [u8]) -> Result<Checked<'a>, Refusal> {
        const SCHEME: &[u8] = b"Bearer ";
        let token =
            authorization.split_at_checked(SCHEME.len()).filter(|(scheme, _)| scheme.eq_ignore_ascii_case(SCHEME));
        let token =
            token.ok_or_else(|| Code::Unauthenticated.because("Authorization must start with Bearer"))?.1.trim_ascii();
        let is_anothers =
            |error: &ErrorKind| matches!(error, ErrorKind::InvalidSignature | ErrorKind::InvalidAlgorithm);
        match self.tokens.verify(token) {
            Err(error) if is_anothers(error.kind()) && self.shop.is_configured() => Ok(Checked::Foreign(token)),
            own => self.unless_logged_out(token, own.map_err(tokens::refusal)?).map(Checked::Verified),
        }
    }

    pub(crate) async fn finish<'a>(&self, checked: Result<Checked<'a>, Refusal>) -> Result<Verified<'a>, Refusal> {
        match checked? {
            Checked::Verified(verified) => Ok(verified),
            // Boxed, so that every other request's future stays small.
            Checked::Foreign(token) => self.unless_logged_out(token, Box::pin(self.shop.verify(token)).await?),
        }
    }

    fn unless_logged_out<'a>(
        &self,
        token: &'a [u8],
        (caller, expires_at): (Caller, Time),
    ) -> Result<Verified<'a>, Refusal> {
        if self.logouts.contains(token) {
            return Err(Code::Unauthenticated.because("the token has been logged out"));
        }
        Ok(Verified { caller, token, expires_at })
    }

    pub(crate) async fn log_out(&self, verified: Verified<'_>) -> Result<(), Refusal> {
        self.logouts.add(verified.token, verified.expires_at).await
    }

    pub(crate) async fn catch_up(&self) {
        tokio::time::timeout(CATCH_UP_WITHIN, self.logouts.fetch()).await.ok();
    }

    pub(crate) async fn keep_current(&self) {
        tokio::join!(self.logouts.keep_current(), self.shop.keep_current());
    }
}
