//! Routes labelled requests again, to see how a router does on them.

use std::sync::Arc;

use hashbrown::HashMap;
use markov_base::random::shuffled;
use markov_base::{Result, Workers, ensure};

use crate::decision::{Decision, Reason};
use crate::objection::Objection;
use crate::outcome::RouteOutcome;
use crate::query::{Guess, Query};
use crate::router::Router;
use crate::votes::Votes;

const MAX_REQUESTS: u64 = 5_000_000;

/// A request, and where it belongs.
pub struct Labelled<'a> {
    pub outcome: RouteOutcome<'a>,
    pub conversation: u32,
    /// Whether each of the requests that it counts is a conversation of its own.
    pub is_alone: bool,
    pub in_scope: bool,
}

pub struct Replay<'a> {
    pub examples: &'a [Labelled<'a>],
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

/// What the router made of one request. Destinations are positions in [`Replayed::names`].
pub struct Response {
    /// Its position among the examples.
    pub row: usize,
    pub conversation: u32,
    pub in_scope: bool,
    pub first_ranked: Option<u32>,
    pub score: f64,
    /// Whether some threshold would route it.
    pub is_routable: bool,
    pub cell_support: u64,
    pub without_previous: Option<u32>,
    pub after_own: Option<u32>,
}

pub struct Replayed {
    pub names: Arc<Vec<String>>,
    pub responses: Vec<Response>,
}

impl Replay<'_> {
    fn outcome(&self, case: Case) -> &RouteOutcome<'_> {
        &self.examples[case.row].outcome
    }

    fn cases(&self) -> Result<Vec<Case>> {
        let requests = self.examples.iter().fold(0, |sum, it| it.outcome.count.saturating_add(sum));
        ensure!(requests <= MAX_REQUESTS, Objection::Requests(MAX_REQUESTS));
        let (mut cases, mut numbers) = (Vec::new(), HashMap::new());
        for (row, example) in self.examples.iter().enumerate() {
            for copy in 0..example.outcome.count {
                let key = (example.conversation, if example.is_alone { copy } else { 0 });
                let next = numbers.len() as u32;
                cases.push(Case { row, conversation: *numbers.entry(key).or_insert(next) });
            }
        }
        Ok(cases)
    }

    fn has_reviews(&self) -> bool {
        self.examples.iter().any(|row| row.outcome.reviewed)
    }

    /// History is the measure only where there is no review at all.
    fn scored(&self, cases: &[Case]) -> Result<Vec<Case>> {
        let has_reviews = self.has_reviews();
        let is_scored = |case: &Case| {
            let outcome = self.outcome(*case);
            let input = if self.by_text { outcome.text } else { outcome.category };
            input.is_some() && outcome.reviewed == has_reviews
        };
        let scored: Vec<_> = cases.iter().copied().filter(is_scored).collect();
        ensure!(!scored.is_empty(), Objection::NothingToScore { by_text: self.by_text });
        Ok(scored)
    }

    fn ask(&self, router: &Router, case: Case, previous: Option<&str>) -> Result<Decision> {
        let outcome = self.outcome(case);
        let mut query = Query { previous, ..Query::default() };
        if self.by_text {
            (query.text, query.vector) = (outcome.text, outcome.vector);
            query.guess = self.guesses.and_then(|all| all.get(case.row)?.as_ref());
        } else {
            query.category = outcome.category;
        }
        router.route(&query)
    }

    fn cell_support(&self, router: &Router, outcome: &RouteOutcome<'_>, reviewed: bool) -> u64 {
        let lessons = router.lessons(reviewed);
        let table = match self.by_text {
            true => Some(&lessons.texts),
            false => lessons.categories.get(outcome.category.unwrap_or_default()),
        };
        let cell = table.and_then(|it| outcome.previous.map_or(Some(&it.all), |p| it.after.get(p)));
        cell.map_or(0, Votes::total)
    }

    fn responses(
        &self,
        router: &Router,
        cases: &[Case],
        workers: &Workers<'_>,
    ) -> Result<Vec<Response>> {
        let has_previous = self.examples.iter().any(|row| row.outcome.previous.is_some());
        let forgetful = (self.compares && has_previous).then(|| router.without_previous());
        let mut own_last: HashMap<u32, Option<u32>> = HashMap::new();
        let mut responses = Vec::with_capacity(cases.len());
        for &case in cases {
            if responses.len() % 32 == 31 {
                workers.advance(32);
                workers.checkpoint()?;
            }
            let outcome = self.outcome(case);
            let previous = outcome.previous;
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
            responses.push(Response {
                row: case.row,
                conversation: case.conversation,
                in_scope: self.examples[case.row].in_scope,
                first_ranked,
                score: decision.score(),
                is_routable: decision.reason != Reason::Disputed
                    && router.judge(ranking, 0.0) == Reason::Confident,
                cell_support: self.cell_support(router, outcome, ranking.reviewed),
                without_previous,
                after_own,
            });
        }
        Ok(responses)
    }

    /// Scores the router as it is. A destination that it lacks is out of its scope.
    pub fn held_out(&self, router: &Router, workers: &Workers<'_>) -> Result<Replayed> {
        let scored = self.scored(&self.cases()?)?;
        workers.expect(scored.len() as u64);
        let mut responses = self.responses(router, &scored, workers)?;
        for response in &mut responses {
            let number = router.numbers.get(self.examples[response.row].outcome.destination);
            response.in_scope &= number.is_some_and(|&number| router.can_route_to(number));
        }
        Ok(Replayed { names: router.names.clone(), responses })
    }

    /// Deals whole conversations into folds, and scores each with a router fitted on the others.
    pub fn cross_validated(
        &self,
        settings_of: &Router,
        folds: u32,
        seed: u64,
        workers: &Workers<'_>,
    ) -> Result<Replayed> {
        let cases = self.cases()?;
        let scored = self.scored(&cases)?;
        let conversations = cases.iter().map(|case| case.conversation + 1).max().unwrap_or(0);
        ensure!(conversations >= folds, Objection::Folds { conversations, folds });
        let order = shuffled(conversations, seed);
        let fold_of = |case: &Case| order[case.conversation as usize] % folds;
        // Numbered beforehand, so that every fold calls a destination by the same number.
        let mut blank = settings_of.blank();
        Arc::make_mut(&mut blank.settings).use_history |= !self.has_reviews();
        for Labelled { outcome, .. } in self.examples.iter().filter(|row| row.in_scope) {
            let number = blank.number(outcome.destination)?;
            blank.listed[number as usize] |= outcome.count == 0;
        }
        let learned = if self.by_text { cases.len() as u64 * u64::from(folds - 1) } else { 0 };
        workers.expect(learned + scored.len() as u64);
        let responses = workers.map(0..folds, |fold| {
            let mut router = blank.clone();
            let training = cases.iter().filter(|case| fold_of(case) != fold);
            let training = training.map(|case| &self.examples[case.row]).filter(|it| it.in_scope);
            router
                .learn_all(training.map(|it| RouteOutcome { count: 1, ..it.outcome }), workers)?;
            let tested: Vec<_> = scored.iter().copied().filter(|it| fold_of(it) == fold).collect();
            self.responses(&router, &tested, workers)
        })?;
        let mut responses: Vec<_> = responses.into_iter().flatten().collect();
        responses.sort_by_key(|response| (response.row, response.conversation));
        Ok(Replayed { names: blank.names, responses })
    }
}

impl Router {
    /// How many of the outcomes the router seems to have learned, of how many, and its own size.
    pub fn overlap<'a>(
        &self,
        outcomes: impl Iterator<Item = RouteOutcome<'a>>,
        by_text: bool,
    ) -> [u64; 3] {
        let (mut seen, mut all) = (0, 0);
        let mut cells: HashMap<_, u64> = HashMap::new();
        for outcome in outcomes {
            let count = outcome.count.min(MAX_REQUESTS);
            let sought = if by_text && outcome.text.is_some() {
                RouteOutcome { category: None, ..outcome }
            } else if !by_text && outcome.category.is_some() {
                // Such outcomes differ only in number, so the router must hold all so far.
                let RouteOutcome { category, previous, destination, reviewed, .. } = outcome;
                let so_far = cells.entry((category, previous, destination, reviewed)).or_default();
                *so_far += count;
                RouteOutcome { text: None, count: *so_far, ..outcome }
            } else {
                continue;
            };
            all += count;
            seen += if self.find(&sought).is_some() { count } else { 0 };
        }
        let size = |reviewed| {
            let lessons = self.lessons(reviewed);
            if by_text { lessons.texts.all.total() } else { lessons.categorised.total() }
        };
        [seen, all, size(true) + size(false)]
    }
}
