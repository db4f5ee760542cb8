//! The short way to count tables, which numbers no runs and moves only a few words for each.
//!
//! A `sorter` decodes any part of any table into a `lot` for each share. A `share` gets its lots in
//! the order of the input, through the `post` on threads or as `bundle`s on a cluster. At the end,
//! the `summary` of each is added up. Sums depend on neither the number of threads nor of shares.
//!
//! Nothing here words a fault. Whatever is wrong is a [`Setback`], and the full reading then
//! names the first.

mod bundle;
mod lot;
mod naming;
mod pile;
mod rules;
mod share;
mod sorter;
mod stitcher;
mod summary;
mod threads;

pub use bundle::{Bundle, Scatter, gather};
pub use rules::{Rules, Setback};
pub use summary::Summary;
pub(super) use threads::count_on_threads;
