//! What the money bought.
