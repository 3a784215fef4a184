mod batch;
mod check;
mod holds;
mod payments;
mod queries;
mod queue;
mod tables;

pub(crate) use self::batch::{load, save};
pub(crate) use self::check::check;
pub(crate) use self::holds::{Holds, expired_holds};
pub(crate) use self::payments::*;
pub(crate) use self::queries::*;
pub(crate) use self::queue::*;
pub(crate) use self::tables::*;
