//! A command with blanks where its paths, numbers, quoted words, comments and here-documents are.
//!
//! Agents repeat under half of their commands, but most of their outlines. The splitter finds
//! the same words and operators in all the commands of one outline. To keep that true, blanks are
//! made only of plain things, and none after the first substitution or bracket.

use std::hash::{BuildHasher, Hasher};
use std::ops::Range;

use foldhash::fast::{FixedState, FoldHasher};

use super::byte_set::{BLOCK, ByteSet, Tester};
use super::cursor::{Cursor, GAPS};
use super::notes::{Blank, Blanks, Kind, MAX_BLANKS};
use super::special::SPECIAL;

const ENDS_WORD: ByteSet = SPECIAL.with(b"#[");
/// What may change how the bytes after it are read.
const NOTABLE: ByteSet = ByteSet::of(b"'\"\\`$(#[<");
const NOTABLE_OR_NEWLINE: ByteSet = NOTABLE.with(b"\n");
/// A word of only these is likely to be a program, a subcommand or an option, and stays.
const LETTERS: ByteSet = ByteSet::of(b"-abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ");
/// A shorter option has no value worth leaving out.
const LONG_OPTION: usize = 13;

/// A hash of `seed` and the outline of `command`.
#[inline(always)]
pub fn outline(command: &[u8], seed: u64, tester: Tester, blanks: &mut Blanks) -> u64 {
    let (hasher, slots) = (FixedState::with_seed(seed).build_hasher(), &mut blanks.slots);
    let mut outliner = Outliner { text: command, slots, count: 0, hasher, hashed: 0, kinds: 0 };
    outliner.find_blanks(tester);
    let Outliner { count, mut hasher, hashed, kinds, .. } = outliner;
    blanks.count = count;
    hasher.write(&command[hashed..]);
    hasher.write_u64(kinds);
    hasher.finish()
}

struct Outliner<'a> {
    text: &'a [u8],
    slots: &'a mut [Blank; MAX_BLANKS],
    count: usize,
    hasher: FoldHasher<'static>,
    /// The end of the last blank.
    hashed: usize,
    /// Three bits for each blank.
    kinds: u64,
}

/// Its methods return `None` where no more blanks can be made.
impl Outliner<'_> {
    #[inline(always)]
    fn find_blanks(&mut self, tester: Tester) -> Option<()> {
        let mut cursor = Cursor { text: self.text, at: 0, delimiter: None };
        while cursor.at < self.text.len() {
            let set = if cursor.delimiter.is_some() { &NOTABLE_OR_NEWLINE } else { &NOTABLE };
            let notable = self.plain_words(cursor.at, set, tester)?;
            let Blank { start, end, kind } = cursor.pass(notable)?;
            if start < end {
                self.blank(start..end, kind)?;
            }
        }
        None
    }

    /// Makes blanks of words up to the next notable byte, and returns its place.
    #[inline(always)]
    fn plain_words(&mut self, mut base: usize, notable: &ByteSet, tester: Tester) -> Option<usize> {
        let (text, mut word_start) = (self.text, 0);
        // Whatever a leading `cd` is given is a path.
        let mut is_varied = u64::from(base == 0 && text.starts_with(b"cd ")) << 3;
        let mut is_after_gap = 0;
        loop {
            let sets = [ENDS_WORD, GAPS, LETTERS, *notable];
            let [ends, gaps, letters, notable] = tester.members(&sets, text, base);
            let beyond = u64::MAX.unbounded_shl((text.len() - base).min(BLOCK) as u32);
            let (plain, gaps) = (!(ends | beyond), gaps | beyond);
            // Adding a bit to a stretch of ones clears the rest of it, and sets the bit after it.
            let (others, goes_on) = plain.overflowing_add(plain & (gaps << 1 | is_after_gap));
            let words = plain & !others;
            let (sum, stays_varied) = words.overflowing_add(words & (!letters | is_varied));
            let mut word_ends = (sum | is_varied & 1) & gaps & (notable ^ notable.wrapping_sub(1));
            let after_last = |gaps: u64| match gaps {
                0 => word_start,
                _ => base + BLOCK - gaps.leading_zeros() as usize,
            };
            while word_ends != 0 {
                let end = word_ends.trailing_zeros();
                let start = after_last(gaps & !(u64::MAX << end));
                self.word(start..base + end as usize)?;
                word_ends &= word_ends - 1;
            }
            if notable | beyond != 0 {
                return (notable != 0).then(|| base + notable.trailing_zeros() as usize);
            }
            word_start = after_last(gaps);
            (is_after_gap, is_varied) = (u64::from(goes_on) | gaps >> 63, u64::from(stays_varied));
            base += BLOCK;
        }
    }

    #[inline(always)]
    fn word(&mut self, span: Range<usize>) -> Option<()> {
        match self.text[span.start] {
            // The first word of a command is always asked for.
            _ if matches!(self.text[..span.start], [.., b'&' | b'|', _]) => Some(()),
            b'-' | b'+' if span.len() < LONG_OPTION => Some(()),
            b'-' | b'+' => self.blank(span, Kind::Option),
            _ => self.blank(span, Kind::Bare),
        }
    }

    #[inline(always)]
    fn blank(&mut self, Range { start, end }: Range<usize>, kind: Kind) -> Option<()> {
        *self.slots.get_mut(self.count)? = Blank { start, end, kind };
        self.hasher.write(&self.text[self.hashed..start]);
        (self.count, self.hashed, self.kinds) =
            (self.count + 1, end, self.kinds << 3 | kind as u64);
        Some(())
    }
}
