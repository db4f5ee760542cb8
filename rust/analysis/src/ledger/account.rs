//! Prices one run's turns, so that they sum to its recorded cost if it has one.

use markov_archive::{Column, TurnRef};

use super::context::USUAL_CHARS_A_TOKEN;
use super::entries::{Gaps, RunAccount, Source};
use super::itemise::{Item, itemise};
use super::rates::{Rates, Tariff, Used};
use super::usage::Usage;

/// A reply with more characters than this for each output token has not had them all counted.
const MOST_CHARS_A_TOKEN: f64 = 8.0;

/// Appends the price of each of the run's turns to `turn_prices`.
pub fn of_run(
    usage: &Usage,
    tariffs: &[Tariff],
    row: usize,
    turn_prices: &mut Vec<f64>,
) -> RunAccount {
    let mut account = RunAccount::default();
    let mut items = items(usage, tariffs, row, &mut account.gaps);
    account.used = items.iter().fold(Used::default(), |sum, item| sum.plus(item.used));
    account.states_cache_reads = !usage.totals(row)[1].is_nan();
    let with_tokens = || items.iter().filter(|item| !item.used.is_empty());
    let is_whole = account.gaps.contradictions == 0 && !account.used.is_empty();
    let is_priced = is_whole && with_tokens().all(|item| item.is_priced);
    account.estimate = is_priced.then(|| with_tokens().map(Item::weight).sum());

    let recorded = usage.archive.runs.numbers(Column::CostUsd)[row];
    account.gaps.contradictions += u32::from(recorded < 0.0);
    account.is_recorded = recorded >= 0.0;
    let mut left = 0.0;
    if account.is_recorded {
        account.gaps.is_divided_by_guess =
            with_tokens().any(|item| !item.is_priced && item.turn.is_some());
        left = divide(recorded, &mut items);
        account.cost = Some(recorded);
    } else {
        let gaps = &mut account.gaps;
        for item in &mut items {
            let estimate = Some(item.weight()).filter(|_| item.is_priced && !item.used.is_empty());
            item.settle(item.recorded().or(estimate));
            let is_left_out = item.usd.is_none() && !item.used.is_empty() && !gaps.lacks_a_total;
            if is_left_out && !gaps.unpriced.contains(&item.tariff) {
                gaps.unpriced.push(item.tariff);
            }
        }
        let is_known = gaps.unpriced.is_empty() && gaps.contradictions == 0;
        account.cost =
            items.iter().filter_map(|it| it.usd).reduce(|a, b| a + b).filter(|_| is_known);
        account.gaps.unrecorded_output_usd = unrecorded_output(&items);
    }
    let turns = items.iter().filter(|item| item.turn.is_some());
    turn_prices.extend(turns.map(|item| item.usd.unwrap_or(f64::NAN)));
    itemise(&usage.archive, row, &items, &mut account);
    if left > 0.0 || account.is_recorded && account.lines.is_empty() {
        let source =
            if account.turns.is_empty() { Source::NotItemised } else { Source::Unexplained };
        account.line(usage.run_tariffs[row])[source as usize] += left;
    }
    account
}

/// The run's turns, and then what its totals hold beyond them.
fn items<'a>(usage: &'a Usage, tariffs: &[Tariff], row: usize, gaps: &mut Gaps) -> Vec<Item<'a>> {
    let item = |turn: Option<TurnRef<'a>>, tariff: u32, used: Used| {
        // Totals do not show how large any one request was, so they get the first tier.
        let rates = tariffs[tariff as usize].at(if turn.is_some() { used.input() } else { 0.0 });
        let (is_priced, rates) = (rates.is_some(), rates.unwrap_or(Rates::USUAL));
        Item { turn, tariff, used, rates, is_priced, usd: None }
    };
    let (mut items, mut of_turns) = (Vec::new(), Used::default());
    for turn in usage.turns.iter().flat_map(|turns| turns.of_run(row)) {
        let used = Used::of_stated(turn.tokens().map(|it| it.map_or(f64::NAN, |it| it as f64)));
        gaps.contradictions += u32::from(used.is_none());
        gaps.turns_without_usage += u32::from(used.is_some_and(Used::is_empty));
        of_turns = of_turns.plus(used.unwrap_or_default());
        items.push(item(Some(turn), usage.turn_tariffs[turn.row], used.unwrap_or_default()));
    }
    let stated = usage.totals(row);
    gaps.lacks_a_total = stated[0].is_nan() != stated[4].is_nan() && of_turns.is_empty();
    match Used::of_stated(stated).filter(|_| gaps.contradictions == 0) {
        Some(totals) => {
            gaps.has_low_totals = totals.input() < of_turns.input() && !stated[0].is_nan();
            let mut rest = item(None, usage.run_tariffs[row], totals.beyond(of_turns));
            rest.is_priced &= !gaps.lacks_a_total;
            if rest.used.input() > 0.0 || of_turns.is_empty() {
                gaps.turns_without_usage = 0;
            }
            items.push(rest);
        }
        None => gaps.contradictions = gaps.contradictions.max(1),
    }
    items
}

/// Turns keep their own recorded costs, and the others share the rest by what their tokens are
/// worth. Returns what nothing accounts for.
fn divide(recorded: f64, items: &mut [Item<'_>]) -> f64 {
    let own: f64 = items.iter().filter_map(Item::recorded).sum();
    let rest = if recorded - own > 1e-9 * recorded { recorded - own } else { 0.0 };
    let sum = |items: &[Item<'_>], value: fn(&Item<'_>) -> f64| -> f64 {
        items.iter().filter(|item| item.recorded().is_none()).map(value).sum()
    };
    // Some agents bill every cache write at the five-minute rate, whatever the usage says.
    let premium = sum(items, |it| it.used.written_1h * (it.rates.written_1h - it.rates.written));
    if rest < sum(items, |it| it.weight()) - premium / 2.0 {
        items.iter_mut().for_each(|item| item.rates.written_1h = item.rates.written);
    }
    let weight = sum(items, |it| it.weight());
    for item in items {
        let share = (item.weight() > 0.0).then(|| rest * item.weight() / weight);
        let scaled = |cost: f64| if own > recorded { cost * recorded / own } else { cost };
        item.settle(item.recorded().map(scaled).or(share));
    }
    if weight > 0.0 { 0.0 } else { rest }
}

/// Claude Code saves many replies with the usage from their start.
fn unrecorded_output(items: &[Item<'_>]) -> f64 {
    if items.iter().any(|item| item.turn.is_none() && item.used.output > 0.0) {
        return 0.0;
    }
    let missing = |item: &Item<'_>| {
        let chars = item.turn?.reply_chars()? as f64;
        let is_short = chars > MOST_CHARS_A_TOKEN * item.used.output && item.recorded().is_none();
        is_short.then(|| (chars / USUAL_CHARS_A_TOKEN - item.used.output) * item.rates.output)
    };
    items.iter().filter_map(missing).sum()
}
