//! Values as bytes, for another process: a worker's answers, and pickled archives.
//!
//! Fields follow each other without names, so both sides must agree on the layout. A message
//! therefore starts with a tag that names its version, and ends with a checksum.

mod arrow;

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use hashbrown::HashMap;
use xxhash_rust::xxh3::xxh3_64;

use crate::parallel::lock;

/// `None` from `take` means that the bytes are not such a value.
pub trait Wire: Sized {
    fn put(&self, out: &mut Writer);

    fn take(from: &mut Reader<'_>) -> Option<Self>;

    fn put_all(values: &[Self], out: &mut Writer) {
        values.iter().for_each(|value| value.put(out));
    }

    fn take_all(count: usize, from: &mut Reader<'_>) -> Option<Vec<Self>> {
        let mut values = Vec::with_capacity(count.min(from.bytes.len()));
        for _ in 0..count {
            values.push(Self::take(from)?);
        }
        Some(values)
    }
}

#[derive(Default)]
pub struct Writer {
    bytes: Vec<u8>,
    last_file: Option<Arc<Path>>,
    failure: Option<String>,
}

pub struct Reader<'a> {
    bytes: &'a [u8],
    last_file: Option<Arc<Path>>,
}

impl Writer {
    pub fn slice<T: Wire>(&mut self, values: &[T]) {
        values.len().put(self);
        T::put_all(values, self);
    }
}

impl<'a> Reader<'a> {
    /// What [`Writer::slice`] wrote of bytes, without a copy.
    pub fn slice(&mut self) -> Option<&'a [u8]> {
        let len = usize::take(self)?;
        self.bytes.split_off(..len)
    }
}

/// Fails only for an Arrow column that has no stored form.
pub fn encode(tag: &str, value: &impl Wire) -> crate::Result<Vec<u8>> {
    let mut out = Writer::default();
    out.slice(tag.as_bytes());
    value.put(&mut out);
    xxh3_64(&out.bytes).put(&mut out);
    match out.failure {
        None => Ok(out.bytes),
        Some(cause) => Err(crate::Error::Input(format!("a column cannot be sent: {cause}"))),
    }
}

pub fn tag(bytes: &[u8]) -> Option<&str> {
    str::from_utf8(Reader { bytes, last_file: None }.slice()?).ok()
}

pub fn decode<T: Wire>(tag: &str, bytes: &[u8]) -> Option<T> {
    let (bytes, checksum) = bytes.split_last_chunk()?;
    let mut from = Reader { bytes, last_file: None };
    let is_sound = from.slice()? == tag.as_bytes() && xxh3_64(bytes).to_le_bytes() == *checksum;
    is_sound.then(|| T::take(&mut from))?.filter(|_| from.bytes.is_empty())
}

/// Implements [`Wire`] for a struct. Fields that it goes `without` arrive as their default.
macro_rules! wire_struct {
    ($type:ty { $($field:tt),+ } $(without { $($local:ident),+ })?) => {
        impl $crate::wire::Wire for $type {
            #[inline]
            fn put(&self, out: &mut $crate::wire::Writer) {
                $($crate::wire::Wire::put(&self.$field, out);)*
            }

            #[inline]
            fn take(from: &mut $crate::wire::Reader<'_>) -> Option<Self> {
                Some(Self {
                    $($field: $crate::wire::Wire::take(from)?,)*
                    $($($local: Default::default(),)+)?
                })
            }
        }
    };
}

/// Implements [`Wire`] for an enum. Each variant has its number, and a name for each field.
macro_rules! wire_enum {
    ($type:ty {
        $($number:literal: $variant:ident $(($($item:ident),+))? $({ $($field:ident),+ })?),+
    }) => {
        impl $crate::wire::Wire for $type {
            fn put(&self, out: &mut $crate::wire::Writer) {
                match self {
                    $(Self::$variant $(($($item),+))? $({ $($field),+ })? => {
                        <u8 as $crate::wire::Wire>::put(&$number, out);
                        $($($crate::wire::Wire::put($item, out);)+)?
                        $($($crate::wire::Wire::put($field, out);)+)?
                    })+
                }
            }

            fn take(from: &mut $crate::wire::Reader<'_>) -> Option<Self> {
                match <u8 as $crate::wire::Wire>::take(from)? {
                    $($number => {
                        $($(let $item = $crate::wire::Wire::take(from)?;)+)?
                        $($(let $field = $crate::wire::Wire::take(from)?;)+)?
                        Some(Self::$variant $(($($item),+))? $({ $($field),+ })?)
                    })+
                    _ => None,
                }
            }
        }
    };
}

pub(crate) use {wire_enum, wire_struct};

macro_rules! numbers {
    ($($type:ty),+) => {$(
        impl Wire for $type {
            #[inline]
            fn put(&self, out: &mut Writer) {
                out.bytes.extend_from_slice(&self.to_le_bytes());
            }

            #[inline]
            fn take(from: &mut Reader<'_>) -> Option<Self> {
                let (bytes, rest) = from.bytes.split_first_chunk()?;
                from.bytes = rest;
                Some(Self::from_le_bytes(*bytes))
            }

            fn put_all(values: &[Self], out: &mut Writer) {
                out.bytes.extend(values.iter().flat_map(|value| value.to_le_bytes()));
            }

            fn take_all(count: usize, from: &mut Reader<'_>) -> Option<Vec<Self>> {
                let bytes = from.bytes.split_off(..count.checked_mul(size_of::<Self>())?)?;
                Some(bytes.as_chunks().0.iter().map(|&bytes| Self::from_le_bytes(bytes)).collect())
            }
        }
    )+};
}

numbers!(u8, u16, u32, u64, u128, i32, i64, f64);

/// Seven bits a byte: most lengths and positions are small.
impl Wire for usize {
    #[inline]
    fn put(&self, out: &mut Writer) {
        let mut rest = *self;
        while rest >= 0x80 {
            out.bytes.push(rest as u8 | 0x80);
            rest >>= 7;
        }
        out.bytes.push(rest as u8);
    }

    #[inline]
    fn take(from: &mut Reader<'_>) -> Option<Self> {
        let mut value = 0;
        for shift in (0..Self::BITS).step_by(7) {
            let byte = u8::take(from)?;
            value |= Self::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Some(value);
            }
        }
        None
    }
}

impl Wire for bool {
    fn put(&self, out: &mut Writer) {
        u8::from(*self).put(out);
    }

    fn take(from: &mut Reader<'_>) -> Option<Self> {
        Some(u8::take(from)? != 0)
    }
}

impl<T: Wire> Wire for Option<T> {
    fn put(&self, out: &mut Writer) {
        self.is_some().put(out);
        self.iter().for_each(|value| value.put(out));
    }

    fn take(from: &mut Reader<'_>) -> Option<Self> {
        if bool::take(from)? { T::take(from).map(Some) } else { Some(None) }
    }
}

impl<T: Wire, E: Wire> Wire for Result<T, E> {
    fn put(&self, out: &mut Writer) {
        self.is_ok().put(out);
        match self {
            Ok(value) => value.put(out),
            Err(error) => error.put(out),
        }
    }

    fn take(from: &mut Reader<'_>) -> Option<Self> {
        if bool::take(from)? { T::take(from).map(Ok) } else { E::take(from).map(Err) }
    }
}

impl<T: Wire> Wire for Vec<T> {
    fn put(&self, out: &mut Writer) {
        out.slice(self);
    }

    fn take(from: &mut Reader<'_>) -> Option<Self> {
        T::take_all(usize::take(from)?, from)
    }
}

impl<T: Wire, const N: usize> Wire for [T; N] {
    fn put(&self, out: &mut Writer) {
        T::put_all(self, out);
    }

    fn take(from: &mut Reader<'_>) -> Option<Self> {
        T::take_all(N, from)?.try_into().ok()
    }
}

impl<T: Wire> Wire for HashMap<String, T> {
    fn put(&self, out: &mut Writer) {
        self.len().put(out);
        for (key, value) in self {
            key.put(out);
            value.put(out);
        }
    }

    fn take(from: &mut Reader<'_>) -> Option<Self> {
        Some(Vec::<(String, T)>::take(from)?.into_iter().collect())
    }
}

macro_rules! pointers {
    ($($pointer:ident),+) => {$(
        impl<T: Wire> Wire for $pointer<T> {
            fn put(&self, out: &mut Writer) {
                T::put(self, out);
            }

            fn take(from: &mut Reader<'_>) -> Option<Self> {
                T::take(from).map(Self::new)
            }
        }
    )+};
}

pointers!(Box, Arc);

macro_rules! tuples {
    ($(($($type:ident $position:tt),+)),+) => {$(
        impl<$($type: Wire),+> Wire for ($($type,)+) {
            #[inline]
            fn put(&self, out: &mut Writer) {
                $(self.$position.put(out);)+
            }

            #[inline]
            fn take(from: &mut Reader<'_>) -> Option<Self> {
                Some(($($type::take(from)?,)+))
            }
        }
    )+};
}

tuples!((A 0, B 1), (A 0, B 1, C 2));
wire_struct!(Range<u32> { start, end });
wire_struct!(Range<u64> { start, end });

macro_rules! texts {
    ($($type:ty),+) => {$(
        impl Wire for $type {
            fn put(&self, out: &mut Writer) {
                out.slice(self.as_bytes());
            }

            fn take(from: &mut Reader<'_>) -> Option<Self> {
                str::from_utf8(from.slice()?).ok().map(Self::from)
            }
        }
    )+};
}

texts!(String, Arc<str>);

/// The names of formats, of which there are few. Each is kept for good when it first arrives.
impl Wire for &'static str {
    fn put(&self, out: &mut Writer) {
        out.slice(self.as_bytes());
    }

    fn take(from: &mut Reader<'_>) -> Option<Self> {
        static KNOWN: Mutex<Vec<&str>> = Mutex::new(Vec::new());
        let (name, mut known) = (str::from_utf8(from.slice()?).ok()?, lock(&KNOWN));
        if !known.contains(&name) {
            known.push(name.to_owned().leak());
        }
        known.iter().copied().find(|&known| known == name)
    }
}

impl Wire for bytes::Bytes {
    fn put(&self, out: &mut Writer) {
        out.slice(self);
    }

    fn take(from: &mut Reader<'_>) -> Option<Self> {
        from.slice().map(Self::copy_from_slice)
    }
}

impl Wire for PathBuf {
    fn put(&self, out: &mut Writer) {
        out.slice(self.as_os_str().as_encoded_bytes());
    }

    #[cfg(unix)]
    fn take(from: &mut Reader<'_>) -> Option<Self> {
        use std::os::unix::ffi::OsStrExt;
        Some(std::ffi::OsStr::from_bytes(from.slice()?).into())
    }

    #[cfg(not(unix))]
    fn take(from: &mut Reader<'_>) -> Option<Self> {
        Some(String::from_utf8_lossy(from.slice()?).into_owned().into())
    }
}

/// Every call names its file, so a path that repeats the one before is left out.
impl Wire for Arc<Path> {
    fn put(&self, out: &mut Writer) {
        let is_new = !out.last_file.as_ref().is_some_and(|last| Arc::ptr_eq(last, self));
        is_new.then(|| self.to_path_buf()).put(out);
        out.last_file = Some(self.clone());
    }

    fn take(from: &mut Reader<'_>) -> Option<Self> {
        if let Some(path) = <Option<PathBuf> as Wire>::take(from)? {
            from.last_file = Some(path.into());
        }
        from.last_file.clone()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    type Sample = (Vec<u16>, Option<String>, usize);

    #[test]
    fn the_layout_is_the_one_that_stored_archives_have() {
        let bytes = encode("t", &(vec![1u16, 258], Some("é".to_owned()), 300usize)).unwrap();
        assert_eq!(bytes[..bytes.len() - 8], [1, b't', 2, 1, 0, 2, 1, 1, 2, 0xc3, 0xa9, 0xac, 2]);
        assert_eq!(decode::<Sample>("t", &bytes), Some((vec![1, 258], Some("é".into()), 300)));
    }

    #[test]
    fn another_tag_a_cut_and_a_changed_byte_are_refused() {
        let bytes = encode("t", &(vec![7u16], None::<String>, usize::MAX)).unwrap();
        assert_eq!(decode::<Sample>("u", &bytes), None);
        for at in 0..bytes.len() {
            let mut changed = bytes.clone();
            changed[at] ^= 1;
            assert_eq!(decode::<Sample>("t", &changed), None);
            assert_eq!(decode::<Sample>("t", &bytes[..at]), None);
        }
    }
}
