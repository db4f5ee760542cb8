//! What else tells runs apart where ids are used again: a variant that was renamed, or a folder.

use std::collections::{BTreeMap, BTreeSet};

use markov_base::{Result, ensure};
use markov_sources::{FOLDER, Holds};
use markov_tables::columns::{Column, Mapping, Overrides, same_spelling};

use super::evidence::{Evidence, GLANCE, SEARCH, Sample};
use super::glance::first_text;
use crate::ingest::feed::Feed;
use crate::ingest::label::Label;
use crate::ingest::refusal::Refusal;

/// Words in the key of a `key=value` folder that holds a part of one log.
const PARTS: &str = "part partition shard chunk bucket page file segment slice \
                     date dt ds day hour hr minute week month year time timestamp";
/// Beside these, such a word names a setting, as in `chunk_size`.
const SETTINGS: &str = "size length len limit max min budget overlap format mode type";
/// Words in the key of a folder that holds a repeat of an experiment.
const REPEATS: &str = "seed trial rep repeat repetition replicate replica attempt try sample \
                       epoch iteration iter round fold rollout run";

/// A further part of the key of runs.
pub struct Distinction {
    pub label: Label,
    /// The key of its folders; `None` for a variant or a plain folder.
    pub key: Option<String>,
    /// Whether runs tables are joined on it.
    pub joins: bool,
    /// By feed.
    positions: Vec<Option<usize>>,
}

#[derive(Default)]
pub struct Reuse {
    pub distinctions: Vec<Distinction>,
    pub note: Option<String>,
    pub warning: Option<String>,
    /// The first rows showed no id twice. To be said unless the others prove to have none either.
    pub doubt: Option<String>,
}

impl Reuse {
    /// `by` is the column that is compared.
    pub fn find(feeds: &[Feed<'_>], columns: &Overrides, by: Option<&str>) -> Result<Self> {
        let mut reuse = Self::default();
        reuse.add_renamed_variant(feeds, columns);
        let keys = folder_keys(feeds);
        ensure!(keys.len() < Label::MOST_REUSED, Refusal::TooManyFolderKeys);
        let is_compared = |key: &String| by.is_some_and(|by| same_spelling(by, key));
        let (compared, mut others): (Vec<_>, Vec<_>) =
            keys.into_iter().partition(|key| key == FOLDER || is_compared(key));
        others.retain(|key| !holds_parts(feeds, key));
        for key in compared {
            let is_needed = feeds.iter().any(|feed| feed.input.holds == Holds::Runs)
                && !matches!(
                    Sample::of(&folders(feeds, std::slice::from_ref(&key)), &GLANCE)?.weigh(true),
                    Evidence::Lacking
                );
            reuse.add_folder(feeds, key, true, is_needed);
        }
        if !others.is_empty() {
            reuse.add_unless_runs_carry_on(feeds, others)?;
        }
        Ok(reuse)
    }

    /// Has each table read these columns, once its others are chosen.
    pub fn apply(&self, feeds: &mut [Feed<'_>]) {
        for Distinction { label, joins, positions, .. } in &self.distinctions {
            for (feed, &position) in feeds.iter_mut().zip(positions) {
                let is_used = *joins || feed.input.holds != Holds::Runs;
                let Some(position) = position.filter(|_| is_used) else { continue };
                feed.key.push(*label);
                feed.labels.push((*label, position));
                if let Err(place) = feed.read.binary_search(&position)
                    && !feed.input.is_constant(position)
                {
                    feed.read.insert(place, position);
                }
            }
        }
    }

    fn add(&mut self, key: Option<String>, joins: bool, positions: Vec<Option<usize>>) {
        let label = Label::reused(self.distinctions.len());
        self.distinctions.push(Distinction { label, key, joins, positions });
    }

    /// `NAME=PATH` hides the variant that a table states, but does not change which runs there are.
    fn add_renamed_variant(&mut self, feeds: &[Feed<'_>], columns: &Overrides) {
        let stated = |feed: &Feed<'_>| {
            let input = feed.input;
            input.variant.as_ref().filter(|_| is_table(feed))?;
            let constants = input.constants.split_last()?.1.iter().map(|it| it.0.as_str());
            let (schema, of_runs) = (input.table.schema(), input.holds == Holds::Runs);
            Mapping::new(schema, &Vec::from_iter(constants), columns, of_runs)
                .position(Column::Variant)
        };
        let positions = Vec::from_iter(feeds.iter().map(stated));
        if positions.iter().all(Option::is_none) {
            return;
        }
        let kinds = feeds.iter().zip(&positions).map(|(it, at)| (&it.input.variant, at.is_some()));
        let kinds = BTreeSet::from_iter(kinds);
        let is_named = |feed: &Feed<'_>| feed.input.variant.is_some();
        let joins = feeds.iter().all(is_named)
            && kinds.iter().all(|&(name, is_stated)| !kinds.contains(&(name, !is_stated)));
        self.add(None, joins, positions);
    }

    fn add_unless_runs_carry_on(&mut self, feeds: &[Feed<'_>], keys: Vec<String>) -> Result<()> {
        let are_repeats = keys.iter().any(|key| has_word(key, REPEATS));
        let folders = folders(feeds, &keys);
        let named = Vec::from_iter(keys.iter().map(|key| format!("{key}=…"))).join(", ");
        let apart = |ids: &str| {
            format!(
                "{ids} in several of the folders {named}, and counts as a run in each. If these are \
                 parts of one run, give its events a seq that carries on, or call the folders part=…."
            )
        };
        let has_seq = folders.iter().flatten().all(|feed| feed.order == Some(Column::Seq));
        let mut sample = Sample::of(&folders, &GLANCE)?;
        let mut evidence = sample.weigh(are_repeats);
        // Should a joined id be used again further down, its repeated seq is an error.
        let is_safe = has_seq && !are_repeats;
        if sample.is_partial && !is_safe && !matches!(evidence, Evidence::StartsAgain(_)) {
            sample = Sample::of(&folders, &SEARCH)?;
            evidence = sample.weigh(are_repeats);
        }
        match &evidence {
            Evidence::CarriesOn => {
                let joined = format!(
                    "An id in several of the folders {named} is one run, since its events carry \
                     on from one into the next."
                );
                if sample.is_partial && !has_seq {
                    self.warning = Some(format!(
                        "{joined} Only the times of the first rows were compared. If ids are used \
                         again, give the events a seq, or group by the folders' key."
                    ));
                } else {
                    self.note = Some(joined);
                }
                return Ok(());
            }
            _ if are_repeats => {}
            Evidence::Lacking if has_seq || !sample.is_partial => return Ok(()),
            Evidence::Lacking => self.doubt = Some(apart("Beyond the first rows, an id may be")),
            Evidence::StartsAgain(_) if has_seq => {}
            Evidence::StartsAgain(id) => self.warning = Some(apart(&format!("The id {id} is"))),
        }
        let is_seen = !matches!(evidence, Evidence::Lacking);
        keys.into_iter().for_each(|key| self.add_folder(feeds, key, are_repeats, is_seen));
        Ok(())
    }

    /// A runs table's column may spell the values otherwise, so it is joined on only at need.
    fn add_folder(&mut self, feeds: &[Feed<'_>], key: String, is_sure: bool, is_needed: bool) {
        let position = |feed: &Feed<'_>| feed.mapping.find(&key).filter(|_| is_table(feed));
        let positions = Vec::from_iter(feeds.iter().map(position));
        let joins = feeds.iter().zip(&positions).all(|(feed, at)| {
            at.is_some_and(|at| is_needed || is_sure && feed.input.is_constant(at))
        });
        self.add((key != FOLDER).then_some(key), joins, positions);
    }
}

/// Readers of traces make their ids unique themselves.
fn is_table(feed: &Feed<'_>) -> bool {
    matches!(feed.input.holds, Holds::Events | Holds::Runs) || feed.input.is_converted()
}

fn events<'f, 'a>(feeds: &'f [Feed<'a>]) -> impl Iterator<Item = &'f Feed<'a>> {
    feeds.iter().filter(|feed| feed.input.holds == Holds::Events)
}

/// What the path of a table says, each with its key.
fn path_values<'a>(feed: &Feed<'a>) -> impl Iterator<Item = &'a (String, Option<String>)> {
    let input = feed.input;
    let folders = input.recipe.iter().flat_map(|recipe| &recipe.file.constants);
    folders.chain(input.constants.iter().filter(|constant| constant.0 == FOLDER))
}

fn path_value<'a>(feed: &Feed<'a>, key: &str) -> Option<&'a str> {
    path_values(feed).find(|it| it.0 == key)?.1.as_deref()
}

/// The keys on which the paths of the events differ, but for those that are columns of ours.
fn folder_keys(feeds: &[Feed<'_>]) -> Vec<String> {
    let keys = BTreeSet::from_iter(events(feeds).flat_map(path_values).map(|it| it.0.as_str()));
    let tells = |key: &&str| {
        let is_free = |feed: &Feed<'_>| {
            let Some(at) = feed.mapping.find(key).filter(|_| is_table(feed)) else { return true };
            // A table's own column may change within a run. Where only some of a conversion's tables
            // have it, the others take the folder's value, so the two must agree.
            let is_steady = feed.input.is_constant(at)
                || feed.input.holds == Holds::Runs
                || has_word(key, REPEATS)
                    && (!feed.input.is_converted()
                        || first_text(feed, at)
                            .is_none_or(|text| Some(&*text) == path_value(feed, key)));
            is_steady && feed.mapping.column_at(at).is_none()
        };
        let values = BTreeSet::from_iter(events(feeds).map(|feed| path_value(feed, key)));
        values.len() > 1 && !same_spelling(key, Column::Variant.name()) && feeds.iter().all(is_free)
    };
    keys.into_iter().filter(tells).map(str::to_owned).collect()
}

/// The tables of events by folder.
fn folders<'f, 'a>(feeds: &'f [Feed<'a>], keys: &[String]) -> Vec<Vec<&'f Feed<'a>>> {
    let (mut numbers, mut folders) = (BTreeMap::new(), Vec::<Vec<_>>::new());
    for feed in events(feeds) {
        let values = Vec::from_iter(keys.iter().map(|key| path_value(feed, key)));
        let number = *numbers.entry(values).or_insert(folders.len());
        folders.resize_with(numbers.len(), Vec::new);
        folders[number].push(feed);
    }
    folders
}

fn holds_parts(feeds: &[Feed<'_>], key: &str) -> bool {
    let is_date = |value: &str| {
        matches!(value.as_bytes(), [b'2', b'0', _, _, b'-', b'0' | b'1', b'0'..=b'9', ..])
    };
    let are_dates = || events(feeds).all(|feed| path_value(feed, key).is_some_and(is_date));
    has_word(key, PARTS) && !has_word(key, SETTINGS) || !has_word(key, REPEATS) && are_dates()
}

fn has_word(key: &str, words: &str) -> bool {
    let mut own = key.split(|letter: char| !letter.is_alphabetic());
    own.any(|own| words.split(' ').any(|word| word.eq_ignore_ascii_case(own)))
}
