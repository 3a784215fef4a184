mod batch;
mod check;
mod queries;
mod tables;

pub(crate) use self::batch::{load, save};
pub(crate) use self::check::check;
pub(crate) use self::queries::*;
pub(crate) use self::tables::*;
