//! Two numbers that move through the iterative solver together.

use std::ops::{Add, AddAssign, Div, Mul, Sub, SubAssign};

/// One state's value in each of two systems: a vector register, and one fetch from memory.
#[derive(Clone, Copy, Default)]
#[repr(align(16))]
pub(crate) struct Twin(pub [f64; 2]);

impl Twin {
    #[inline]
    pub fn both(value: f64) -> Self {
        Self([value; 2])
    }

    #[inline]
    pub fn with(self, other: Self, combine: impl Fn(f64, f64) -> f64) -> Self {
        Self([combine(self.0[0], other.0[0]), combine(self.0[1], other.0[1])])
    }

    /// The larger of this and the size of `other`. A NaN there is passed over.
    #[inline]
    pub fn widest(self, other: Self) -> Self {
        self.with(other, |most, value| if value.abs() > most { value.abs() } else { most })
    }
}

macro_rules! lane_wise {
    ($($operator:ident $method:ident),*) => {$(
        impl $operator for Twin {
            type Output = Self;
            #[inline]
            fn $method(self, other: Self) -> Self {
                self.with(other, f64::$method)
            }
        }
    )*};
}
lane_wise!(Add add, Sub sub, Mul mul, Div div);

impl AddAssign for Twin {
    #[inline]
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl SubAssign for Twin {
    #[inline]
    fn sub_assign(&mut self, other: Self) {
        *self = *self - other;
    }
}
