//! The conversations of data sets, whose calls may be written out in the replies.
