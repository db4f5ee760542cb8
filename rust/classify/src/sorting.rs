//! Puts like calls side by side, so that the processor can predict its way through them.

const BUCKETS: usize = 512;

/// A counting sort. Returns where the last bucket starts.
fn sort_by_bucket(
    calls: &[u32],
    sorted: &mut Vec<u32>,
    buckets: impl Iterator<Item = usize> + Clone,
) -> usize {
    let mut starts = [0_u32; BUCKETS];
    buckets.clone().for_each(|bucket| starts[bucket] += 1);
    let mut total = 0;
    for start in &mut starts {
        total += std::mem::replace(start, total);
    }
    let last = starts[BUCKETS - 1] as usize;
    sorted.resize(calls.len(), 0);
    for (&call, bucket) in calls.iter().zip(buckets) {
        let start = &mut starts[bucket];
        sorted[*start as usize] = call;
        *start += 1;
    }
    last
}

pub fn sort_by_length(calls: &[u32], inputs: &[&[u8]], sorted: &mut Vec<u32>) {
    let length = |call: u32| inputs[call as usize].len();
    let long =
        sort_by_bucket(calls, sorted, calls.iter().map(|&call| length(call).min(BUCKETS - 1)));
    sorted[long..].sort_unstable_by_key(|&call| length(call));
}

pub fn sort_by_shape(calls: &[u32], inputs: &[&[u8]], sorted: &mut Vec<u32>) {
    let shapes = Vec::from_iter(calls.iter().map(|&call| shape(inputs[call as usize])));
    sort_by_bucket(calls, sorted, shapes.iter().map(|&shape| usize::from(shape)));
}

/// Commands that begin and end alike tend to run the same programs. Very many begin with
/// `cd FOLDER &&`, which says nothing of that.
#[inline]
fn shape(command: &[u8]) -> u16 {
    let moved = command.starts_with(b"cd ").then(|| memchr::memchr(b'&', command)).flatten();
    let rest = moved.and_then(|at| command.get(at + 3..)).unwrap_or(command);
    let (Some(&head), Some(tail)) = (rest.first_chunk(), rest.last_chunk::<2>()) else { return 0 };
    let tail = u16::from_le_bytes(tail.map(|byte| byte.max(b'9')));
    let mix = |bits: u64| bits.wrapping_mul(0x9E37_79B9_7F4A_7C15);
    let ends = mix(mix(u64::from_le_bytes(head)) ^ u64::from(tail));
    (ends >> (64 - BUCKETS.ilog2())) as u16
}
