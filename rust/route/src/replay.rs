//! Routes labelled requests again, to see how a router does on them.

use std::sync::Arc;

use arrow_array::{
    ArrayRef, BooleanArray, Float64Array, LargeStringArray, RecordBatch, UInt32Array, UInt64Array,
};
use hashbrown::HashMap;

use super::decision::{Decision, Guess, Reason, Request};
use super::examples::{Example, Examples};
use super::tally::Tally;
use super::{Outcome, Router, refuse};
use markov_base::random::shuffled;
use markov_base::{Result, Workers};

const MAX_REQUESTS: u64 = 5_000_000;

pub struct Trial<'a> {
    pub examples: &'a Examples,
    /// By text, or else by category.
    pub by_text: bool,
    /// One for each example, where the user's classifier stands in for the word counts.
    pub guesses: Option<&'a [Option<Guess>]>,
    /// Whether to route also without the previous destination, and with the router's own.
    pub compares: bool,
}

/// One request: an example, or one of the `count` that it stands for.
#[derive(Clone, Copy)]
struct Case {
    row: usize,
    conversation: u32,
}

struct Answer {
    case: Case,
    in_scope: bool,
    first_ranked: Option<u32>,
    score: f64,
    /// Whether some threshold would route it.
    is_routable: bool,
    cell_support: u64,
    without_previous: Option<u32>,
    after_own: Option<u32>,
}

impl Trial<'_> {
    fn example(&self, case: Case) -> &Example {
        &self.examples.rows[case.row]
    }

    fn cases(&self) -> Result<Vec<Case>> {
        let rows = &self.examples.rows;
        if rows.iter().fold(0, |sum, row| row.count.saturating_add(sum)) > MAX_REQUESTS {
            return refuse(format!("at most {MAX_REQUESTS} requests can be scored. Use a sample."));
        }
        let (mut cases, mut numbers) = (Vec::new(), HashMap::new());
        for (row, example) in rows.iter().enumerate() {
            for copy in 0..example.count {
                let key = (example.conversation, if example.is_alone { copy } else { 0 });
                let next = numbers.len() as u32;
                cases.push(Case { row, conversation: *numbers.entry(key).or_insert(next) });
            }
        }
        Ok(cases)
    }

    fn has_reviews(&self) -> bool {
        self.examples.rows.iter().any(|row| row.reviewed)
    }

    /// History is the measure only where there is no review at all.
    fn scored(&self, cases: &[Case]) -> Result<Vec<Case>> {
        let has_reviews = self.has_reviews();
        let is_scored = |case: &Case| {
            let example = self.example(*case);
            let input = if self.by_text { &example.text } else { &example.category };
            input.is_some() && example.reviewed == has_reviews
        };
        let scored: Vec<_> = cases.iter().copied().filter(is_scored).collect();
        if scored.is_empty() {
            let input = if self.by_text { "text" } else { "category" };
            return refuse(format!("no outcome has a {input} to route by."));
        }
        Ok(scored)
    }

    fn ask(&self, router: &Router, case: Case, previous: Option<&str>) -> Result<Decision> {
        let example = self.example(case);
        let mut request = Request { previous, ..Request::default() };
        if self.by_text {
            request.text = example.text.as_deref();
            request.guess = self.guesses.and_then(|all| all.get(case.row)?.as_ref());
        } else {
            request.category = example.category.as_deref();
        }
        router.route(&request)
    }

    fn cell_support(&self, router: &Router, example: &Example, reviewed: bool) -> u64 {
        let ledger = router.ledger(reviewed);
        let previous = example.previous.as_deref();
        let cell = if self.by_text {
            previous.map_or(Some(&ledger.texts.all), |it| ledger.texts.after.get(it))
        } else {
            let table = ledger.categories.get(example.category.as_deref().unwrap_or_default());
            table.and_then(|table| previous.map_or(Some(&table.all), |it| table.after.get(it)))
        };
        cell.map_or(0, Tally::total)
    }

    fn answers(
        &self,
        router: &Router,
        cases: &[Case],
        workers: &Workers<'_>,
    ) -> Result<Vec<Answer>> {
        let has_previous = self.examples.rows.iter().any(|row| row.previous.is_some());
        let forgetful = (self.compares && has_previous).then(|| router.without_previous());
        let mut own_last: HashMap<u32, Option<u32>> = HashMap::new();
        let mut answers = Vec::with_capacity(cases.len());
        for &case in cases {
            if answers.len() % 256 == 0 {
                workers.checkpoint()?;
            }
            let example = self.example(case);
            let previous = example.previous.as_deref();
            let decision = self.ask(router, case, previous)?;
            let (ranking, first_ranked) = (&decision.ranking, decision.ranking.favourite);
            let (mut without_previous, mut after_own) = (first_ranked, first_ranked);
            if let Some(forgetful) = &forgetful {
                without_previous = self.ask(forgetful, case, None)?.ranking.favourite;
                let own = own_last.get(&case.conversation).map(|it| it.map(|it| router.name(it)));
                if let Some(own) = own.filter(|&own| own != previous) {
                    after_own = self.ask(router, case, own)?.ranking.favourite;
                }
                own_last.insert(case.conversation, after_own);
            }
            answers.push(Answer {
                case,
                in_scope: example.in_scope,
                first_ranked,
                score: decision.score(),
                is_routable: decision.reason != Reason::Disputed
                    && router.judge(ranking, 0.0) == Reason::Confident,
                cell_support: self.cell_support(router, example, ranking.reviewed),
                without_previous,
                after_own,
            });
        }
        Ok(answers)
    }

    /// How many of the outcomes the router seems to have learned, of how many, and its own size.
    pub fn overlap(&self, router: &Router) -> [u64; 3] {
        let (mut seen, mut all) = (0, 0);
        let mut cells: HashMap<_, u64> = HashMap::new();
        for outcome in self.examples.outcomes() {
            let count = outcome.count.min(MAX_REQUESTS);
            let sought = if self.by_text && outcome.text.is_some() {
                Outcome { category: None, ..outcome }
            } else if !self.by_text && outcome.category.is_some() {
                // Such outcomes differ only in number, so the router must hold all so far.
                let Outcome { category, previous, destination, reviewed, .. } = outcome;
                let so_far = cells.entry((category, previous, destination, reviewed)).or_default();
                *so_far += count;
                Outcome { text: None, count: *so_far, ..outcome }
            } else {
                continue;
            };
            all += count;
            seen += if router.find(&sought).is_some() { count } else { 0 };
        }
        let size = |reviewed| {
            let ledger = router.ledger(reviewed);
            if self.by_text { ledger.texts.all.total() } else { ledger.categorised.total() }
        };
        [seen, all, size(true) + size(false)]
    }

    /// Scores the router as it is. A destination that it lacks is out of its scope.
    pub fn held_out(&self, router: &Router, workers: &Workers<'_>) -> Result<RecordBatch> {
        let mut answers = self.answers(router, &self.scored(&self.cases()?)?, workers)?;
        for answer in &mut answers {
            let number = router.numbers.get(&self.example(answer.case).destination);
            answer.in_scope &= number.is_some_and(|&number| router.can_route_to(number));
        }
        self.table(router, &answers)
    }

    /// Deals whole conversations into folds, and scores each with a router fitted on the others.
    pub fn cross_validated(
        &self,
        settings_of: &Router,
        folds: u32,
        seed: u64,
        workers: &Workers<'_>,
    ) -> Result<RecordBatch> {
        let cases = self.cases()?;
        let scored = self.scored(&cases)?;
        let conversations = cases.iter().map(|case| case.conversation + 1).max().unwrap_or(0);
        if conversations < folds {
            return refuse(format!(
                "{conversations} conversation(s) cannot be split into {folds} folds. Give more \
                 outcomes or fewer folds."
            ));
        }
        let order = shuffled(conversations, seed);
        let fold_of = |case: &Case| order[case.conversation as usize] % folds;
        // Numbered beforehand, so that every fold calls a destination by the same number.
        let mut blank = settings_of.blank();
        Arc::make_mut(&mut blank.settings).use_history |= !self.has_reviews();
        for outcome in self.examples.outcomes() {
            let number = blank.number(outcome.destination)?;
            blank.listed[number as usize] |= outcome.count == 0;
        }
        let answers = workers.map(0..folds, |fold| {
            let mut router = blank.clone();
            let training = cases.iter().filter(|case| fold_of(case) != fold);
            let training = training.map(|&case| self.example(case)).filter(|it| it.in_scope);
            router.learn_each(training.map(|it| Outcome { count: 1, ..it.outcome() }), workers)?;
            let tested: Vec<_> = scored.iter().copied().filter(|it| fold_of(it) == fold).collect();
            self.answers(&router, &tested, workers)
        })?;
        let mut answers: Vec<_> = answers.into_iter().flatten().collect();
        answers.sort_by_key(|answer| (answer.case.row, answer.case.conversation));
        self.table(&blank, &answers)
    }

    fn table(&self, router: &Router, answers: &[Answer]) -> Result<RecordBatch> {
        macro_rules! column {
            ($array:ty, $cell:expr) => {
                Arc::new(answers.iter().map($cell).collect::<$array>()) as ArrayRef
            };
        }
        let name = |number: Option<u32>| number.map(|number| router.name(number));
        let given = |answer: &Answer| self.example(answer.case);
        let columns = [
            ("conversation", column!(UInt32Array, |it| it.case.conversation)),
            ("text", column!(LargeStringArray, |it| given(it).text.as_deref())),
            ("category", column!(LargeStringArray, |it| given(it).category.as_deref())),
            ("previous_destination", column!(LargeStringArray, |it| given(it).previous.as_deref())),
            ("destination", column!(LargeStringArray, |it| Some(&given(it).destination))),
            ("in_scope", column!(BooleanArray, |it| Some(it.in_scope))),
            ("first_ranked", column!(LargeStringArray, |it| name(it.first_ranked))),
            ("score", column!(Float64Array, |it| it.score)),
            ("routable", column!(BooleanArray, |it| Some(it.is_routable))),
            ("cell_support", column!(UInt64Array, |it| it.cell_support)),
            ("without_previous", column!(LargeStringArray, |it| name(it.without_previous))),
            ("after_own_answer", column!(LargeStringArray, |it| name(it.after_own))),
        ];
        RecordBatch::try_from_iter(columns).or_else(|cause| refuse(cause.to_string()))
    }
}
