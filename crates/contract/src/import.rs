//! Loading a file, which applies whole or not at all.

use std::fmt;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{BuyerId, Holder};

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct ImportReport {
    pub outcome: ImportOutcome,
    /// For people.
    pub summary: String,
    #[schema(example = "CSV in UTF-8")]
    pub read_as: String,
    pub rows: usize,
    /// The rows that change something.
    pub changed: usize,
    /// The first 100.
    pub changes: Vec<FileChange>,
    /// The first 100.
    pub problems: Vec<FileProblem>,
    pub problem_count: usize,
    pub notes: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum ImportOutcome {
    Previewed,
    Applied,
    /// The shop already is as the file says.
    Unchanged,
    /// These credits have been given before.
    AlreadyImported,
    /// The file has problems, and nothing was changed.
    Refused,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct FileChange {
    pub line: u64,
    /// The SKU or buyer.
    pub name: String,
    pub detail: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct FileProblem {
    /// Null if it is about the whole file.
    #[schema(required)]
    pub line: Option<u64>,
    pub detail: String,
}

/// A file's rows, for a ledger.
#[derive(Debug, Serialize, Deserialize)]
pub struct LedgerImport {
    pub admin: BuyerId,
    pub rows: Vec<(Holder, i64)>,
    pub meaning: ImportMeaning,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum ImportMeaning {
    /// Each amount is all that its holder is to have been given, including what has been taken since.
    Supply,
    /// Each amount is added. The same rows apply once, whoever brings them, unless `again` has a key of its own.
    Credit { again: Option<String> },
}

/// How a ledger stands before an import.
#[derive(Debug, Serialize, Deserialize)]
pub struct ImportPreview {
    /// For each row, its holder's balance and supply.
    pub standings: Vec<(i64, i64)>,
    pub is_repeat: bool,
}

impl FileProblem {
    pub fn whole(detail: impl Into<String>) -> Self {
        Self { line: None, detail: detail.into() }
    }
}

impl fmt::Display for FileProblem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.line.iter().try_for_each(|line| write!(f, "line {line}: "))?;
        f.write_str(&self.detail)
    }
}
