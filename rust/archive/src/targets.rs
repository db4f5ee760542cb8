//! Each call's program and path, which are worked out only when they are asked for.

use std::sync::Arc;

use arrow_array::StringArray;
use arrow_array::builder::LargeStringBuilder;
use arrow_array::cast::AsArray;
use markov_base::{Result, Workers};
use markov_calls::Outcome;
use markov_classify::{Classifier, Scratch};
use markov_tables::columns::Column;
use markov_tables::text_column::TextColumn;

use crate::details::{Details, Origin};
use crate::kept::{Kept, Piece};

impl Details {
    /// The kept columns, with `program` and `path` wherever a table has none of that name.
    pub(crate) fn with_targets(
        &self,
        classifier: &Classifier,
        workers: &Workers<'_>,
    ) -> Result<Kept> {
        let mut rows = 0;
        let pieces = self.kept.pieces().iter().map(|piece| {
            let is_traced = piece.rows() > 0 && self.traced[Origin::locate(&self.origins, rows).0];
            rows += piece.rows() as u32;
            (piece.clone(), is_traced)
        });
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
fn add_targets(piece: &mut Piece, classifier: &Classifier, scratch: &mut Scratch) -> Vec<bool> {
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
    let (outcomes, errors) = (piece.remove("outcome"), piece.remove(Column::IsError.name()));
    let Some((outcomes, errors)) = outcomes.zip(errors) else { return };
    let rows = outcomes.as_string::<i32>().iter().zip(errors.as_boolean()).zip(searches);
    let settled = rows.map(|((outcome, is_error), &is_search)| match outcome {
        Some(name) if name == Outcome::Empty.name() && !is_search => {
            is_error.map(|it| Outcome::of_error(it).name())
        }
        outcome => outcome,
    });
    piece.add("outcome", Arc::new(settled.collect::<StringArray>()));
}
