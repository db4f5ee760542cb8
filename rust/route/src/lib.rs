//! Routes requests from counts, and says why.

mod columns;
mod decide;
mod decision;
mod delegations;
mod evidence;
mod examples;
mod features;
mod file;
mod ledger;
mod rank;
mod replay;
mod summary;
mod tally;
mod words;

use std::cell::RefCell;
use std::sync::Arc;

use hashbrown::HashMap;
use serde::{Deserialize, Serialize};

pub use self::decision::{Decision, Guess, Request};
pub use self::examples::{Examples, Reading};
use self::features::Features;
use self::ledger::{Ledger, Record};
pub use self::replay::Trial;
use self::tally::FIRST_TURN;
use self::words::{Weighted, table_of};
use markov_base::quote;
use markov_base::{Fault, Result, Workers};

const MAX_DESTINATIONS: usize = 10_000;
const MAX_OUTCOMES: u64 = u32::MAX as u64;

#[derive(Clone, Serialize, Deserialize)]
pub struct Settings {
    pub threshold: f64,
    pub min_support: u64,
    pub fallback: Option<String>,
    /// Whether the coordinator's past choices may decide where reviews are too few.
    pub use_history: bool,
}

/// Where a request belonged, or where the coordinator sent it.
#[derive(Clone, Copy)]
pub struct Outcome<'a> {
    pub destination: &'a str,
    pub category: Option<&'a str>,
    pub previous: Option<&'a str>,
    pub text: Option<&'a str>,
    pub count: u64,
    pub reviewed: bool,
}

#[derive(Clone)]
pub struct Router {
    settings: Arc<Settings>,
    /// Destinations by number, forgotten ones included.
    names: Arc<Vec<String>>,
    numbers: HashMap<String, u32>,
    /// By number: whether it is in the catalogue even without a count.
    listed: Vec<bool>,
    is_catalogue_fixed: bool,
    reviewed: Ledger,
    history: Ledger,
}

/// Lends the features of a text.
fn with_features<T>(text: Option<&str>, work: impl FnOnce(Option<&Features>) -> T) -> T {
    thread_local!(static SCRATCH: RefCell<Features> = RefCell::default());
    let Some(text) = text else { return work(None) };
    SCRATCH.with_borrow_mut(|features| {
        features.read(text);
        work(Some(features))
    })
}

fn refuse<T>(message: impl Into<String>) -> Result<T> {
    Err(Fault::untyped_input(message.into()))
}

fn quoted(name: &str) -> String {
    quote(name.as_bytes())
}

impl Outcome<'_> {
    fn record<'a>(&'a self, destination: u32, features: Option<&'a Features>) -> Record<'a> {
        Record {
            destination,
            previous: self.previous.unwrap_or(FIRST_TURN),
            stays: self.previous == Some(self.destination),
            category: self.category,
            features,
        }
    }

    fn check(&self) -> Result<()> {
        if self.category.is_none() && self.text.is_none() && self.count > 0 {
            return refuse("an outcome needs the request's text, its category, or both.");
        }
        if self.category.is_some_and(|category| category.trim().is_empty()) {
            return refuse("a category cannot be blank. Use None where there is none.");
        }
        Ok(())
    }
}

impl Router {
    pub fn new(settings: Settings, catalogue: Option<&[String]>) -> Result<Self> {
        let mut router = Self {
            settings: Arc::new(settings.clone()),
            names: Arc::default(),
            numbers: HashMap::new(),
            listed: Vec::new(),
            is_catalogue_fixed: false,
            reviewed: Ledger::default(),
            history: Ledger::default(),
        };
        router.configure(settings)?;
        for name in catalogue.unwrap_or_default() {
            let number = router.number(name)?;
            router.listed[number as usize] = true;
        }
        router.is_catalogue_fixed = catalogue.is_some();
        Ok(router)
    }

    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    pub fn configure(&mut self, settings: Settings) -> Result<()> {
        let threshold = settings.threshold;
        if !(0.0..=1.0).contains(&threshold) {
            return refuse(format!("threshold must be from 0 to 1, not {threshold}."));
        }
        if settings.fallback.as_ref().is_some_and(|name| name.trim().is_empty()) {
            return refuse("the fallback cannot be blank. Use None for no fallback.");
        }
        self.settings = Arc::new(settings);
        Ok(())
    }

    fn number(&mut self, name: &str) -> Result<u32> {
        if let Some(&number) = self.numbers.get(name) {
            return Ok(number);
        }
        self.admit(&[name])?;
        let number = self.names.len() as u32;
        Arc::make_mut(&mut self.names).push(name.to_owned());
        self.numbers.insert(name.to_owned(), number);
        self.listed.push(false);
        Ok(number)
    }

    /// Checks that these destinations can be added.
    fn admit(&self, new: &[&str]) -> Result<()> {
        if new.iter().any(|name| name.trim().is_empty()) {
            return refuse("a destination cannot be blank.");
        }
        if let Some(name) = new.first().filter(|_| self.is_catalogue_fixed) {
            let known: Vec<_> = self.names.iter().take(20).map(|name| quoted(name)).collect();
            let (name, known) = (quoted(name), known.join(", "));
            return refuse(format!("{name} is not one of this router's destinations ({known})."));
        }
        if self.names.len() + new.len() > MAX_DESTINATIONS {
            return refuse(format!(
                "more than {MAX_DESTINATIONS} destinations. Check that they are names, not ids or \
                 free text."
            ));
        }
        Ok(())
    }

    fn ledger(&self, reviewed: bool) -> &Ledger {
        if reviewed { &self.reviewed } else { &self.history }
    }

    fn ledger_mut(&mut self, reviewed: bool) -> &mut Ledger {
        if reviewed { &mut self.reviewed } else { &mut self.history }
    }

    /// Each ledger has its own catalogue, so that history cannot move a reviewed score.
    #[inline]
    fn is_in_catalogue(&self, ledger: &Ledger, number: u32) -> bool {
        self.listed[number as usize] || ledger.has_seen(number)
    }

    fn numbers(&self) -> impl Iterator<Item = u32> + use<> {
        0..self.names.len() as u32
    }

    fn name(&self, number: u32) -> &str {
        &self.names[number as usize]
    }

    fn is_known(&self, number: u32) -> bool {
        self.is_in_catalogue(&self.reviewed, number) || self.history.has_seen(number)
    }

    fn can_route_to(&self, number: u32) -> bool {
        self.is_in_catalogue(&self.reviewed, number)
            || (self.settings.use_history && self.history.has_seen(number))
    }

    pub fn destinations(&self) -> Vec<&str> {
        let reachable = self.numbers().filter(|&number| self.can_route_to(number));
        let mut names: Vec<_> = reachable.map(|number| self.name(number)).collect();
        names.sort_by(|a, b| rank::alphabetical(a, b));
        names
    }

    fn check_room(&self, reviewed: bool, more: u64) -> Result<()> {
        if self.ledger(reviewed).size().saturating_add(more) > MAX_OUTCOMES {
            return refuse(format!("a router counts at most {MAX_OUTCOMES} outcomes."));
        }
        Ok(())
    }

    /// Checks an outcome, and numbers its destination. A count of 0 only lists that.
    fn accept(&mut self, outcome: &Outcome<'_>) -> Result<u32> {
        outcome.check()?;
        self.check_room(outcome.reviewed, outcome.count)?;
        let number = self.number(outcome.destination)?;
        self.listed[number as usize] |= outcome.count == 0;
        Ok(number)
    }

    pub fn learn(&mut self, outcome: &Outcome<'_>) -> Result<()> {
        let number = self.accept(outcome)?;
        with_features(outcome.text, |features| {
            let record = outcome.record(number, features);
            self.ledger_mut(outcome.reviewed).change(&record, outcome.count as i64);
        });
        Ok(())
    }

    /// An error leaves the router half taught, and fit only to be dropped.
    pub fn learn_all(&mut self, examples: &Examples, workers: &Workers<'_>) -> Result<()> {
        self.learn_each(examples.outcomes(), workers)
    }

    fn learn_each<'a>(
        &mut self,
        outcomes: impl Iterator<Item = Outcome<'a>>,
        workers: &Workers<'_>,
    ) -> Result<()> {
        // History's texts and then the reviewed ones, by table.
        let mut texts: [Vec<Vec<Weighted<'_>>>; 2] = Default::default();
        for outcome in outcomes {
            let record = outcome.record(self.accept(&outcome)?, None);
            let (ledger, count) = (self.ledger_mut(outcome.reviewed), outcome.count as u32);
            ledger.change(&record, count.into());
            if let Some(text) = outcome.text {
                ledger.texts.change(record.previous, record.destination, count.into());
                let tables = &mut texts[usize::from(outcome.reviewed)];
                let table = table_of(record.destination, record.stays) as usize;
                tables.resize_with(tables.len().max(table + 1), Vec::new);
                tables[table].push((text, count));
            }
        }
        self.history.words.add_texts(&texts[0], workers)?;
        self.reviewed.words.add_texts(&texts[1], workers)
    }

    /// The destination's number, if the counts hold this outcome.
    fn find(&self, outcome: &Outcome<'_>) -> Option<u32> {
        let count = u32::try_from(outcome.count).ok()?;
        let number = *self.numbers.get(outcome.destination)?;
        let ledger = self.ledger(outcome.reviewed);
        with_features(outcome.text, |it| ledger.holds(&outcome.record(number, it), count))
            .then_some(number)
    }

    /// Undoes [`Self::learn`], or changes nothing.
    pub fn forget(&mut self, outcome: &Outcome<'_>) -> Result<()> {
        outcome.check()?;
        let Some(number) = self.find(outcome) else {
            return refuse(format!(
                "cannot forget {} × {}: the router has not learned that. Give the same text, \
                 category, previous and reviewed as when it was learned.",
                outcome.count,
                quoted(outcome.destination)
            ));
        };
        with_features(outcome.text, |features| {
            let record = outcome.record(number, features);
            self.ledger_mut(outcome.reviewed).change(&record, -(outcome.count as i64));
        });
        Ok(())
    }

    /// Adds another router's counts and keeps these settings, or changes nothing.
    pub fn absorb(&mut self, other: &Self) -> Result<()> {
        let theirs: Vec<_> = other.numbers().filter(|&number| other.is_known(number)).collect();
        let names = theirs.iter().map(|&number| other.name(number));
        self.admit(&names.filter(|name| !self.numbers.contains_key(*name)).collect::<Vec<_>>())?;
        self.check_room(true, other.reviewed.size())?;
        self.check_room(false, other.history.size())?;
        let mut ours = vec![0; other.names.len()];
        for number in theirs {
            let own = self.number(other.name(number))?;
            self.listed[own as usize] |= other.listed[number as usize];
            ours[number as usize] = own;
        }
        self.reviewed.absorb(&other.reviewed, |number| ours[number as usize], true);
        self.history.absorb(&other.history, |number| ours[number as usize], true);
        Ok(())
    }

    /// The same settings and listed destinations, with nothing learned.
    fn blank(&self) -> Self {
        Self {
            settings: self.settings.clone(),
            names: self.names.clone(),
            numbers: self.numbers.clone(),
            listed: self.listed.clone(),
            is_catalogue_fixed: self.is_catalogue_fixed,
            reviewed: Ledger::default(),
            history: Ledger::default(),
        }
    }

    /// The router that the same outcomes would have made had none named a previous destination.
    fn without_previous(&self) -> Self {
        let mut router = self.blank();
        router.reviewed.absorb(&self.reviewed, |number| number, false);
        router.history.absorb(&self.history, |number| number, false);
        router
    }
}
