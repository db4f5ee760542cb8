//! A number or a date may be written under either of two conventions.

/// A cell's value under both, under only one, or under each.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Twofold<T> {
    Plain(T),
    Only(usize, T),
    Either([T; 2]),
}

impl<T: Copy + PartialEq> Twofold<T> {
    pub fn of(values: [Option<T>; 2]) -> Option<Self> {
        Some(match values {
            [Some(a), Some(b)] if a == b => Self::Plain(a),
            [Some(a), Some(b)] => Self::Either([a, b]),
            [Some(a), None] => Self::Only(0, a),
            [None, b] => Self::Only(1, b?),
        })
    }

    pub fn under(self, convention: usize) -> T {
        match self {
            Self::Plain(value) | Self::Only(_, value) => value,
            Self::Either(values) => values[convention],
        }
    }
}
