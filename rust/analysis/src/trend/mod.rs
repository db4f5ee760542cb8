//! Where the time goes, and series by date.
