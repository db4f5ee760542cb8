//! A router's settings, its catalogue of destinations, and how it learns.

use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::sync::Arc;

use hashbrown::HashMap;
use markov_base::{Result, Workers};
use serde::{Deserialize, Serialize};

use crate::features::{TextFeatures, with_features};
use crate::lessons::{Lesson, Lessons};
use crate::objection::Objection;
use crate::votes::{FIRST_TURN, Votes};
use crate::words::{Weighted, table_of};

const MAX_DESTINATIONS: usize = 10_000;
pub const MAX_OUTCOMES: u64 = u32::MAX as u64;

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
pub struct RouteOutcome<'a> {
    pub destination: &'a str,
    pub category: Option<&'a str>,
    pub previous: Option<&'a str>,
    pub text: Option<&'a str>,
    pub count: u64,
    pub reviewed: bool,
}

#[derive(Clone)]
pub struct Router {
    pub(crate) settings: Arc<Settings>,
    /// Destinations by number, forgotten ones included.
    pub(crate) names: Arc<Vec<String>>,
    pub(crate) numbers: HashMap<String, u32>,
    /// By number: whether it is in the catalogue even without a count.
    pub(crate) listed: Vec<bool>,
    pub(crate) is_catalogue_fixed: bool,
    pub(crate) reviewed: Lessons,
    pub(crate) history: Lessons,
}

pub fn alphabetical(a: &str, b: &str) -> Ordering {
    let folded = |name| str::chars(name).flat_map(char::to_lowercase);
    folded(a).cmp(folded(b)).then_with(|| a.cmp(b))
}

impl RouteOutcome<'_> {
    fn lesson<'a>(&'a self, destination: u32, features: Option<&'a TextFeatures>) -> Lesson<'a> {
        Lesson {
            destination,
            previous: self.previous.unwrap_or(FIRST_TURN),
            stays: self.previous == Some(self.destination),
            category: self.category,
            features,
        }
    }

    fn check(&self) -> Result<()> {
        if self.category.is_none() && self.text.is_none() && self.count > 0 {
            return Err(Objection::EmptyOutcome.into());
        }
        if self.category.is_some_and(|category| category.trim().is_empty()) {
            return Err(Objection::BlankCategory.into());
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
            reviewed: Lessons::default(),
            history: Lessons::default(),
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
            return Err(Objection::Threshold(threshold).into());
        }
        if settings.fallback.as_ref().is_some_and(|name| name.trim().is_empty()) {
            return Err(Objection::BlankFallback.into());
        }
        self.settings = Arc::new(settings);
        Ok(())
    }

    pub(crate) fn number(&mut self, name: &str) -> Result<u32> {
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
            return Err(Objection::BlankDestination.into());
        }
        if let Some(name) = new.first().filter(|_| self.is_catalogue_fixed) {
            let known = self.names.iter().take(20).cloned().collect();
            return Err(Objection::NotInCatalogue { name: (*name).to_owned(), known }.into());
        }
        if self.names.len() + new.len() > MAX_DESTINATIONS {
            return Err(Objection::Destinations(MAX_DESTINATIONS).into());
        }
        Ok(())
    }

    pub(crate) fn lessons(&self, reviewed: bool) -> &Lessons {
        if reviewed { &self.reviewed } else { &self.history }
    }

    fn lessons_mut(&mut self, reviewed: bool) -> &mut Lessons {
        if reviewed { &mut self.reviewed } else { &mut self.history }
    }

    /// Each teacher has its own catalogue, so that history cannot move a reviewed score.
    #[inline]
    pub(crate) fn is_in_catalogue(&self, lessons: &Lessons, number: u32) -> bool {
        self.listed[number as usize] || lessons.has_seen(number)
    }

    pub(crate) fn numbers(&self) -> impl Iterator<Item = u32> + use<> {
        0..self.names.len() as u32
    }

    pub(crate) fn name(&self, number: u32) -> &str {
        &self.names[number as usize]
    }

    pub(crate) fn named(&self, votes: &Votes) -> BTreeMap<String, u32> {
        votes.entries().iter().map(|&(it, count)| (self.name(it).to_owned(), count)).collect()
    }

    pub(crate) fn is_known(&self, number: u32) -> bool {
        self.is_in_catalogue(&self.reviewed, number) || self.history.has_seen(number)
    }

    pub(crate) fn can_route_to(&self, number: u32) -> bool {
        self.is_in_catalogue(&self.reviewed, number)
            || (self.settings.use_history && self.history.has_seen(number))
    }

    pub fn destinations(&self) -> Vec<&str> {
        let reachable = self.numbers().filter(|&number| self.can_route_to(number));
        let mut names: Vec<_> = reachable.map(|number| self.name(number)).collect();
        names.sort_by(|a, b| alphabetical(a, b));
        names
    }

    fn check_room(&self, reviewed: bool, more: u64) -> Result<()> {
        if self.lessons(reviewed).size().saturating_add(more) > MAX_OUTCOMES {
            return Err(Objection::Outcomes(MAX_OUTCOMES).into());
        }
        Ok(())
    }

    /// Checks an outcome, and numbers its destination. A count of 0 only lists that.
    fn accept(&mut self, outcome: &RouteOutcome<'_>) -> Result<u32> {
        outcome.check()?;
        self.check_room(outcome.reviewed, outcome.count)?;
        let number = self.number(outcome.destination)?;
        self.listed[number as usize] |= outcome.count == 0;
        Ok(number)
    }

    pub fn learn(&mut self, outcome: &RouteOutcome<'_>) -> Result<()> {
        let number = self.accept(outcome)?;
        with_features(outcome.text, |features| {
            let lesson = outcome.lesson(number, features);
            self.lessons_mut(outcome.reviewed).change(&lesson, outcome.count as i64);
        });
        Ok(())
    }

    /// An error leaves the router half taught, and fit only to be dropped.
    pub fn learn_all<'a>(
        &mut self,
        outcomes: impl Iterator<Item = RouteOutcome<'a>>,
        workers: &Workers<'_>,
    ) -> Result<()> {
        // History's texts and then the reviewed ones, by table.
        let mut texts: [Vec<Vec<Weighted<'_>>>; 2] = Default::default();
        for outcome in outcomes {
            let lesson = outcome.lesson(self.accept(&outcome)?, None);
            let (lessons, count) = (self.lessons_mut(outcome.reviewed), outcome.count as u32);
            lessons.change(&lesson, count.into());
            if let Some(text) = outcome.text {
                lessons.texts.change(lesson.previous, lesson.destination, count.into());
                let tables = &mut texts[usize::from(outcome.reviewed)];
                let table = table_of(lesson.destination, lesson.stays) as usize;
                tables.resize_with(tables.len().max(table + 1), Vec::new);
                tables[table].push((text, count));
            }
        }
        self.history.words.add_texts(&texts[0], workers)?;
        self.reviewed.words.add_texts(&texts[1], workers)
    }

    /// The destination's number, if the counts hold this outcome.
    pub(crate) fn find(&self, outcome: &RouteOutcome<'_>) -> Option<u32> {
        let count = u32::try_from(outcome.count).ok()?;
        let number = *self.numbers.get(outcome.destination)?;
        let lessons = self.lessons(outcome.reviewed);
        with_features(outcome.text, |it| lessons.holds(&outcome.lesson(number, it), count))
            .then_some(number)
    }

    /// Undoes [`Self::learn`], or changes nothing.
    pub fn forget(&mut self, outcome: &RouteOutcome<'_>) -> Result<()> {
        outcome.check()?;
        let Some(number) = self.find(outcome) else {
            let (count, destination) = (outcome.count, outcome.destination.to_owned());
            return Err(Objection::NotLearned { count, destination }.into());
        };
        with_features(outcome.text, |features| {
            let lesson = outcome.lesson(number, features);
            self.lessons_mut(outcome.reviewed).change(&lesson, -(outcome.count as i64));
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
    pub(crate) fn blank(&self) -> Self {
        Self {
            settings: self.settings.clone(),
            names: self.names.clone(),
            numbers: self.numbers.clone(),
            listed: self.listed.clone(),
            is_catalogue_fixed: self.is_catalogue_fixed,
            reviewed: Lessons::default(),
            history: Lessons::default(),
        }
    }

    /// The router that the same outcomes would have made had none named a previous destination.
    pub(crate) fn without_previous(&self) -> Self {
        let mut router = self.blank();
        router.reviewed.absorb(&self.reviewed, |number| number, false);
        router.history.absorb(&self.history, |number| number, false);
        router
    }
}
