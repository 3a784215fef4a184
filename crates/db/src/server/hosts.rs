use std::fmt;
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::{Error, Result};

/// A primary and its standbys, in any order. Each has its name, for messages, and how to reach it.
pub(crate) struct Hosts<Config> {
    pub(crate) all: Vec<(String, Config)>,
    /// The host that last took writes, which is tried first.
    writable: AtomicUsize,
}

impl<Config> Hosts<Config> {
    pub(crate) fn new(names: &str, configure: impl Fn(&str) -> Result<Config, String>) -> Result<Self, String> {
        let all = names.split(',').map(|name| Ok((name.to_owned(), configure(name)?)));
        Ok(Self { all: all.collect::<Result<_, String>>()?, writable: AtomicUsize::new(0) })
    }

    /// Gives the first that `open` accepts. It is called with a host's index too.
    pub(crate) fn open_writable<Link>(&self, open: impl Fn(&Config, usize) -> Result<Link>) -> Result<Link> {
        let (first, mut failures) = (self.writable.load(Ordering::Relaxed), Vec::new());
        for index in (first..self.all.len()).chain(0..first) {
            let (name, config) = &self.all[index];
            match open(config, index) {
                Ok(link) => {
                    self.writable.store(index, Ordering::Relaxed);
                    return Ok(link);
                }
                Err(Error::Misconfigured(cause)) => return Err(Error::Misconfigured(format!("{name}: {cause}"))),
                Err(error) => failures.push(format!("{name}: {error}")),
            }
        }
        Err(Error::Unavailable(failures.join("; ")))
    }

    pub(crate) fn has_moved_from(&self, index: usize) -> bool {
        index != self.writable.load(Ordering::Relaxed)
    }
}

/// Never the login.
impl<Config> fmt::Debug for Hosts<Config> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.all.iter().map(|(name, _)| name)).finish()
    }
}
