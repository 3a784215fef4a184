use std::time::Duration;

use tokio::runtime::{Builder, Runtime};
use tokio::time::timeout;

use crate::{Error, Result};

/// Drives one connection on the thread that uses it, which spares each round trip a hop to another thread and back.
pub(crate) struct Driver(Option<Runtime>);

impl Driver {
    pub(crate) fn new() -> Result<Self> {
        let runtime = Builder::new_current_thread().enable_all().build();
        Ok(Self(Some(runtime.map_err(|error| Error::Unavailable(error.to_string()))?)))
    }

    pub(crate) fn runtime(&self) -> &Runtime {
        self.0.as_ref().expect("the runtime is only taken by `drop`")
    }

    pub(crate) fn run<T>(&self, within: Duration, work: impl Future<Output = Result<T>>) -> Result<T> {
        let outcome = self.runtime().block_on(async { timeout(within, work).await });
        outcome.map_err(|_| Error::Unavailable(format!("the server did not answer within {within:?}")))?
    }
}

/// A runtime that is simply dropped waits for its threads, which an async task may not do.
impl Drop for Driver {
    fn drop(&mut self) {
        self.0.take().into_iter().for_each(Runtime::shutdown_background);
    }
}
