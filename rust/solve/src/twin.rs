//! Two numbers that move through the iterative solver together.

use std::ops::{Add, AddAssign, Div, Mul, Sub, SubAssign};

/// One state's value in each of `N` systems.
#[derive(Clone, Copy)]
pub(crate) struct Lanes<const N: usize>(pub [f64; N]);

/// Two take one vector register, and one fetch from memory.
pub(crate) type Twin = Lanes<2>;

impl<const N: usize> Default for Lanes<N> {
    #[inline]
    fn default() -> Self {
        Self::all(0.0)
    }
}

impl<const N: usize> Lanes<N> {
    #[inline]
    pub fn all(value: f64) -> Self {
        Self([value; N])
    }

    #[inline]
    pub fn with(self, other: Self, combine: impl Fn(f64, f64) -> f64) -> Self {
        Self(std::array::from_fn(|lane| combine(self.0[lane], other.0[lane])))
    }

    /// The larger of this and the size of `other`. A NaN there is passed over.
    #[inline]
    pub fn widest(self, other: Self) -> Self {
        self.with(other, |most, value| if value.abs() > most { value.abs() } else { most })
    }
}

macro_rules! lane_wise {
    ($($operator:ident $method:ident),*) => {$(
        impl<const N: usize> $operator for Lanes<N> {
            type Output = Self;
            #[inline]
            fn $method(self, other: Self) -> Self {
                self.with(other, f64::$method)
            }
        }
    )*};
}
lane_wise!(Add add, Sub sub, Mul mul, Div div);

impl<const N: usize> AddAssign for Lanes<N> {
    #[inline]
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl<const N: usize> SubAssign for Lanes<N> {
    #[inline]
    fn sub_assign(&mut self, other: Self) {
        *self = *self - other;
    }
}
