//! Each call's program, as a number.
//!
//! The built-in `coding` names programs while it classifies, and leaves them with the kept columns.
//! Under any other taxonomy, the calls are read a second time when their programs are asked for.

use std::sync::Arc;

use arrow_array::builder::LargeBinaryBuilder;
use arrow_array::cast::AsArray;
use arrow_array::types::UInt16Type;
use arrow_array::{ArrayRef, DictionaryArray};
use hashbrown::{HashMap, HashSet};
use markov_base::memory::filled;
use markov_base::{Result, Workers};
use markov_classify::{Calls, Classification, Classifier, ProgramCodes, Scratch};
use markov_tables::columns::Column;
use markov_tables::labels::Labeler;
use markov_tables::text_column::TextColumn;

use crate::details::{CallPrograms, Details};
use crate::kept::{PROGRAMS, Piece};

const MOST_NAMES: usize = 1 << 16;
const POOLED: &str = "(rare)";
const UNSEEN: u16 = u16::MAX;

/// The programs of consecutive calls.
type Block = DictionaryArray<UInt16Type>;

/// `None` if the calls have too many different programs for one block.
pub(crate) fn block(codes: &[u32], known: &ProgramCodes) -> Option<ArrayRef> {
    let (mut keys_by_code, mut next) = (vec![UNSEEN; known.names().len()], 0_u16);
    let (mut keys, mut names) = (vec![0; codes.len()], LargeBinaryBuilder::new());
    for (key, &code) in keys.iter_mut().zip(codes) {
        let own = &mut keys_by_code[code as usize];
        if *own == UNSEEN {
            (*own, next) = (next, next.checked_add(1)?);
            names.append_value(&known.names()[code as usize]);
        }
        *key = *own;
    }
    Some(Arc::new(Block::new(keys.into(), Arc::new(names.finish()))))
}

impl Details {
    /// What [`Self::programs`] gave, if it was called.
    pub fn programs_so_far(&self) -> Option<&CallPrograms> {
        self.typed.programs.get()
    }

    /// `classifier` is the built-in `coding`, since a program is the same under any taxonomy.
    pub fn programs(
        &self,
        classifier: &Classifier,
        workers: &Workers<'_>,
    ) -> Result<&CallPrograms> {
        if let Some(known) = self.programs_so_far() {
            return Ok(known);
        }
        let naming = classifier.begin()?;
        let (arrays, _) =
            workers.map_with(self.kept.pieces(), Scratch::default, |scratch, piece| match piece
                .column(PROGRAMS)
            {
                Some(array) => Ok(vec![Arc::clone(array)]),
                None => read_again(piece, &naming, scratch),
            })?;
        let blocks: Vec<&Block> = arrays.iter().flatten().map(|it| it.as_dictionary()).collect();
        let mut programs = numbered(&blocks, MOST_NAMES, workers)?;
        programs.codes = self.in_order(programs.codes);
        Ok(self.typed.programs.get_or_init(|| programs))
    }
}

fn read_again(
    piece: &Piece,
    naming: &Classification<'_>,
    scratch: &mut Scratch,
) -> Result<Vec<ArrayRef>> {
    let text = |column: Column| TextColumn::new(piece.column(column.name())?).ok();
    let (mut labeler, mut tools, mut spare) = (Labeler::default(), Vec::new(), None);
    text(Column::ToolName).inspect(|names| labeler.label_all(names, &mut tools));
    tools.resize(piece.rows(), 0);
    let names = labeler.names();
    let tool_names = &Vec::from_iter((0..names.len()).map(|label| names.get(label)));
    let inputs = text(Column::ToolInput);
    let mut inputs = inputs.as_ref().map(|it| it.slices(&mut spare)).unwrap_or_default();
    inputs.resize(piece.rows(), b"");
    let (mut blocks, mut codes, rows) = (Vec::new(), Vec::new(), usize::from(UNSEEN));
    for (tools, inputs) in tools.chunks(rows).zip(inputs.chunks(rows)) {
        let (states, traits) = (&mut vec![0; tools.len()], &mut vec![0; tools.len()]);
        let calls = Calls { tool_names, tools, inputs };
        let known = naming.classify_and_name(&calls, scratch, states, traits, &mut codes)?;
        blocks.extend(block(&codes, known));
    }
    Ok(blocks)
}

fn names_in(block: &Block) -> impl Iterator<Item = &[u8]> {
    block.values().as_binary::<i64>().iter().flatten()
}

/// Beyond `most` names, only the common ones are told apart.
fn numbered(blocks: &[&Block], most: usize, workers: &Workers<'_>) -> Result<CallPrograms> {
    let (mut distinct, mut all) = (HashSet::new(), blocks.iter().flat_map(|it| names_in(it)));
    let fits = all.all(|name| !distinct.insert(name) || distinct.len() <= most);
    if !fits {
        distinct = common(blocks, most, workers)?;
        distinct.insert(POOLED.as_bytes());
    }
    distinct.insert(b"");
    let mut names =
        Vec::from_iter(distinct.iter().map(|it| String::from_utf8_lossy(it).into_owned()));
    names.sort_unstable();
    names.dedup();
    let place = |name: &str| names.partition_point(|known: &String| **known < *name) as u32;
    let pooled = (!fits).then(|| place(POOLED));
    let places = distinct.iter().map(|&name| (name, place(&String::from_utf8_lossy(name))));
    let places: HashMap<_, _> = places.collect();

    let mut codes = filled(0, blocks.iter().map(|block| block.len()).sum());
    let mut rest = &mut codes[..];
    let tasks = blocks.iter().filter_map(|&it| Some((it, rest.split_off_mut(..it.len())?)));
    workers.map(Vec::from_iter(tasks), |(block, codes)| {
        let code = |name: &[u8]| places.get(name).copied().or(pooled).unwrap_or(0);
        let by_key = Vec::from_iter(names_in(block).map(code));
        let keys = block.keys().values();
        codes.iter_mut().zip(keys).for_each(|(code, &key)| *code = by_key[usize::from(key)]);
        Ok(())
    })?;
    Ok(CallPrograms { names, codes, pooled })
}

/// The names of more than one call in `most`. Misra and Gries's summary cannot lose such a name,
/// and a second pass counts what it kept, so the answer does not depend on the order of the calls.
fn common<'b>(
    blocks: &[&'b Block],
    most: usize,
    workers: &Workers<'_>,
) -> Result<HashSet<&'b [u8]>> {
    let counted = |block: &'b Block| {
        let mut counts = vec![0_usize; block.values().len()];
        block.keys().values().iter().for_each(|&key| counts[usize::from(key)] += 1);
        workers.checkpoint().map(|()| names_in(block).zip(counts))
    };
    let mut kept = HashMap::<_, usize>::new();
    for block in blocks {
        counted(block)?.for_each(|(name, count)| *kept.entry(name).or_default() += count);
        if kept.len() > 2 * most {
            let mut counts = Vec::from_iter(kept.values().copied());
            let cut = *counts.select_nth_unstable_by(most, |a, b| b.cmp(a)).1;
            kept.retain(|_, count| *count > cut);
            kept.values_mut().for_each(|count| *count -= cut);
        }
    }
    kept.values_mut().for_each(|count| *count = 0);
    for block in blocks {
        for (name, count) in counted(block)? {
            kept.entry(name).and_modify(|sum| *sum += count);
        }
    }
    let calls: usize = blocks.iter().map(|block| block.len()).sum();
    Ok(kept.into_iter().filter(|&(_, count)| count > calls / most).map(|it| it.0).collect())
}
