//! Each call's program and path, which are worked out only when they are asked for.

use std::sync::Arc;

use arrow_array::builder::LargeStringBuilder;
use arrow_array::cast::AsArray;
use arrow_array::{ArrayRef, StringArray};
use markov_base::{Result, Workers};
use markov_calls::Outcome;
use markov_classify::{Classifier, Scratch, Target};
use markov_tables::columns::Column;
use markov_tables::text_column::TextColumn;

use crate::call_columns::CallTexts;
use crate::details::Details;
use crate::kept::{Kept, Piece};

/// Reads single calls, at about half a microsecond each.
pub struct CallTargets<'a> {
    classifier: &'a Classifier,
    tools: CallTexts<'a>,
    inputs: CallTexts<'a>,
}

/// Keep one for each thread: its first use takes milliseconds.
#[derive(Default)]
pub struct TargetScratch(Scratch, Vec<u8>, Vec<u8>);

impl CallTargets<'_> {
    pub fn of(&self, position: usize, scratch: &mut TargetScratch) -> Target {
        let TargetScratch(scratch, tool, input) = scratch;
        let (tool, input) = (self.tools.get(position, tool), self.inputs.get(position, input));
        self.classifier.target(tool, input, scratch)
    }
}

impl Details {
    /// `classifier` is as for [`Self::programs`].
    pub fn targets<'a>(&'a self, classifier: &'a Classifier) -> CallTargets<'a> {
        let (tools, inputs) = (self.text_of(Column::ToolName), self.text_of(Column::ToolInput));
        CallTargets { classifier, tools, inputs }
    }

    /// How each call ended, where traces say so. `classifier` is as for [`Self::programs`].
    pub fn outcomes(&self, classifier: &Classifier) -> Option<&[Option<Outcome>]> {
        let read = |array: &ArrayRef, outcomes: &mut Vec<_>| {
            let Ok(names) = TextColumn::new(array) else { return };
            names.extend_mapped(outcomes, Outcome::named);
        };
        let column = || {
            let mut outcomes = self.by_position("outcome", None, true, read)?;
            let read_flags = |array: &ArrayRef, flags: &mut Vec<_>| {
                flags.extend(array.as_boolean_opt().into_iter().flatten());
            };
            let errors = self.by_position(Column::IsError.name(), None, true, read_flags);
            let (targets, mut scratch) = (self.targets(classifier), TargetScratch::default());
            for (at, outcome) in outcomes.iter_mut().enumerate() {
                if *outcome == Some(Outcome::Empty) && !targets.of(at, &mut scratch).is_search {
                    *outcome = errors.as_ref().and_then(|it| it[at]).map(Outcome::of_error);
                }
            }
            Some(outcomes)
        };
        self.typed.outcomes.get_or_init(column).as_deref()
    }

    /// The kept columns, with `program` and `path` wherever a table has none of that name.
    pub(crate) fn with_targets(
        &self,
        classifier: &Classifier,
        workers: &Workers<'_>,
    ) -> Result<Kept> {
        let pieces = self.pieces().map(|(piece, is_traced)| (piece.clone(), is_traced));
        let (pieces, _) =
            workers.map_with(pieces, Scratch::default, |scratch, (mut piece, is_traced)| {
                let searches = add_targets(&mut piece, classifier, scratch);
                if is_traced {
                    settle_empty(&mut piece, &searches);
                }
                Ok(piece)
            })?;
        let mut kept = Kept::default();
        pieces.into_iter().for_each(|piece| kept.push(piece));
        Ok(kept)
    }
}

/// Returns whether each call is a search, unless there was nothing to work out.
pub(crate) fn add_targets(
    piece: &mut Piece,
    classifier: &Classifier,
    scratch: &mut Scratch,
) -> Vec<bool> {
    let text = |column: Column| TextColumn::new(piece.column(column.name())?).ok();
    let (tools, inputs) = (text(Column::ToolName), text(Column::ToolInput));
    let lacks = ["program", "path"].map(|name| piece.column(name).is_none());
    let Some(tools) = tools.filter(|_| lacks.contains(&true)) else { return Vec::new() };
    let (mut programs, mut paths) = (LargeStringBuilder::new(), LargeStringBuilder::new());
    let (mut spare_tool, mut spare_input) = (Vec::new(), Vec::new());
    let searches = (0..piece.rows()).map(|row| {
        let tool = tools.get(row, &mut spare_tool).unwrap_or_default();
        let input = inputs.as_ref().and_then(|inputs| inputs.get(row, &mut spare_input));
        let target = classifier.target(tool, input.unwrap_or_default(), scratch);
        programs.append_option(Some(&target.program).filter(|program| !program.is_empty()));
        paths.append_option(target.path);
        target.is_search
    });
    let searches = searches.collect();
    for ((name, mut values), lacks) in
        [("program", programs), ("path", paths)].into_iter().zip(lacks)
    {
        if lacks {
            piece.add(name, Arc::new(values.finish()));
        }
    }
    searches
}

/// Readers of traces call any call empty that shows nothing. Only a search stays so.
fn settle_empty(piece: &mut Piece, searches: &[bool]) {
    // A stored table was settled before it was written, and is kept without this column.
    let Some(errors) = piece.remove(Column::IsError.name()) else { return };
    let Some(outcomes) = piece.remove("outcome") else { return };
    let rows = outcomes.as_string::<i32>().iter().zip(errors.as_boolean()).zip(searches);
    let settled = rows.map(|((outcome, is_error), &is_search)| match outcome {
        Some(name) if name == Outcome::Empty.name() && !is_search => {
            is_error.map(|it| Outcome::of_error(it).name())
        }
        outcome => outcome,
    });
    piece.add("outcome", Arc::new(settled.collect::<StringArray>()));
}
