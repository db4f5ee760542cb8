//! Reads traces on an engine's workers, which classify the calls and can then drop their text.
//!
//! What comes back is what a thread would have found, so copies and forks are merged as ever.

use std::cell::LazyCell;

use markov_archive::EarlyStates;
use markov_base::{Result, Workers};
use markov_sources::trajectories::read_rows;
use markov_storage::Location;
use markov_tables::long_rows::LongRows;
use markov_traces::rows::{Job, Marker, Portion, Span, Stretch, Wishes, read_text};
use markov_traces::{Buffers, Call, Found, GroupReader, TraceOptions, read_group};
use serde::{Deserialize, Serialize};

use crate::address::Address;
use crate::engine::Cluster;
use crate::task::{Site, Task};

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
        let marker = EarlyStates::new(site.classifier)?;
        mark(found.iter_mut().flat_map(Found::calls_mut), &marker, options)?;
        Ok((found, marker.names()))
    }
}

#[derive(Serialize, Deserialize)]
pub struct ReadStretches {
    /// The stretches of each file.
    files: Vec<(Address, Vec<Span>)>,
    wishes: Wishes,
}

impl Task for ReadStretches {
    const NAME: &str = "stretches";
    /// With the names of the states.
    type Answer = (Vec<Portion>, Vec<String>);

    fn run(self, site: &Site<'_>) -> Result<Self::Answer> {
        let (marker, workers) = (EarlyStates::new(site.classifier)?, site.workers);
        let job = Job { wishes: &self.wishes, marker: Some(&marker), sought: None };
        let (mut buffers, mut portions) = (Buffers::default(), Vec::new());
        for (address, spans) in self.files {
            let file = address.at(site)?;
            let table = LazyCell::new(|| LongRows::open(&file));
            for span in spans {
                portions.push(match span {
                    Span::Text => read_text(&file, None, job, &mut buffers, workers)?,
                    Span::Lines(bytes) => {
                        read_text(&file, Some(bytes), job, &mut buffers, workers)?
                    }
                    Span::Rows(rows) => read_rows(
                        table.as_ref().map_err(Clone::clone)?,
                        &file,
                        rows,
                        job,
                        [workers; 2],
                    )?,
                });
            }
        }
        mark(portions.iter_mut().flat_map(Portion::calls_mut), &marker, self.wishes.options)?;
        Ok((portions, marker.names()))
    }
}

fn mark<'a>(
    calls: impl Iterator<Item = &'a mut Call>,
    marker: &dyn Marker,
    options: TraceOptions,
) -> Result<()> {
    let mut calls = Vec::from_iter(calls);
    marker.mark(&mut calls)?;
    if !options.details {
        calls.into_iter().for_each(Call::forget_details);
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

    fn read_stretches(
        &self,
        stretches: &[Stretch<'_>],
        wishes: &Wishes,
        workers: &Workers<'_>,
    ) -> Result<Vec<Portion>> {
        let tasks =
            self.shards_of_files(stretches, |it| it.bytes, workers)?.into_iter().map(|shard| {
                let files = shard.chunk_by(|a, b| std::ptr::eq(a.0.file, b.0.file)).map(|all| {
                    (Address::of(all[0].0.file), all.iter().map(|it| it.0.span.clone()).collect())
                });
                let bytes = shard.iter().map(|&(_, bytes)| bytes).sum::<u64>();
                (bytes, ReadStretches { files: files.collect(), wishes: wishes.clone() })
            });
        let mut all = Vec::with_capacity(stretches.len());
        self.spread(tasks, workers, |bytes, (mut portions, states)| {
            portions.iter_mut().try_for_each(|portion| self.adopt(portion, &states))?;
            all.extend(portions);
            workers.advance(bytes);
            Ok(())
        })?;
        Ok(all)
    }

    fn adopt(&self, portion: &mut Portion, names: &[String]) -> Result<()> {
        self.states.codes(names).map(|codes| portion.recode(&codes))
    }

    fn mark_names(&self) -> Vec<String> {
        self.states.names()
    }
}
