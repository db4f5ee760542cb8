//! Tells whose rows a batch has: the key, the group and the role of some of them, or of all.

use std::cell::Cell;

use arrow_array::{Array, GenericBinaryArray, OffsetSizeTrait};
use markov_base::vector::{holds_for_all, is_ascii};
use markov_base::{Result, ensure};
use markov_tables::labels::NO_LABEL;
use markov_tables::text_column::TextColumn;

use super::lot::Role;
use super::rules::{Rules, Setback};
use crate::ingest::decoder::ReadPass;
use crate::ingest::feed::Feed;
use crate::ingest::glossary::Glossary;
use crate::ingest::index::Fingerprint;
use crate::ingest::label::{Label, LabelColumn, Slots};

pub type Uuid = [u8; 36];

/// How many labels fit a tag.
pub const MOST_TAGGED: usize = 2;

/// What one table is sorted with.
#[derive(Clone, Copy)]
pub struct Sorting<'a> {
    pub number: usize,
    pub feed: &'a Feed<'a>,
    pub how: ReadPass<'a>,
    pub rules: &'a Rules,
    pub glossary: &'a Glossary,
}

/// A batch's ids, and its text for each of the feed's labels.
pub struct Texts {
    pub ids: TextColumn,
    pub labels: Vec<TextColumn>,
}

#[derive(Default)]
pub struct Naming {
    pub columns: Slots<LabelColumn>,
    /// The glossary's number for each label of those columns.
    pub numbers: Slots<Vec<u32>>,
    /// These are by row that was named.
    pub keys: Vec<Fingerprint>,
    pub rests: Vec<u32>,
    pub groups: Vec<u32>,
    pub roles: Vec<Role>,
    tags: Vec<u64>,
    stand_ins: Vec<Uuid>,
}

impl Naming {
    /// What tells every row's run from others, with no hash of ids that are as long as a UUID.
    /// Nothing is checked. The feed has at most [`MOST_TAGGED`] labels.
    pub fn identify<'a>(
        &'a mut self,
        texts: &'a Texts,
        feed: &Feed<'_>,
    ) -> (&'a [Uuid], &'a [u64]) {
        refill(&mut self.tags, texts.ids.rows(), 0);
        for (&(label, _), text) in feed.labels.iter().zip(&texts.labels) {
            let LabelColumn { labeler, by_segment, .. } = &mut self.columns[label];
            by_segment.clear();
            labeler.label_all(text, by_segment);
            let tags = self.tags.iter_mut().zip(by_segment.iter());
            tags.for_each(|(tag, &label)| *tag = *tag << 32 | u64::from(label));
        }
        if let Some(ids) = uuids(&texts.ids) {
            return (ids, &self.tags);
        }
        self.stand_ins.clear();
        texts.ids.extend_mapped(&mut self.stand_ins, |id| {
            id.try_into().unwrap_or_else(|_| {
                // No text has such bytes.
                let mut stand_in = [0xFF; 36];
                stand_in[..16].copy_from_slice(&Fingerprint::of_id(id).0.to_le_bytes());
                stand_in
            })
        });
        (&self.stand_ins, &self.tags)
    }

    /// `None` stands for every row.
    pub fn name(&mut self, texts: &Texts, rows: Option<&[usize]>, with: Sorting<'_>) -> Result<()> {
        self.hash_ids(&texts.ids, rows)?;
        self.read_labels(&texts.labels, rows, with)
    }

    #[inline(never)]
    fn hash_ids(&mut self, ids: &TextColumn, rows: Option<&[usize]>) -> Result<()> {
        let (are_sound, mut spare) = (Cell::new(true), Vec::new());
        self.keys.clear();
        match rows {
            Some(rows) => self.keys.extend(rows.iter().map(|&row| {
                checked_hash(ids.get(row, &mut spare).unwrap_or_default(), &are_sound)
            })),
            None if hash_uuids(ids, &mut self.keys) => {}
            None => ids.extend_mapped(
                &mut self.keys,
                #[inline(always)]
                |id| checked_hash(id, &are_sound),
            ),
        }
        ensure!(are_sound.get(), Setback::Irregular);
        Ok(())
    }

    #[inline(never)]
    fn read_labels(
        &mut self,
        texts: &[TextColumn],
        rows: Option<&[usize]>,
        with: Sorting<'_>,
    ) -> Result<()> {
        let Self { keys, rests, groups, roles, .. } = self;
        let role = if with.feed.input.holds.is_events() { Role::Step } else { Role::Mention };
        refill(rests, keys.len(), 0);
        refill(groups, keys.len(), NO_LABEL);
        refill(roles, keys.len(), role);
        for (&(label, _), text) in with.feed.labels.iter().zip(texts) {
            let (column, numbers) = (&mut self.columns[label], &mut self.numbers[label]);
            let LabelColumn { labeler, by_segment, .. } = column;
            by_segment.clear();
            match rows {
                None => labeler.label_all(text, by_segment),
                Some(rows) => labeler.label(text, rows.iter().copied(), by_segment),
            }
            column.take_in_new_labels(label);
            with.glossary.translate(label, column.labeler.names(), numbers)?;
            let (own, hashes, numbers) =
                (&column.by_segment[..], &column.fingerprints[..], &numbers[..]);
            let is_key = with.feed.key.contains(&label);
            if is_key && with.rules.joins_on.as_ref().is_none_or(|on| on.contains(&label)) {
                column.add_to_keys(own, keys);
            } else if is_key {
                for (rest, &own) in rests.iter_mut().zip(own) {
                    *rest = rest.wrapping_add(hashes[own as usize].0 as u32);
                }
            }
            if Some(label) == with.rules.group {
                groups.iter_mut().zip(own).for_each(|(group, &own)| *group = numbers[own as usize]);
            }
            if label == Label::AGENT {
                let of_agents = roles.iter_mut().zip(own).filter(|&(_, &own)| own != NO_LABEL);
                of_agents.for_each(|(role, _)| *role = Role::Mention);
            }
        }
        Ok(())
    }
}

/// The bytes of every row, if each is as long as a UUID.
fn uuids(ids: &TextColumn) -> Option<&[Uuid]> {
    fn of<O: OffsetSizeTrait>(array: &GenericBinaryArray<O>) -> Option<&[Uuid]> {
        let (offsets, width) = (array.value_offsets(), O::usize_as(36));
        let bytes = &array.value_data()[offsets[0].as_usize()..offsets[array.len()].as_usize()];
        let are_even = array.null_count() == 0
            && bytes.len() == array.len() * 36
            && holds_for_all(offsets, &offsets[1..], |start, end| end - start == width);
        are_even.then_some(bytes.as_chunks().0)
    }
    match ids {
        TextColumn::Bytes(array) => of(array),
        TextColumn::LargeBytes(array) => of(array),
        _ => None,
    }
}

/// False, and does nothing, unless every id is ASCII and as long as a UUID.
#[inline(never)]
fn hash_uuids(ids: &TextColumn, keys: &mut Vec<Fingerprint>) -> bool {
    let Some(ids) = uuids(ids).filter(|ids| is_ascii(ids.as_flattened())) else { return false };
    keys.extend(ids.iter().map(Fingerprint::of_uuid));
    true
}

/// Clears `are_sound` for an id that is empty or no text.
#[inline(always)]
fn checked_hash(id: &[u8], are_sound: &Cell<bool>) -> Fingerprint {
    if !is_plain_uuid(id) && (id.is_empty() || !id.is_ascii() && str::from_utf8(id).is_err()) {
        are_sound.set(false);
    }
    Fingerprint::of_id(id)
}

#[inline(always)]
fn is_plain_uuid(id: &[u8]) -> bool {
    let word = |at: usize| id[at..].first_chunk().map_or(0, |&bytes| u64::from_le_bytes(bytes));
    id.len() == 36
        && (word(0) | word(8) | word(16) | word(24) | word(28)) & 0x8080_8080_8080_8080 == 0
}

fn refill<T: Clone>(values: &mut Vec<T>, len: usize, value: T) {
    values.clear();
    values.resize(len, value);
}
