//! What the money bought: sums over the ledger, and the spending that could be avoided.

mod cases;
mod picture;
mod sums;
mod waste;

pub use cases::{Case, WasteKind};
pub use picture::{LargeBlock, Picture};
pub use sums::{ProgramSum, Sums};
pub use waste::{Waste, Wastes};
