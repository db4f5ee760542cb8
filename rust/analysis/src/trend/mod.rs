//! Series by date and the dates at which they changed, and where the time of runs goes.

mod changes;
mod columns;
mod search;
mod spells;
mod sums;
mod time_spent;
mod timeline;
mod topics;
mod waiting;

pub use changes::{Change, Series, Trend};
pub use columns::Measure;
pub use spells::ProgramTime;
pub use time_spent::TimeSpent;
