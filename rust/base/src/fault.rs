//! The one type of fault: a kind, a file, a place in it, and the facts.
//!
//! A module declares what can go wrong in it as a type of its own, with the sentence beside the
//! fields, and marks that type as [`Facts`]. Only `Display` makes text, and nothing reads it back.

use std::error::Error;
use std::path::Path;
use std::sync::Arc;
use std::{fmt, io};

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::place::Place;
use crate::quoting::{is_quoting, unquoted};

pub type Result<T, E = Fault> = std::result::Result<T, E>;

/// What callers may act on. Each is one exception in Python.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Kind {
    NotFound,
    /// Data or options that cannot be used as they are.
    Input,
    Taxonomy,
    /// A matrix that is not an absorbing chain.
    Chain,
    NotConverged,
    /// Raised by the caller's own code (a callback, a store, Ctrl-C) and handed back untouched.
    Caller,
    /// Another worker failed first; its fault is the one that callers see.
    Stopped,
}

/// What went wrong, and how to mend it. The file and the place are no part of it.
pub trait Facts: Error + Send + Sync + Sized + 'static {
    fn kind(&self) -> Kind {
        Kind::Input
    }

    fn in_file(self, file: impl AsRef<Path>) -> Fault {
        Fault::from(self).in_file(file)
    }
}

/// Returns this fault, or these facts as one, unless the condition holds.
#[macro_export]
macro_rules! ensure {
    ($holds:expr, $fault:expr) => {
        if !$holds {
            return Err($fault.into());
        }
    };
}

/// Boxed, so that a `Result` on a hot path stays small.
#[derive(Clone, Debug)]
pub struct Fault(Box<Parts>);

#[derive(Clone, Debug)]
struct Parts {
    kind: Kind,
    file: Option<String>,
    place: Option<Place>,
    facts: Arc<dyn Error + Send + Sync>,
}

#[derive(Debug, thiserror::Error)]
enum General {
    #[error("no such file or folder. Check the path.")]
    NotFound,
    #[error("stopped")]
    Stopped,
    /// The facts of a fault from another process, whose types stay there.
    #[error("{}", if is_quoting() { whole } else { bare })]
    Relayed { whole: String, bare: String },
}

impl<F: Facts> From<F> for Fault {
    #[cold]
    fn from(facts: F) -> Self {
        Self::new(facts.kind(), facts)
    }
}

impl Fault {
    /// For a library's error, which is its own facts.
    pub fn new(kind: Kind, facts: impl Error + Send + Sync + 'static) -> Self {
        Self(Box::new(Parts { kind, file: None, place: None, facts: Arc::new(facts) }))
    }

    pub fn io(path: &Path, error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::NotFound => Self::new(Kind::NotFound, General::NotFound),
            _ => Self::new(Kind::Input, error),
        }
        .in_file(path)
    }

    pub fn stopped() -> Self {
        Self::new(Kind::Stopped, General::Stopped)
    }

    /// `file` may also be the name of a table that is in no file.
    pub fn in_file(mut self, file: impl AsRef<Path>) -> Self {
        self.0.file = Some(file.as_ref().display().to_string());
        self
    }

    pub fn at(mut self, place: impl Into<Option<Place>>) -> Self {
        self.0.place = place.into();
        self
    }

    pub fn of_kind(mut self, kind: Kind) -> Self {
        self.0.kind = kind;
        self
    }

    pub fn kind(&self) -> Kind {
        self.0.kind
    }

    pub fn file(&self) -> Option<&str> {
        self.0.file.as_deref()
    }

    pub fn place(&self) -> Option<&Place> {
        self.0.place.as_ref()
    }

    /// The facts, if they are of this type.
    pub fn facts<F: Error + 'static>(&self) -> Option<&F> {
        self.0.facts.downcast_ref()
    }

    /// Whether it lies in the data, so that leaving some of that out would let the work go on.
    pub fn is_in_the_data(&self) -> bool {
        matches!(self.kind(), Kind::Input | Kind::NotFound)
    }

    pub fn is_stopped(&self) -> bool {
        self.kind() == Kind::Stopped
    }

    /// The facts alone and with no full stop, for a list of what was skipped.
    pub fn reason(&self) -> String {
        self.0.facts.to_string().trim_end_matches('.').to_owned()
    }

    /// As [`Self::reason`], without the lines and cells that it quotes.
    pub fn bare_reason(&self) -> String {
        unquoted(|| self.reason())
    }
}

/// `FILE, PLACE: facts`. With `{:#}` it has no full stop, and fits inside another sentence.
impl fmt::Display for Fault {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.file(), self.place()) {
            (Some(file), Some(place)) => write!(out, "{file}, {place}: ")?,
            (Some(file), None) => write!(out, "{file}: ")?,
            (None, Some(place)) => write!(out, "{place}: ")?,
            (None, None) => {}
        }
        if out.alternate() { out.write_str(&self.reason()) } else { self.0.facts.fmt(out) }
    }
}

impl Error for Fault {}

impl Serialize for Fault {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        let facts = || self.0.facts.to_string();
        (self.kind(), self.file(), self.place(), facts(), unquoted(facts)).serialize(to)
    }
}

impl<'de> Deserialize<'de> for Fault {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let (kind, file, place, whole, bare) = Deserialize::deserialize(from)?;
        let facts = Arc::new(General::Relayed { whole, bare });
        Ok(Self(Box::new(Parts { kind, file, place, facts })))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::message::{decode, encode};

    #[derive(Debug, PartialEq, thiserror::Error)]
    #[error("{0} cells: too many. Quote them.")]
    struct Cells(usize);

    impl Facts for Cells {}

    #[test]
    fn a_fault_keeps_its_parts_apart() {
        let fault = Cells(7).in_file("a: b.csv").at(Place::Line(3));
        assert_eq!(fault.facts(), Some(&Cells(7)));
        assert_eq!(fault.to_string(), "a: b.csv, line 3: 7 cells: too many. Quote them.");
        assert_eq!(format!("{fault:#}"), "a: b.csv, line 3: 7 cells: too many. Quote them");

        let sent: Fault = decode("t", &encode("t", &fault).unwrap()).unwrap();
        assert_eq!((sent.kind(), sent.file()), (Kind::Input, Some("a: b.csv")));
        assert_eq!(sent.place(), Some(&Place::Line(3)));
        assert_eq!(sent.reason(), "7 cells: too many. Quote them");
    }

    #[derive(Debug, thiserror::Error)]
    #[error("{} is no row.", crate::quote(.0))]
    struct Line(String);

    impl Facts for Line {}

    #[test]
    fn a_quote_is_masked_before_it_is_cut_and_can_be_left_out() {
        let start = "a ".repeat(33);
        let fault = Fault::from(Line(format!("{start}ghp_{}", "a1".repeat(18))));
        let sent: Fault = decode("t", &encode("t", &fault).unwrap()).unwrap();
        for fault in [fault, sent] {
            assert_eq!(fault.reason(), format!("'{start}[masked]' is no row"));
            assert_eq!(fault.bare_reason(), "'…' is no row");
        }
    }
}
