//! Reads request bodies within a size and a time.

use std::error::Error;
use std::time::Duration;

use bytes::Bytes;
use http_body::Body;
use http_body_util::{BodyExt, LengthLimitError, Limited};
use sellout_contract::{Code, Refusal};
use tokio::time::timeout;

const DISCARD_BYTES: usize = 32 << 20;

pub trait Inbound: Body<Data = Bytes, Error: Error + Send + Sync> + Send + Unpin + 'static {}

impl<B: Body<Data = Bytes, Error: Error + Send + Sync> + Send + Unpin + 'static> Inbound for B {}

pub(crate) async fn read(mut body: impl Inbound, limit: usize, within: Duration) -> Result<Bytes, Refusal> {
    if body.size_hint().lower() <= limit as u64 {
        match timeout(within, Limited::new(&mut body, limit).collect()).await {
            Ok(Ok(whole)) => return Ok(whole.to_bytes()),
            Ok(Err(error)) if error.is::<LengthLimitError>() => {}
            Ok(Err(error)) => return Err(Code::Malformed.because(format!("the body could not be read: {error}"))),
            Err(_) => return Err(Code::Malformed.because(format!("the body did not arrive within {within:?}"))),
        }
    }
    discard(body, within);
    Err(Code::TooLarge.because(format!("the body must have at most {} KiB", limit >> 10)))
}

/// Lets a refused client finish sending. Closing on it would reset the connection before it had read why.
pub(crate) fn discard(body: impl Inbound, within: Duration) {
    if !body.is_end_stream() {
        let mut rest = Limited::new(body, DISCARD_BYTES);
        tokio::spawn(timeout(within, async move { while let Some(Ok(_)) = rest.frame().await {} }));
    }
}
