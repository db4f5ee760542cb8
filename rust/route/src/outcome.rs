//! One thing that a router learns from.

use markov_base::{Result, ensure};

use crate::objection::Objection;
use crate::vector::Vector;
use crate::votes::FIRST_TURN;
use crate::words::table_of;

/// Where a request belonged, or where the coordinator sent it.
#[derive(Clone, Copy)]
pub struct RouteOutcome<'a> {
    pub destination: &'a str,
    pub category: Option<&'a str>,
    pub previous: Option<&'a str>,
    pub text: Option<&'a str>,
    /// With one, the text is kept as an example.
    pub vector: Option<&'a Vector>,
    pub count: u64,
    pub reviewed: bool,
}

pub fn is_blank(name: &str) -> bool {
    name.trim().is_empty()
}

impl RouteOutcome<'_> {
    pub(crate) fn check(&self) -> Result<()> {
        let has_request = self.category.is_some() || self.text.is_some();
        ensure!(has_request || self.count == 0, Objection::EmptyOutcome);
        ensure!(!self.category.is_some_and(is_blank), Objection::BlankCategory);
        Ok(())
    }

    pub(crate) fn after(&self) -> &str {
        self.previous.unwrap_or(FIRST_TURN)
    }

    /// Where its words are counted, given its destination's number.
    pub(crate) fn table(&self, number: u32) -> u32 {
        table_of(number, self.previous == Some(self.destination))
    }
}
