//! Classifies the rows of a table where they stand.

use arrow_array::RecordBatch;
use markov_base::{Result, Workers};
use markov_classify::{Calls, Classifier, Scratch};
use markov_tables::labels::Labeler;

use super::pieces::{BadFrame, pieces, texts};

/// From columns of tools and inputs: each row's position in the list of states, and that list.
pub fn classify_rows(
    batches: &[RecordBatch],
    classifier: &Classifier,
    workers: &Workers<'_>,
) -> Result<(Vec<u16>, Vec<String>)> {
    let classification = classifier.begin()?;
    let (states, _) = workers.map_with(pieces(batches), Scratch::default, |scratch, piece| {
        let (rows, columns) = (piece.num_rows(), texts(&piece)?);
        let [tool, input] = &columns[..] else {
            return Err(BadFrame::NotCalls.into());
        };
        let (mut labeler, mut tools, mut spare) = (Labeler::default(), Vec::new(), None);
        labeler.label(tool, 0..rows, &mut tools);
        let names = labeler.names();
        let tool_names: Vec<_> = (0..names.len()).map(|label| names.get(label)).collect();
        let calls =
            Calls { tool_names: &tool_names, tools: &tools, inputs: &input.slices(&mut spare) };
        let mut states = vec![0; rows];
        classification.classify(&calls, scratch, &mut states, &mut vec![0; rows])?;
        Ok(states)
    })?;
    Ok((states.concat(), classification.vocabulary().names()))
}
