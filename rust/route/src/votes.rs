//! Sparse counts: the one structure that everything the router learns is kept in.

use hashbrown::HashMap;

/// Stands for "no previous destination"; no real name is empty.
pub const FIRST_TURN: &str = "";

/// Counts by number, in order of number and with no zeros.
#[derive(Clone, Default)]
pub struct Votes(Vec<(u32, u32)>);

impl Votes {
    pub const EMPTY: &Self = &Self(Vec::new());

    #[inline]
    fn find(&self, id: u32) -> Result<usize, usize> {
        self.0.binary_search_by_key(&id, |entry| entry.0)
    }

    #[inline]
    pub fn get(&self, id: u32) -> u32 {
        self.find(id).map_or(0, |at| self.0[at].1)
    }

    #[inline]
    pub fn entries(&self) -> &[(u32, u32)] {
        &self.0
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn total(&self) -> u64 {
        self.0.iter().map(|entry| u64::from(entry.1)).sum()
    }

    /// The caller has checked that the count stays within `u32`.
    #[inline]
    pub fn change(&mut self, id: u32, by: i64) {
        match self.find(id) {
            Ok(at) => {
                self.0[at].1 = (i64::from(self.0[at].1) + by) as u32;
                if self.0[at].1 == 0 {
                    self.0.remove(at);
                }
            }
            Err(at) if by > 0 => self.0.insert(at, (id, by as u32)),
            Err(_) => {}
        }
    }
}

/// Where requests of one kind went: in all, and by the destination before them.
#[derive(Clone, Default)]
pub struct Transitions {
    pub all: Votes,
    pub after: HashMap<String, Votes>,
}

impl Transitions {
    pub fn get(&self, previous: &str, destination: u32) -> u32 {
        self.after.get(previous).map_or(0, |cell| cell.get(destination))
    }

    pub fn change(&mut self, previous: &str, destination: u32, by: i64) {
        self.all.change(destination, by);
        let cell = self.after.entry_ref(previous).or_default();
        cell.change(destination, by);
        if cell.is_empty() {
            self.after.remove(previous);
        }
    }

    /// The cell for `previous`, if it has enough support to be used.
    pub fn cell(&self, previous: &str, min_support: u64) -> Option<&Votes> {
        self.after.get(previous).filter(|cell| cell.total() >= min_support)
    }

    /// Each previous destination, destination and count.
    pub fn entries(&self) -> impl Iterator<Item = (&str, u32, u32)> {
        self.after.iter().flat_map(|(previous, cell)| {
            cell.entries().iter().map(move |&(id, count)| (previous.as_str(), id, count))
        })
    }
}
