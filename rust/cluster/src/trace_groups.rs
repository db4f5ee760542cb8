//! Reads traces on an engine's workers, which classify the calls and can then drop their text.
//!
//! What comes back is what a thread would have found, so copies and forks are merged as ever.

use markov_base::{Result, Workers};
use markov_calls::call_hash;
use markov_classify::{Calls, Classification, Scratch};
use markov_storage::Location;
use markov_tables::labels::Interner;
use markov_traces::{Buffers, Call, Found, GroupReader, Mark, TraceOptions, read_group};
use serde::{Deserialize, Serialize};

use crate::address::Address;
use crate::engine::Cluster;
use crate::task::{Site, Task};

const CALLS_AT_ONCE: usize = 4096;

#[derive(Serialize, Deserialize)]
pub struct ReadTraces {
    /// The files of each are read together.
    groups: Vec<Vec<Address>>,
    are_pieces: bool,
    options: TraceOptions,
}

impl Task for ReadTraces {
    const NAME: &str = "traces";
    /// With the names of the states.
    type Answer = (Vec<Found>, Vec<String>);

    fn run(self, site: &Site<'_>) -> Result<Self::Answer> {
        let Self { groups, are_pieces, options } = self;
        let (mut buffers, mut found) = (Buffers::default(), Vec::new());
        for files in &groups {
            let files = files.iter().map(|file| file.at(site)).collect::<Result<Vec<_>>>()?;
            let files = Vec::from_iter(&files);
            found.push(read_group(&files, are_pieces, options, &mut buffers, site.workers)?);
        }
        let (classification, mut scratch) = (site.classifier.begin()?, Scratch::default());
        let mut calls: Vec<_> = found.iter_mut().flat_map(Found::calls_mut).collect();
        for calls in calls.chunks_mut(CALLS_AT_ONCE) {
            classify(calls, &classification, &mut scratch)?;
        }
        if !options.details {
            calls.into_iter().for_each(Call::forget_details);
        }
        Ok((found, classification.vocabulary().names()))
    }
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

impl GroupReader for Cluster<'_> {
    fn read_groups(
        &self,
        groups: &[&[&Location]],
        are_pieces: bool,
        options: TraceOptions,
        workers: &Workers<'_>,
    ) -> Result<Vec<Found>> {
        let bytes = |files: &&[&Location]| files.iter().filter_map(|file| file.size()).sum();
        let tasks = self.shards_of_files(groups, bytes, workers)?.into_iter().map(|groups| {
            let bytes = groups.iter().map(|&(_, bytes)| bytes).sum::<u64>();
            let addresses = |files: &[&Location]| files.iter().map(|it| Address::of(it)).collect();
            let groups = groups.into_iter().map(|(files, _)| addresses(files)).collect();
            (bytes, ReadTraces { groups, are_pieces, options })
        });
        let mut all = Vec::with_capacity(groups.len());
        self.spread(tasks, workers, |bytes, (mut found, states)| {
            let codes = self.states.codes(&states)?;
            let calls = found.iter_mut().flat_map(Found::calls_mut);
            calls
                .flat_map(|call| &mut call.mark)
                .for_each(|it| it.name = codes[usize::from(it.name)]);
            all.extend(found);
            workers.advance(bytes);
            Ok(())
        })?;
        Ok(all)
    }

    fn mark_names(&self) -> Vec<String> {
        self.states.names()
    }
}
