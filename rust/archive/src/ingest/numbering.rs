//! Numbers what all the shares have, in the order of the input, with no thread going through it all.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use markov_base::memory::blank;
use markov_base::{Result, Workers};
use markov_tables::labels::Strings;

use super::index::ABSENT;

const MEMBERS_A_TASK: usize = 8192;

/// A share, and its own number for one of its runs or lanes.
pub type Member = (usize, u32);

pub struct Numbering<'a> {
    /// Every member in order, cut into tasks.
    tasks: Vec<Vec<(u32, u32)>>,
    workers: &'a Workers<'a>,
}

/// A value for each member.
pub struct ByMember(Vec<Vec<AtomicU32>>);

impl ByMember {
    /// [`ABSENT`] for one that was left out or is not there.
    #[inline]
    pub fn get(&self, (share, own): Member) -> u32 {
        self.0[share].get(own as usize).map_or(ABSENT, |value| value.load(Relaxed))
    }
}

impl<'a> Numbering<'a> {
    /// Each share's `places` ascend. Only those members get a number that `count`.
    pub fn new(
        places: &[&[u64]],
        counts: impl Fn(Member) -> bool + Sync,
        workers: &'a Workers<'a>,
    ) -> Result<Self> {
        let total: usize = places.iter().map(|own| own.len()).sum();
        let longest = places.iter().copied().max_by_key(|own| own.len()).unwrap_or_default();
        let step = (longest.len() * MEMBERS_A_TASK / total.max(1)).max(1);
        let inner = longest.iter().copied().step_by(step).skip(1);
        let bounds = Vec::from_iter([0].into_iter().chain(inner).chain([u64::MAX]));
        let (tasks, _) = workers.map_with(bounds.windows(2), Vec::new, |found, bounds| {
            found.clear();
            for (share, own) in places.iter().enumerate() {
                let [first, end] = [0, 1].map(|end| own.partition_point(|&it| it < bounds[end]));
                let members = (first as u32..end as u32).filter(|&at| counts((share, at)));
                found.extend(members.map(|at| (own[at as usize], share as u32, at)));
            }
            found.sort_by_key(|&(place, ..)| place);
            Ok(found.iter().map(|&(_, share, at)| (share, at)).collect())
        })?;
        Ok(Self { tasks, workers })
    }

    pub fn len(&self) -> usize {
        self.tasks.iter().map(Vec::len).sum()
    }

    /// The value of each member, in order. `zero` is any value, and best one of no bits.
    pub fn gather<T: Clone + Send>(
        &self,
        zero: T,
        value: impl Fn(Member) -> T + Sync,
    ) -> Result<Vec<T>> {
        let mut values = blank(zero, self.len());
        let pieces = cut(&mut values, self.tasks.iter().map(Vec::len));
        self.workers.map(self.tasks.iter().zip(pieces), |(task, values)| {
            values.iter_mut().zip(members(task)).for_each(|(slot, member)| *slot = value(member));
            Ok(())
        })?;
        Ok(values)
    }

    /// The members' sequences of these lengths, one after the other.
    pub fn concat<T: Clone + Default + Send>(
        &self,
        len: impl Fn(Member) -> usize + Sync,
        write: impl Fn(Member, &mut [T]) + Sync,
    ) -> Result<Vec<T>> {
        let sizes = self.sizes(&len)?;
        let mut values = blank(T::default(), sizes.iter().sum());
        let pieces = cut(&mut values, sizes.into_iter());
        self.workers.map(self.tasks.iter().zip(pieces), |(task, values)| {
            let own = cut(values, members(task).map(&len));
            members(task).zip(own).for_each(|(member, own)| write(member, own));
            Ok(())
        })?;
        Ok(values)
    }

    pub fn strings<'t>(&self, text: impl Fn(Member) -> &'t [u8] + Sync) -> Result<Strings> {
        let mut ends = self.gather(0, |member| text(member).len())?;
        let pieces = cut(&mut ends, self.tasks.iter().map(Vec::len));
        let pieces = self.workers.map(pieces, |lens| Ok((lens.iter().sum::<usize>(), lens)))?;
        let sizes = Vec::from_iter(pieces.iter().map(|&(size, _)| size));
        let mut bytes = blank(0, sizes.iter().sum());
        let tasks = self.tasks.iter().zip(pieces).zip(cut(&mut bytes, sizes.iter().copied()));
        self.workers.map(tasks.zip(starts(&sizes)), |(((task, (_, ends)), bytes), first)| {
            let mut at = 0;
            for (member, end) in members(task).zip(ends) {
                bytes[at..at + *end].copy_from_slice(text(member));
                at += *end;
                *end = first + at;
            }
            Ok(())
        })?;
        Ok(Strings::from_parts(bytes, ends))
    }

    /// Where each member would start in [`Self::concat`]. The shares have this many `each`.
    pub fn starts(
        &self,
        each: impl ExactSizeIterator<Item = usize> + Send,
        len: impl Fn(Member) -> usize + Sync,
    ) -> Result<ByMember> {
        let absent = |count| Ok((0..count).map(|_| AtomicU32::new(ABSENT)).collect());
        let (found, sizes) = (ByMember(self.workers.map(each, absent)?), self.sizes(&len)?);
        self.workers.map(self.tasks.iter().zip(starts(&sizes)), |(task, mut start)| {
            for (share, own) in members(task) {
                found.0[share][own as usize].store(start as u32, Relaxed);
                start += len((share, own));
            }
            Ok(())
        })?;
        Ok(found)
    }

    fn sizes(&self, len: impl Fn(Member) -> usize + Sync) -> Result<Vec<usize>> {
        self.workers.map(&self.tasks, |task| Ok(members(task).map(&len).sum()))
    }
}

#[inline]
fn members(task: &[(u32, u32)]) -> impl ExactSizeIterator<Item = Member> + Send {
    task.iter().map(|&(share, own)| (share as usize, own))
}

#[inline]
fn cut<T>(
    mut values: &mut [T],
    lens: impl Iterator<Item = usize>,
) -> impl Iterator<Item = &mut [T]> {
    lens.map(move |len| values.split_off_mut(..len).unwrap_or_default())
}

fn starts(sizes: &[usize]) -> impl Iterator<Item = usize> + Send {
    sizes.iter().scan(0, |end, size| Some(std::mem::replace(end, *end + size)))
}
