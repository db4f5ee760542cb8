//! A look at the first rows of a few tables, for what their headers cannot tell.

use markov_base::{Result, Workers};
use markov_sources::Holds;
use markov_tables::Batch;
use markov_tables::clocks::{are_dates, value_type};
use markov_tables::columns::Column;
use markov_tables::text_column::TextColumn;

use crate::ingest::feed::Feed;

const CLOCK_ROWS: usize = 4096;

/// `feed.read` of about this many rows. Faults in the data are left to the reading proper.
pub fn first_rows(feed: &Feed<'_>, rows: usize) -> Result<Vec<Batch>> {
    let input = feed.input;
    let batches = match (input.table.first_rows(&feed.read, rows), &input.recipe) {
        // With an engine, only the header of a text table is at hand.
        (Err(_), Some(recipe)) if recipe.text.is_some() => {
            let opened = recipe.clone().open(&input.shape(), input.holds, &Workers::new(None));
            opened.and_then(|input| input.table.first_rows(&feed.read, rows))
        }
        (batches, _) => batches,
    };
    batches.or_else(|fault| if fault.is_in_the_data() { Ok(Vec::new()) } else { Err(fault) })
}

/// The first cell of a stored column, if the table has a row. A null is empty.
pub fn first_text(feed: &Feed<'_>, position: usize) -> Option<String> {
    let batch = feed.input.table.first_rows(&[position], 1).ok()?.pop()?;
    Some(TextColumn::new(&batch.columns[0]).ok()?.string(0).unwrap_or_default())
}

/// Numbers that are dates are ordered as such, whatever their units. Any other clock may pass
/// through the sizes of several units, and is ordered by its readings.
pub fn settle_clocks(feeds: &mut [Feed<'_>]) -> Result<()> {
    let position = |feed: &Feed<'_>| {
        let at = feed.mapping.position(Column::Timestamp)?;
        let is_ordered = feed.input.holds == Holds::Events && feed.order == Some(Column::Timestamp);
        (is_ordered && value_type(&feed.type_at(at)).is_numeric()).then_some(at)
    };
    let mut counting = feeds.iter().filter(|feed| feed.input.table.rows() != Some(0));
    let first = counting.find(|feed| position(feed).is_some());
    let (mut is_seen, mut all_are_dates) = (false, true);
    for feed in first.into_iter().chain(counting.rfind(|feed| position(feed).is_some())) {
        let mut narrow = feed.on(feed.input);
        narrow.read = Vec::from_iter(position(feed));
        for batch in first_rows(&narrow, CLOCK_ROWS)? {
            (is_seen, all_are_dates) = (true, all_are_dates && are_dates(&batch.columns[0]));
        }
    }
    for feed in feeds {
        feed.mapping.counts_dates = is_seen && all_are_dates && position(feed).is_some();
    }
    Ok(())
}
