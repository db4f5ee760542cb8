//! A router's settings, its catalogue of destinations, and how it learns.

use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::sync::Arc;

use hashbrown::{HashMap, HashSet};
use markov_base::{Result, Workers, ensure};
use serde::{Deserialize, Serialize};

use crate::lessons::Lessons;
use crate::objection::Objection;
use crate::outcome::{RouteOutcome, is_blank};
use crate::shelves::{place_of, sample};
use crate::vector::Vector;
use crate::votes::Votes;
use crate::words::Weighted;

const MAX_DESTINATIONS: usize = 10_000;
pub const MAX_OUTCOMES: u64 = u32::MAX as u64;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Settings {
    pub threshold: f64,
    pub min_support: u64,
    pub fallback: Option<String>,
    /// Whether the coordinator's past choices may decide where reviews are too few.
    pub use_history: bool,
}

/// What made a router's vectors. The core only remembers it.
#[derive(Clone, Serialize, Deserialize)]
pub struct Encoder {
    /// A name or a folder. A function has none.
    pub model: Option<String>,
}

#[derive(Clone, Default)]
pub struct Router {
    pub settings: Arc<Settings>,
    pub encoder: Option<Encoder>,
    /// What the encoder makes of destinations' names. They are not saved, being quick to make.
    pub name_vectors: HashMap<String, Vector>,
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

impl Router {
    pub fn new(settings: Settings, catalogue: Option<&[String]>) -> Result<Self> {
        let mut router = Self::default();
        router.configure(settings)?;
        for name in catalogue.unwrap_or_default() {
            let number = router.number(name)?;
            router.listed[number as usize] = true;
        }
        router.is_catalogue_fixed = catalogue.is_some();
        Ok(router)
    }

    pub fn configure(&mut self, settings: Settings) -> Result<()> {
        let threshold = settings.threshold;
        ensure!((0.0..=1.0).contains(&threshold), Objection::Threshold(threshold));
        ensure!(!settings.fallback.as_deref().is_some_and(is_blank), Objection::BlankFallback);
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
        ensure!(!new.iter().copied().any(is_blank), Objection::BlankDestination);
        if let Some(name) = new.first().filter(|_| self.is_catalogue_fixed) {
            let known = self.names.iter().take(20).cloned().collect();
            return Err(Objection::NotInCatalogue { name: (*name).to_owned(), known }.into());
        }
        let count = self.names.len() + new.len();
        ensure!(count <= MAX_DESTINATIONS, Objection::Destinations(MAX_DESTINATIONS));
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

    /// One example, by which to tell whether an encoder is the one that it was learned with.
    pub fn specimen(&self) -> Option<(&str, &Vector)> {
        let mut all = self.reviewed.shelves.iter().chain(self.history.shelves.iter());
        all.next().map(|(_, text, example)| (text, &example.vector))
    }

    pub(crate) fn check_vector(&self, vector: Option<&Vector>) -> Result<()> {
        let Some(given) = vector.map(|it| it.parts().len()) else { return Ok(()) };
        let held = self.specimen().map_or(given, |it| it.1.parts().len());
        ensure!(given == held, Objection::Dimensions { given, held });
        Ok(())
    }

    /// How many texts it has counted, and how many it keeps as examples.
    pub fn sizes(&self) -> (u64, usize) {
        let both = [&self.reviewed, &self.history];
        let texts = both.iter().map(|it| it.texts.all.total()).sum();
        (texts, both.iter().map(|it| it.shelves.size()).sum())
    }

    /// Every destination whose name has no vector yet.
    pub fn unencoded_names(&self) -> Vec<String> {
        self.names.iter().filter(|name| !self.name_vectors.contains_key(*name)).cloned().collect()
    }

    /// Without one, the examples go too.
    pub fn set_encoder(&mut self, encoder: Option<Encoder>) {
        if encoder.is_none() {
            (self.reviewed.shelves, self.history.shelves) = Default::default();
        }
        self.encoder = encoder;
    }

    fn check_room(&self, reviewed: bool, more: u64) -> Result<()> {
        let size = self.lessons(reviewed).size().saturating_add(more);
        ensure!(size <= MAX_OUTCOMES, Objection::Outcomes(MAX_OUTCOMES));
        Ok(())
    }

    /// Checks an outcome, and numbers its destination. A count of 0 only lists that.
    fn accept(&mut self, outcome: &RouteOutcome<'_>) -> Result<u32> {
        outcome.check()?;
        self.check_vector(outcome.vector)?;
        self.check_room(outcome.reviewed, outcome.count)?;
        let number = self.number(outcome.destination)?;
        self.listed[number as usize] |= outcome.count == 0;
        Ok(number)
    }

    pub fn learn(&mut self, outcome: &RouteOutcome<'_>) -> Result<()> {
        let number = self.accept(outcome)?;
        self.lessons_mut(outcome.reviewed).change(outcome, number, outcome.count as i64);
        Ok(())
    }

    /// An error leaves the router half taught, and fit only to be dropped.
    pub fn learn_all<'a>(
        &mut self,
        outcomes: impl Iterator<Item = RouteOutcome<'a>> + Clone,
        workers: &Workers<'_>,
    ) -> Result<()> {
        let kept = self.encoder.as_ref().map(|_| HashSet::<_>::from_iter(sample(outcomes.clone())));
        let is_kept = |it: &RouteOutcome<'a>| {
            kept.as_ref().is_some_and(|kept| place_of(it).is_some_and(|it| kept.contains(&it)))
        };
        // History's texts and then the reviewed ones, by table.
        let mut texts: [Vec<Vec<Weighted<'_>>>; 2] = Default::default();
        for (at, outcome) in outcomes.enumerate() {
            if at % 4096 == 4095 {
                workers.checkpoint()?;
            }
            let number = self.accept(&outcome)?;
            let (lessons, count) = (self.lessons_mut(outcome.reviewed), outcome.count as u32);
            lessons.change_tables(&outcome, number, count.into());
            if let Some(text) = outcome.text {
                let tables = &mut texts[usize::from(outcome.reviewed)];
                let table = outcome.table(number) as usize;
                tables.resize_with(tables.len().max(table + 1), Vec::new);
                tables[table].push((text, count));
                if let Some(vector) = outcome.vector.filter(|_| is_kept(&outcome)) {
                    lessons.shelves.add(table as u32, text, vector, count);
                }
            }
        }
        self.history.words.add_texts(&texts[0], workers)?;
        self.reviewed.words.add_texts(&texts[1], workers)
    }

    /// The destination's number, if the counts hold this outcome.
    pub(crate) fn find(&self, outcome: &RouteOutcome<'_>) -> Option<u32> {
        let count = u32::try_from(outcome.count).ok()?;
        let number = *self.numbers.get(outcome.destination)?;
        self.lessons(outcome.reviewed).holds(outcome, number, count).then_some(number)
    }

    /// Undoes [`Self::learn`], or changes nothing.
    pub fn forget(&mut self, outcome: &RouteOutcome<'_>) -> Result<()> {
        outcome.check()?;
        let Some(number) = self.find(outcome) else {
            let (count, destination) = (outcome.count, outcome.destination.to_owned());
            return Err(Objection::NotLearned { count, destination }.into());
        };
        self.lessons_mut(outcome.reviewed).change(outcome, number, -(outcome.count as i64));
        Ok(())
    }

    /// Adds another router's counts and keeps these settings, or changes nothing.
    pub fn absorb(&mut self, other: &Self) -> Result<()> {
        let theirs: Vec<_> = other.numbers().filter(|&number| other.is_known(number)).collect();
        let names = theirs.iter().map(|&number| other.name(number));
        self.admit(&names.filter(|name| !self.numbers.contains_key(*name)).collect::<Vec<_>>())?;
        self.check_room(true, other.reviewed.size())?;
        self.check_room(false, other.history.size())?;
        self.check_vector(other.specimen().map(|it| it.1))?;
        self.encoder = self.encoder.take().or_else(|| other.encoder.clone());
        self.name_vectors.extend(other.name_vectors.clone());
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
            encoder: self.encoder.clone(),
            name_vectors: self.name_vectors.clone(),
            names: self.names.clone(),
            numbers: self.numbers.clone(),
            listed: self.listed.clone(),
            is_catalogue_fixed: self.is_catalogue_fixed,
            ..Self::default()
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
