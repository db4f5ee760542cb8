//! What an encoder makes of a text.

use std::fmt::Write;
use std::sync::Arc;

/// The length of every vector, but for rounding.
pub const UNIT: f64 = 127.0;
/// So that a product fits in `i32` whatever the parts are.
const MAX_PARTS: usize = 1 << 16;

/// Whole numbers, so that sums are exact in any order of learning and forgetting.
#[derive(Clone)]
pub struct Vector(Arc<[i8]>);

impl Vector {
    pub fn from_bytes(bytes: &[u8]) -> Option<Self> {
        let is_sound = bytes.len() <= MAX_PARTS && bytes.iter().any(|&byte| byte != 0);
        is_sound.then(|| Self(bytes.iter().map(|&byte| byte as i8).collect()))
    }

    pub(crate) fn from_hex(digits: &str) -> Option<Self> {
        let byte = |at| u8::from_str_radix(digits.get(at..at + 2)?, 16).ok();
        Self::from_bytes(&(0..digits.len()).step_by(2).map(byte).collect::<Option<Vec<_>>>()?)
    }

    pub(crate) fn to_hex(&self) -> String {
        let mut digits = String::with_capacity(2 * self.0.len());
        for part in self.parts() {
            write!(digits, "{part:02x}").expect("a string takes any text");
        }
        digits
    }

    #[inline]
    pub fn parts(&self) -> &[i8] {
        &self.0
    }

    #[inline]
    pub(crate) fn dot(&self, other: &Self) -> i32 {
        self.parts().iter().zip(other.parts()).map(|(&a, &b)| i32::from(a) * i32::from(b)).sum()
    }

    pub(crate) fn cosine(&self, other: &Self) -> f64 {
        let lengths = f64::from(self.dot(self)) * f64::from(other.dot(other));
        f64::from(self.dot(other)) / lengths.sqrt()
    }
}
