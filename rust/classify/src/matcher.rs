//! Finds the first of many patterns that matches, in one pass over the text.
//!
//! The automaton is a plain table, with the best pattern so far folded into each row, so a walk is
//! one lookup a byte and has no branch. It is filled in as texts need it. A text that it cannot
//! judge (the table is full, or `\b` meets a letter outside ASCII) is tried pattern by pattern.

use std::array;
use std::sync::{Arc, OnceLock};

use hashbrown::HashMap;
use markov_base::Result;
use regex_automata::hybrid::LazyStateID;
use regex_automata::hybrid::dfa::{Cache, DFA};
use regex_automata::nfa::thompson::{self, WhichCaptures};
use regex_automata::util::start;
use regex_automata::{MatchKind, meta};
use regex_syntax::hir::{Hir, Look};

use crate::defect::Defect;
use crate::sorting::sort_by_length;

const MAX_PATTERN_BYTES: usize = 10 << 20;
const MAX_ROWS: usize = 8192;
/// A row has an entry for each byte, then its verdict. The odd length spreads rows over the cache.
const ROW: usize = 272;
const VERDICT: usize = 256;
/// Two rows that no byte leaves: for a step not yet worked out, and for one that cannot be.
const UNSEEN: u32 = 0;
const GIVE_UP: u32 = ROW as u32;
const LANES: usize = 8;
/// Enough for the character before a match, which `\b` looks at.
const CONTEXT: usize = 4;

pub struct Pattern {
    hir: Hir,
    engine: OnceLock<meta::Regex>,
}

fn compiler(size_limit: usize) -> thompson::Compiler {
    let config = thompson::Config::new().utf8(false).which_captures(WhichCaptures::None);
    let mut compiler = thompson::Compiler::new();
    compiler.configure(config.nfa_size_limit(Some(size_limit)));
    compiler
}

impl Pattern {
    pub fn new(source: &str, place: &str) -> Result<Arc<Self>> {
        let hir = regex_syntax::parse(source).map_err(|it| Defect::Pattern(it.into()).at(place))?;
        let compiled = compiler(MAX_PATTERN_BYTES).build_from_hir(&hir);
        compiled.map_err(|_| Defect::LargePattern.at(place))?;
        Ok(Arc::new(Self { hir, engine: OnceLock::new() }))
    }

    /// How many of a text's last bytes decide whether it matches.
    fn reach(&self) -> usize {
        let facts = self.hir.properties();
        let longest = facts.maximum_len().filter(|_| facts.look_set_suffix().contains(Look::End));
        longest.map_or(usize::MAX, |length| length.saturating_add(CONTEXT))
    }

    pub fn is_match(&self, text: &[u8]) -> bool {
        let build = || {
            meta::Builder::new()
                .configure(meta::Config::new().nfa_size_limit(None))
                .build_from_hir(&self.hir)
                .expect("the pattern compiled when it was checked")
        };
        self.engine.get_or_init(build).is_match(text)
    }
}

pub struct Matcher {
    patterns: Vec<Arc<Pattern>>,
    table: Vec<u32>,
    start: u32,
    /// The greatest of the patterns.
    reach: usize,
    builder: Option<Box<RowBuilder>>,
}

/// Works out rows. Each is a state of the library's automaton, with the best pattern so far.
struct RowBuilder {
    dfa: DFA,
    cache: Cache,
    rows: Vec<(LazyStateID, u32)>,
    known: HashMap<(LazyStateID, u32), u32>,
}

impl RowBuilder {
    fn new(patterns: &[Arc<Pattern>]) -> Option<Self> {
        let hirs: Vec<_> = patterns.iter().map(|pattern| &pattern.hir).collect();
        let nfa = compiler(2 * MAX_PATTERN_BYTES).build_many_from_hir(&hirs).ok()?;
        let config = DFA::config()
            .match_kind(MatchKind::All)
            .unicode_word_boundary(true)
            .cache_capacity(16 << 20)
            // Clearing would renumber the states that rows stand for.
            .minimum_cache_clear_count(Some(0));
        let dfa = DFA::builder().configure(config).build_from_nfa(nfa).ok()?;
        Some(Self { cache: dfa.create_cache(), dfa, rows: Vec::new(), known: HashMap::new() })
    }

    fn best(&self, state: LazyStateID, so_far: u32) -> u32 {
        let matches = if state.is_match() { self.dfa.match_len(&self.cache, state) } else { 0 };
        (0..matches)
            .map(|at| self.dfa.match_pattern(&self.cache, state, at).as_u32())
            .fold(so_far, u32::min)
    }

    fn row(&mut self, state: LazyStateID, so_far: u32, table: &mut Vec<u32>) -> Option<u32> {
        let key = (state, self.best(state, so_far));
        if let Some(&row) = self.known.get(&key) {
            return Some(row);
        }
        if state.is_quit() || self.rows.len() == MAX_ROWS {
            return None;
        }
        let at_end = self.dfa.next_eoi_state(&mut self.cache, state).ok()?;
        let row = table.len();
        // Nothing can beat the first pattern, so once it matches every byte stays here.
        table.resize(row + ROW, if key.1 == 0 { row as u32 } else { UNSEEN });
        table[row + VERDICT] = self.best(at_end, key.1);
        self.rows.push(key);
        self.known.insert(key, row as u32);
        Some(row as u32)
    }

    fn step(&mut self, row: u32, byte: u8, table: &mut Vec<u32>) -> Option<u32> {
        let (state, so_far) = self.rows[(row - GIVE_UP) as usize / ROW - 1];
        let next = self.dfa.next_state(&mut self.cache, state, byte).ok()?;
        self.row(next, so_far, table)
    }
}

impl Matcher {
    pub fn new(patterns: Vec<Arc<Pattern>>) -> Self {
        let mut table = [[UNSEEN; ROW], [GIVE_UP; ROW]].concat();
        let mut builder = RowBuilder::new(&patterns).map(Box::new);
        let start = builder.as_mut().and_then(|builder| {
            let state = builder.dfa.start_state(&mut builder.cache, &start::Config::new()).ok()?;
            builder.row(state, patterns.len() as u32, &mut table)
        });
        let reach = patterns.iter().map(|pattern| pattern.reach()).max().unwrap_or(0);
        Self { patterns, table, start: start.unwrap_or(GIVE_UP), reach, builder }
    }

    /// The position of the first pattern found in `text`, or the number of patterns.
    pub fn first_match(&mut self, text: &[u8]) -> usize {
        let text = self.within_reach(text);
        self.verdict(self.walk(self.start, text), text)
    }

    /// As [`Self::first_match`] for each of `calls`.
    /// Walking several texts at once hides the latency of each lookup.
    pub fn first_matches(
        &mut self,
        calls: &[u32],
        inputs: &[&[u8]],
        sorted: &mut Vec<u32>,
        mut found: impl FnMut(u32, usize),
    ) {
        let calls = if self.reach == usize::MAX {
            sort_by_length(calls, inputs, sorted);
            sorted
        } else {
            calls
        };
        let (groups, rest) = calls.as_chunks::<LANES>();
        for group in groups {
            let texts = group.map(|call| self.within_reach(inputs[call as usize]));
            let rows = self.walk_together(&texts);
            for lane in 0..LANES {
                found(group[lane], self.verdict(rows[lane], texts[lane]));
            }
        }
        for &call in rest {
            found(call, self.first_match(inputs[call as usize]));
        }
    }

    #[inline]
    fn within_reach<'t>(&self, text: &'t [u8]) -> &'t [u8] {
        &text[text.len().saturating_sub(self.reach)..]
    }

    #[inline(never)]
    fn walk_together(&self, texts: &[&[u8]; LANES]) -> [u32; LANES] {
        let step = |row: u32, byte: u8| self.table[row as usize + usize::from(byte)];
        let shortest = texts.iter().map(|text| text.len()).fold(usize::MAX, usize::min);
        let heads = texts.map(|text| &text.as_chunks().0[..shortest / 2]);
        let mut rows = [self.start; LANES];
        // Loads limit the speed, so two bytes are fetched at a time.
        for at in 0..shortest / 2 {
            for (row, head) in rows.iter_mut().zip(&heads) {
                let pair = u16::from_le_bytes(head[at]);
                *row = step(step(*row, pair as u8), (pair >> 8) as u8);
            }
        }
        if shortest % 2 == 1 {
            for (row, text) in rows.iter_mut().zip(texts) {
                *row = step(*row, text[shortest - 1]);
            }
        }
        if texts.iter().fold(false, |differs, text| differs | (text.len() > shortest)) {
            rows = array::from_fn(|lane| self.walk(rows[lane], &texts[lane][shortest..]));
        }
        rows
    }

    #[inline]
    fn walk(&self, from: u32, text: &[u8]) -> u32 {
        text.iter().fold(from, |row, &byte| self.table[row as usize + usize::from(byte)])
    }

    #[inline]
    fn verdict(&mut self, row: u32, text: &[u8]) -> usize {
        if row > GIVE_UP { self.table[row as usize + VERDICT] as usize } else { self.learn(text) }
    }

    #[cold]
    fn learn(&mut self, text: &[u8]) -> usize {
        let mut row = self.start;
        for &byte in text {
            let entry = row as usize + usize::from(byte);
            if self.table[entry] == UNSEEN {
                let next = self.builder.as_mut().and_then(|it| it.step(row, byte, &mut self.table));
                self.table[entry] = next.unwrap_or(GIVE_UP);
            }
            row = self.table[entry];
            if row == GIVE_UP {
                break;
            }
        }
        if row == GIVE_UP {
            return self.patterns.iter().take_while(|pattern| !pattern.is_match(text)).count();
        }
        self.table[row as usize + VERDICT] as usize
    }
}
