//! Reads traces on an engine's workers, which classify the calls and can then drop their text.
//!
//! What comes back is what a thread would have found, so copies and forks are merged as ever.

use crate::archive::call_hash;
use crate::engine::{Address, Engine, Site, Task, shards_of_files, spread};
use markov_base::{Result, Workers};
use markov_classify::vocabulary::Vocabulary;
use markov_classify::{Calls, Classification, Scratch};
use markov_storage::Location;
use markov_tables::labels::Interner;
use markov_traces::records::Buffers;
use markov_traces::{Call, Elsewhere, Found, Mark, Options, Reading};
use serde::{Deserialize, Serialize};

const CALLS_AT_ONCE: usize = 4096;

#[derive(Serialize, Deserialize)]
pub struct ReadTraces {
    /// The files of each are read together.
    groups: Vec<Vec<Address>>,
    are_pieces: bool,
    options: Options,
}

impl Task for ReadTraces {
    const NAME: &str = "traces";
    /// With the names of the states.
    type Answer = (Vec<Found>, Vec<String>);

    fn run(self, site: &Site<'_>) -> Result<Self::Answer> {
        let (mut buffers, mut found) = (Buffers::default(), Vec::new());
        for files in &self.groups {
            let mut reading = Reading::new(self.options.outputs, self.are_pieces, site.workers);
            for file in files {
                reading.file_called(&file.given, &file.at(site)?, &mut buffers);
            }
            found.push(reading.finish()?);
        }
        let (classification, mut scratch) = (site.classifier.begin()?, Scratch::default());
        let mut calls: Vec<_> = calls_of(&mut found).collect();
        for calls in calls.chunks_mut(CALLS_AT_ONCE) {
            classify(calls, &classification, &mut scratch)?;
        }
        if !self.options.details {
            calls.into_iter().for_each(Call::forget_details);
        }
        Ok((found, classification.vocabulary().names()))
    }
}

fn calls_of(found: &mut [Found]) -> impl Iterator<Item = &mut Call> {
    found.iter_mut().flat_map(Found::calls_mut)
}

fn classify(
    calls: &mut [&mut Call],
    classification: &Classification<'_>,
    scratch: &mut Scratch,
) -> Result<()> {
    let mut names = Interner::default();
    let tools: Vec<_> = calls.iter().map(|call| names.label(call.tool())).collect();
    let tool_names: Vec<_> = (0..names.names().len()).map(|n| names.names().get(n)).collect();
    let inputs: Vec<_> = calls.iter().map(|call| call.input()).collect();
    let (mut states, mut traits) = (vec![0; calls.len()], vec![0; calls.len()]);
    let batch = Calls { tool_names: &tool_names, tools: &tools, inputs: &inputs };
    classification.classify(&batch, scratch, &mut states, &mut traits)?;
    for ((call, state), traits) in calls.iter_mut().zip(states).zip(traits) {
        let hash = call_hash(call.tool())(call.input());
        call.mark = Some(Mark { name: state, bits: traits, hash });
    }
    Ok(())
}

/// What each group of files holds. The calls' states are numbered by `vocabulary`.
pub fn read(
    engine: &dyn Engine,
    groups: &[&[&Location]],
    are_pieces: bool,
    options: &Options,
    vocabulary: &Vocabulary,
    workers: &Workers<'_>,
) -> Result<Vec<Found>> {
    let shards = shards_of_files(engine, groups, |files| markov_traces::bytes_in(files), workers)?;
    let tasks = shards.into_iter().map(|groups| {
        let bytes = groups.iter().map(|&(_, bytes)| bytes).sum::<u64>();
        let addresses = |files: &[&Location]| files.iter().map(|file| Address::of(file)).collect();
        let groups = groups.into_iter().map(|(files, _)| addresses(files)).collect();
        (bytes, ReadTraces { groups, are_pieces, options: *options })
    });
    let mut all = Vec::with_capacity(groups.len());
    spread(engine, tasks, workers, |bytes, (mut found, states)| {
        let codes = states.iter().map(|name| vocabulary.code(name)).collect::<Result<Vec<_>>>()?;
        for call in calls_of(&mut found).filter_map(|call| call.mark.as_mut()) {
            call.name = codes[usize::from(call.name)];
        }
        all.extend(found);
        workers.advance(bytes);
        Ok(())
    })?;
    Ok(all)
}

pub struct OnEngine<'a>(pub &'a dyn Engine, pub Vocabulary);

impl Elsewhere for OnEngine<'_> {
    fn read(
        &self,
        groups: &[&[&Location]],
        are_pieces: bool,
        options: &Options,
        workers: &Workers<'_>,
    ) -> Result<Vec<Found>> {
        read(self.0, groups, are_pieces, options, &self.1, workers)
    }

    fn mark_names(&self) -> Vec<String> {
        self.1.names()
    }
}
