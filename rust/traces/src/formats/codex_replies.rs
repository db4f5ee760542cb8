//! Divides a Codex rollout into the model's replies, and gives each its tokens.
//!
//! The items of a reply have no id in common. Its usage comes after them, or in the first versions
//! before them: as a running total, and in newer versions as a record of its own too.

use hashbrown::HashSet;

use crate::format::*;
use crate::turn::{Turn, TurnKind};

#[derive(Debug, thiserror::Error)]
#[error(
    "the running total of tokens goes backwards. It is left out where the reply states its own \
     usage, and is otherwise taken to start anew"
)]
pub struct TotalFell;

impl Facts for TotalFell {}

#[derive(Default)]
pub struct Replies {
    pub model: Option<Box<str>>,
    /// The random id of the task under way. A fork's copy of it has the same.
    pub task: Option<u64>,
    /// The file goes on from another, whose last running total it may start by repeating.
    pub follows_a_file: bool,
    /// The last total fell, and not by starting anew. The reader takes this to report it.
    pub fault: Option<TotalFell>,
    total: Option<Tokens>,
    has_fallen: bool,
    responses: HashSet<u64>,
    compaction: Option<u64>,
    /// Of the run's last turn.
    last: Option<Reply>,
}

#[derive(Default)]
struct Reply {
    first_call: usize,
    /// Of its first call with a random id.
    origin: Option<u64>,
    response: Option<u64>,
    is_counted: bool,
    has_items: bool,
    usage_came_first: bool,
    /// No more items belong to it, and after `is_over` no more usage.
    is_complete: bool,
    is_over: bool,
}

pub fn tokens_of(usage: Json<'_>) -> Tokens {
    let keys = ["input_tokens", "cached_input_tokens", "cache_write_input_tokens", "output_tokens"];
    let [input, cache_read, cache_write, output] = usage.pick(keys).map(Json::int);
    Tokens { input, cache_read, cache_write, output, ..Tokens::default() }
}

impl Replies {
    /// The turn of an item that the model wrote.
    pub fn item<'r>(&mut self, run: &'r mut Run, time: Json<'_>) -> Option<&'r mut Turn> {
        let is_open = self.last.as_ref().is_some_and(|reply| !reply.is_complete);
        let reply = if is_open { self.last.as_mut()? } else { self.open(run, time) };
        reply.has_items = true;
        run.turns.last_mut()
    }

    /// The last call has this origin, which no other call anywhere has.
    pub fn note_origin(&mut self, run: &mut Run, origin: u64) {
        if let Some(reply) = self.last.as_mut().filter(|reply| reply.origin.is_none()) {
            reply.origin = Some(origin);
            if !reply.is_counted && reply.response.is_none() {
                reply.name(run, origin);
            }
        }
    }

    /// A call was answered.
    pub fn complete(&mut self) {
        if let Some(reply) = self.last.as_mut().filter(|reply| !reply.usage_came_first) {
            reply.is_complete = true;
        }
    }

    /// A prompt came, or a task began.
    pub fn end(&mut self) {
        if let Some(reply) = &mut self.last {
            (reply.is_complete, reply.is_over) = (true, true);
        }
    }

    /// A `token_count`, which repeats its total whenever the rate limits change.
    pub fn count(&mut self, run: &mut Run, info: Json<'_>, time: Json<'_>) {
        let total = tokens_of(info.get("total_token_usage"));
        let Some((input, output)) = total.input.zip(total.output) else { return };
        let (before, own) = (self.total.replace(total), tokens_of(info.get("last_token_usage")));
        let falls = before.is_some_and(|it| it.input > total.input || it.output > total.output);
        let tokens = match before {
            Some(before) if before == total => return,
            // A total that fell may have been wrong, and so is no base for the next.
            Some(before) if !falls && self.has_fallen => own.or(total.minus(before)),
            Some(before) if !falls => total.minus(before),
            None if self.follows_a_file && self.last.is_none() => return,
            // A sub-agent's total starts from its parent's, and a resumed session's may start anew.
            _ => own.or(total),
        };
        self.has_fallen = falls;
        if (tokens.input, tokens.output) == (Some(0), Some(0)) {
            return;
        }
        self.fault = (falls && own.input != total.input).then_some(TotalFell);
        let task = self.task;
        let fits =
            self.last.as_ref().is_some_and(|last| !last.is_counted && last.fits(run, tokens));
        let reply = self.reply_for_usage(run, fits, time);
        reply.is_counted = true;
        // Runs of one benchmark task can have equal totals.
        let lineage = || hash(&[run.links.lineage.as_deref().unwrap_or(&run.name).as_bytes()]);
        let scope = task.or(reply.origin).unwrap_or_else(lineage);
        reply.name(run, hash(&[&input.to_le_bytes(), &output.to_le_bytes(), &scope.to_le_bytes()]));
        if let Some(turn) = run.turns.last_mut() {
            turn.tokens = turn.tokens.or(tokens);
        }
    }

    /// A `token_usage_record`. It is the only trace of a request that compacts the context.
    pub fn record(&mut self, run: &mut Run, record: Json<'_>, time: Json<'_>) {
        let (id, tokens) = (record.get("response_id").or(record), tokens_of(record.get("usage")));
        let response = hash(&[id.raw()]);
        if tokens == Tokens::default() || !self.responses.insert(response) {
            return;
        }
        let is_compaction = self.compaction == Some(response);
        let fits = |last: &Reply| last.response.is_none() && last.fits(run, tokens);
        let fits = !is_compaction && self.last.as_ref().is_some_and(fits);
        let reply = self.reply_for_usage(run, fits, time);
        reply.response = Some(response);
        if !reply.is_counted {
            reply.name(run, hash(&[id.raw(), record.get("thread_id").raw()]));
        }
        if let Some(turn) = run.turns.last_mut() {
            turn.tokens = tokens;
            if is_compaction {
                turn.kind = TurnKind::Compaction;
                self.end();
            }
        }
    }

    /// A `compacted` line, which follows the request that wrote the summary if that is recorded.
    pub fn compacted(&mut self, run: &mut Run, line: Json<'_>) {
        let id = line.get("compaction_response_id");
        self.compaction = id.exists().then(|| hash(&[id.raw()]));
        let wrote_it = self.last.as_ref().is_some_and(|last| match self.compaction {
            Some(_) => last.response == self.compaction,
            None => {
                let is_summary = !last.has_items || !line.get("message").raw().is_empty();
                !last.is_over && last.first_call == run.calls.len() && is_summary
            }
        });
        if let Some(turn) = run.turns.last_mut().filter(|_| wrote_it) {
            turn.kind = TurnKind::Compaction;
        }
        self.end();
    }

    fn reply_for_usage(&mut self, run: &mut Run, fits_last: bool, time: Json<'_>) -> &mut Reply {
        if !fits_last {
            self.open(run, time).usage_came_first = true;
        }
        let reply = self.last.get_or_insert_default();
        reply.is_complete |= !reply.usage_came_first;
        reply
    }

    fn open(&mut self, run: &mut Run, time: Json<'_>) -> &mut Reply {
        let id = hash(&[run.name.as_bytes(), time.raw(), &run.turns.len().to_le_bytes()]);
        let model = self.model.as_ref().filter(|_| run.keeps_details()).cloned();
        let turn = run.turn(None, &id.to_le_bytes());
        (turn.timestamp, turn.model) = (time.time(), model);
        self.last.insert(Reply { first_call: run.calls.len(), ..Reply::default() })
    }
}

impl Reply {
    /// Whether usage of a kind that it lacks is its own. The two kinds of one reply agree.
    fn fits(&self, run: &Run, tokens: Tokens) -> bool {
        let known = run.turns.last().map(|turn| turn.tokens).unwrap_or_default();
        let agrees = (known.input, known.output) == (tokens.input, tokens.output);
        agrees || !self.is_over && !self.is_counted
    }

    /// Gives it a key that a fork's copy of it has too.
    fn name(&self, run: &mut Run, key: u64) {
        if let Some(turn) = run.turns.last_mut() {
            (turn.key, turn.is_recognisable) = (key, true);
            run.calls[self.first_call..].iter_mut().for_each(|call| call.turn = Some(key));
        }
    }
}
