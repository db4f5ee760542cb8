//! Routes requests from counts, and says why.

mod bayes;
mod decide;
mod decision;
mod features;
mod lessons;
mod objection;
mod query;
mod rank;
mod replay;
mod router;
mod router_file;
mod summary;
mod votes;
mod words;

pub use decision::Decision;
pub use lessons::RouteOutcome;
pub use query::{Guess, Query};
pub use replay::{Labelled, Replay, Replayed, Response};
pub use router::{Router, Settings};
