//! Routes requests from counts, and says why.

mod bayes;
mod blend;
mod decide;
mod decision;
mod features;
mod lessons;
mod likeness;
mod objection;
mod outcome;
mod query;
mod rank;
mod replay;
mod router;
mod router_file;
mod shelves;
mod summary;
mod vector;
mod votes;
mod words;

pub use decision::Decision;
pub use outcome::RouteOutcome;
pub use query::{Guess, Query};
pub use replay::{Labelled, Replay, Replayed, Response};
pub use router::{Encoder, Router, Settings};
pub use shelves::sample;
pub use vector::Vector;
