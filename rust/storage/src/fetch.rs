//! Serves many small reads of an object from a few large requests.

use std::io;
use std::ops::Range;
use std::sync::{Arc, Mutex};

use markov_base::Fault;
use markov_base::parallel::lock;

use crate::location::Object;

/// Fetched for a read that nobody announced: enough for most headers and footers.
const GLANCE_BYTES: u64 = 64 << 10;
/// Fetched first of a stream: most traces whole, and little of a file that proves to be none.
const OPENING_BYTES: u64 = 1 << 20;
/// A request of this size spends its time on the transfer, not on waiting for it to start.
const MOST_BYTES: u64 = 8 << 20;
/// Ranges this close are cheaper to fetch as one.
const GAP_BYTES: u64 = 32 << 10;
/// How far a buffered reader may look past the range that it wants.
const SLACK_BYTES: u64 = 1 << 10;

/// The piece of `extent` that was fetched last.
#[derive(Clone)]
struct Window {
    extent: Range<u64>,
    /// How much to fetch after a jump, and how much when reading on.
    ahead: (u64, u64),
    start: u64,
    bytes: Arc<Vec<u8>>,
}

impl Window {
    fn new(extent: Range<u64>, ahead: (u64, u64)) -> Self {
        Self { extent, ahead, start: 0, bytes: Arc::default() }
    }

    fn held(&self) -> Range<u64> {
        self.start..self.start + self.bytes.len() as u64
    }

    /// What to fetch for `wanted`. A jump to near the end takes what comes before, as footers need.
    fn next(&self, wanted: Range<u64>) -> Range<u64> {
        let (start, ahead) = match !self.bytes.is_empty() && wanted.start == self.held().end {
            true => (wanted.start, self.ahead.1),
            false => {
                let last = self.extent.end.saturating_sub(self.ahead.0).max(self.extent.start);
                (wanted.start.min(last), self.ahead.0)
            }
        };
        start..(start + ahead).min(self.extent.end).max(wanted.end)
    }
}

pub struct Fetcher {
    url: Arc<str>,
    object: Object,
    /// One for each range that was announced.
    windows: Vec<(Range<u64>, Mutex<Window>)>,
    elsewhere: Mutex<Window>,
    /// Readers that know only `io::Error` would take it for damage, so the error waits here.
    failure: Arc<Mutex<Option<Fault>>>,
}

impl Fetcher {
    pub(super) fn new(url: String, object: Object) -> Self {
        let elsewhere = Window::new(0..object.size, (GLANCE_BYTES, GLANCE_BYTES)).into();
        Self { url: url.into(), object, windows: Vec::new(), elsewhere, failure: Arc::default() }
    }

    /// For reading these ranges side by side, each from its start to its end.
    pub fn of_ranges(&self, ranges: impl Iterator<Item = Range<u64>>) -> Self {
        let extents = joined(ranges, self.object.size).into_iter();
        self.with(extents.map(|extent| Window::new(extent, (MOST_BYTES, MOST_BYTES))))
    }

    pub fn of_stream(&self) -> Self {
        self.with([Window::new(0..self.object.size, (OPENING_BYTES, MOST_BYTES))].into_iter())
    }

    fn with(&self, windows: impl Iterator<Item = Window>) -> Self {
        Self {
            url: self.url.clone(),
            object: self.object.clone(),
            windows: windows.map(|window| (window.extent.clone(), window.into())).collect(),
            elsewhere: lock(&self.elsewhere).clone().into(),
            failure: self.failure.clone(),
        }
    }

    pub fn read_exact_at(&self, mut bytes: &mut [u8], mut start: u64) -> io::Result<()> {
        let end = start.checked_add(bytes.len() as u64).filter(|&end| end <= self.object.size);
        let end = end.ok_or(io::ErrorKind::UnexpectedEof)?;
        let covers = |range: &Range<u64>| range.start <= start && end <= range.end;
        let announced = self.windows.iter().find(|(extent, _)| covers(extent));
        let announced = announced.filter(|_| !covers(&lock(&self.elsewhere).held()));
        let mut window = lock(announced.map_or(&self.elsewhere, |(_, window)| window));
        while start < end {
            if !window.held().contains(&start) {
                let range = window.next(start..end);
                (window.start, window.bytes) = (range.start, self.fetch(range)?.into());
            }
            let held = window.bytes.get((start - window.start) as usize..).unwrap_or_default();
            let count = held.len().min(bytes.len());
            if count == 0 {
                return Err(io::ErrorKind::UnexpectedEof.into());
            }
            bytes[..count].copy_from_slice(&held[..count]);
            (bytes, start) = (&mut bytes[count..], start + count as u64);
        }
        Ok(())
    }

    fn fetch(&self, range: Range<u64>) -> io::Result<Vec<u8>> {
        let failed = || io::Error::other("the store failed");
        if lock(&self.failure).is_some() {
            return Err(failed());
        }
        self.object.store.read(&self.url, range).map_err(|error| {
            lock(&self.failure).get_or_insert(error);
            failed()
        })
    }

    /// The first thread to ask gets the store's error, and the others learn that it has.
    pub fn failure(&self) -> Option<Fault> {
        lock(&self.failure).as_mut().map(|error| std::mem::replace(error, Fault::stopped()))
    }
}

/// Neighbours are joined only while one request holds them all, or they would evict each other.
fn joined(ranges: impl Iterator<Item = Range<u64>>, size: u64) -> Vec<Range<u64>> {
    let padded = |range: Range<u64>| range.start..range.end.saturating_add(SLACK_BYTES).min(size);
    let mut ranges: Vec<_> = ranges.map(padded).filter(|range| !range.is_empty()).collect();
    ranges.sort_unstable_by_key(|range| range.start);
    ranges.dedup_by(|next, last| {
        let joins = next.start <= last.end + GAP_BYTES && next.end - last.start <= MOST_BYTES;
        if joins {
            last.end = last.end.max(next.end);
        }
        joins
    });
    ranges
}

#[cfg(test)]
mod tests {
    use markov_base::Result;

    use super::*;
    use crate::location::Store;

    const MIB: u64 = 1 << 20;

    /// Byte `n` of every object is `n % 251`. Objects end at `real_size`, whatever was listed.
    struct Recording {
        real_size: u64,
        requests: Mutex<Vec<Range<u64>>>,
    }

    impl Store for Recording {
        fn list(&self, _: &str) -> Result<Vec<(String, u64)>> {
            Ok(Vec::new())
        }

        fn size(&self, _: &str) -> Result<Option<u64>> {
            Ok(None)
        }

        fn read(&self, _: &str, range: Range<u64>) -> Result<Vec<u8>> {
            lock(&self.requests).push(range.clone());
            Ok((range.start..range.end.min(self.real_size)).map(|at| (at % 251) as u8).collect())
        }
    }

    fn object(size: u64, real_size: u64) -> (Arc<Recording>, Fetcher) {
        let store = Arc::new(Recording { real_size, requests: Mutex::default() });
        (store.clone(), Fetcher::new("s3://b/k".into(), Object { store, size }))
    }

    fn check(fetcher: &Fetcher, start: u64, len: u64) {
        let mut bytes = vec![0; len as usize];
        fetcher.read_exact_at(&mut bytes, start).unwrap();
        assert!(bytes.into_iter().eq((start..start + len).map(|at| (at % 251) as u8)));
    }

    #[test]
    fn a_stream_fetches_each_byte_once() {
        let (store, fetcher) = object(10 * MIB, 10 * MIB);
        let stream = fetcher.of_stream();
        for start in (0..10 * MIB).step_by(300_000) {
            check(&stream, start, 300_000.min(10 * MIB - start));
        }
        assert_eq!(*lock(&store.requests), [0..MIB, MIB..9 * MIB, 9 * MIB..10 * MIB]);
    }

    #[test]
    fn ranges_read_in_turn_cost_one_request_each_and_neighbours_one_together() {
        let (store, fetcher) = object(MIB, MIB);
        let ranges = [500_000..501_000, 4..1000, 2000..3000];
        let columns = fetcher.of_ranges(ranges.iter().cloned());
        for page in 0..9 {
            ranges.iter().for_each(|range| check(&columns, range.start + page * 100, 100));
        }
        assert_eq!(*lock(&store.requests), [500_000..502_024, 4..4024]);
    }

    #[test]
    fn a_footer_read_backwards_is_one_request() {
        let (store, fetcher) = object(MIB, MIB);
        check(&fetcher, MIB - 4, 4);
        check(&fetcher, MIB - 5000, 4992);
        assert_eq!(lock(&store.requests).len(), 1);
    }

    #[test]
    fn an_object_that_shrank_ends_early() {
        let (_, fetcher) = object(1000, 600);
        let error = fetcher.read_exact_at(&mut [0; 200], 500).unwrap_err();
        assert_eq!(error.kind(), io::ErrorKind::UnexpectedEof);
    }
}
