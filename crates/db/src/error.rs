pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Errors are told apart by what the caller should do next.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    /// Another transaction came first. Nothing was saved: decide again.
    #[error("{0}")]
    Conflict(String),
    /// Another transaction held a lock for too long. Nothing was saved: try once more.
    #[error("{0}")]
    Busy(String),
    /// The database cannot be used for now, whatever is asked of it. Nothing was saved.
    #[error("{0}")]
    Unavailable(String),
    /// The commit failed, and may or may not have been saved.
    #[error("{0}")]
    CommitUnknown(String),
    /// This work is at fault, and would fail again. Nothing was saved.
    #[error("{0}")]
    Rejected(String),
    #[error("the {service} data has format {found}, and this Sellout reads formats up to {known}: run a newer version")]
    TooNew { service: &'static str, found: usize, known: usize },
    /// A setting that no retry can mend.
    #[error("{0}")]
    Misconfigured(String),
}

impl Error {
    pub(crate) fn row_gone(table: &str) -> Self {
        Self::Conflict(format!("a row of {table} has gone"))
    }
}
