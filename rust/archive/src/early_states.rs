//! Classifies the calls of traces where they are read, so that their text need not be kept or sent.

use std::sync::Mutex;

use markov_base::Result;
use markov_base::parallel::lock;
use markov_calls::call_hash;
use markov_classify::{Calls, Classification, Classifier, Scratch};
use markov_sources::{Call, Mark, Marker};
use markov_tables::labels::Interner;

const CALLS_AT_ONCE: usize = 4096;

pub struct EarlyStates<'c> {
    classification: Classification<'c>,
    /// One for each thread, since they remember the commands that they have read.
    spare: Mutex<Vec<Scratch>>,
}

impl<'c> EarlyStates<'c> {
    pub fn new(classifier: &'c Classifier) -> Result<Self> {
        Ok(Self { classification: classifier.begin()?, spare: Mutex::default() })
    }

    /// The state and the traits of each tool and input.
    fn classify(&self, calls: &[[&[u8]; 2]]) -> Result<(Vec<u16>, Vec<u8>)> {
        let mut names = Interner::default();
        let tools: Vec<_> = calls.iter().map(|call| names.label(call[0])).collect();
        let tool_names: Vec<_> = (0..names.names().len()).map(|n| names.names().get(n)).collect();
        let inputs: Vec<_> = calls.iter().map(|call| call[1]).collect();
        let (mut states, mut traits) = (vec![0; calls.len()], vec![0; calls.len()]);
        let batch = Calls { tool_names: &tool_names, tools: &tools, inputs: &inputs };
        let mut scratch = lock(&self.spare).pop().unwrap_or_default();
        self.classification.classify(&batch, &mut scratch, &mut states, &mut traits)?;
        lock(&self.spare).push(scratch);
        Ok((states, traits))
    }
}

impl Marker for EarlyStates<'_> {
    fn needs_input(&self) -> bool {
        self.classification.classifier().needs_input()
    }

    fn states(&self, calls: &[[&[u8]; 2]]) -> Result<Vec<u16>> {
        if calls.is_empty() { Ok(Vec::new()) } else { Ok(self.classify(calls)?.0) }
    }

    fn mark(&self, calls: &mut [&mut Call]) -> Result<()> {
        for calls in calls.chunks_mut(CALLS_AT_ONCE) {
            let texts = Vec::from_iter(calls.iter().map(|call| [call.tool(), call.input()]));
            let (states, traits) = self.classify(&texts)?;
            for ((call, name), bits) in calls.iter_mut().zip(states).zip(traits) {
                let hash = call_hash(call.tool())(call.input());
                call.mark = Some(Mark { name, bits, hash });
            }
        }
        Ok(())
    }

    fn names(&self) -> Vec<String> {
        self.classification.vocabulary().names()
    }
}
