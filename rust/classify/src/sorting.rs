//! Puts calls of like length side by side, so that they can be walked in step.

const BUCKETS: usize = 512;

/// A counting sort, but for the longest.
pub fn sort_by_length(calls: &[u32], inputs: &[&[u8]], sorted: &mut Vec<u32>) {
    let length = |call: u32| inputs[call as usize].len();
    let bucket = |call: u32| length(call).min(BUCKETS - 1);
    let mut starts = [0_u32; BUCKETS];
    calls.iter().for_each(|&call| starts[bucket(call)] += 1);
    let mut total = 0;
    for start in &mut starts {
        total += std::mem::replace(start, total);
    }
    let long = starts[BUCKETS - 1] as usize;
    sorted.resize(calls.len(), 0);
    for &call in calls {
        let start = &mut starts[bucket(call)];
        sorted[*start as usize] = call;
        *start += 1;
    }
    sorted[long..].sort_unstable_by_key(|&call| length(call));
}
