//! Puts like calls side by side, so that the processor can predict its way through them.

const BUCKETS: usize = 512;

/// A counting sort. Returns where the last bucket starts.
fn sort_by_bucket(calls: &[u32], sorted: &mut Vec<u32>, bucket: impl Fn(u32) -> usize) -> usize {
    let mut starts = [0_u32; BUCKETS];
    for &call in calls {
        starts[bucket(call)] += 1;
    }
    let mut total = 0;
    for start in &mut starts {
        total += std::mem::replace(start, total);
    }
    let last = starts[BUCKETS - 1] as usize;
    sorted.resize(calls.len(), 0);
    for &call in calls {
        let start = &mut starts[bucket(call)];
        sorted[*start as usize] = call;
        *start += 1;
    }
    last
}

pub fn sort_by_length(calls: &[u32], inputs: &[&[u8]], sorted: &mut Vec<u32>) {
    let length = |call: u32| inputs[call as usize].len();
    let long = sort_by_bucket(calls, sorted, |call| length(call).min(BUCKETS - 1));
    sorted[long..].sort_unstable_by_key(|&call| length(call));
}

/// Commands that begin and end alike tend to run the same programs.
pub fn sort_by_shape(calls: &[u32], inputs: &[&[u8]], sorted: &mut Vec<u32>) {
    sort_by_bucket(calls, sorted, |call| match *inputs[call as usize] {
        [a, b, c, d, .., y, z] => {
            let ends = u64::from_le_bytes([a, b, c, d, y.max(b'9'), z.max(b'9'), 0, 0]);
            (ends.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> (64 - BUCKETS.ilog2())) as usize
        }
        _ => 0,
    });
}
