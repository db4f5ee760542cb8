//! One span of a platform's trace, in terms that all the platforms share.

use markov_calls::Outcome;

use super::encoded::Decoded;
use super::{exchange, returned};
use crate::format::*;
use crate::spans::{Prompt, Span, SpanRole};

pub struct Step<'a> {
    /// With all that needs no reading of the input and output.
    pub span: Span,
    pub name: &'a str,
    pub input: Json<'a>,
    pub output: Json<'a>,
    /// What it raised, if it failed.
    pub error: Option<String>,
    pub place: Place,
}

impl Step<'_> {
    /// The step's own span is the last that this adds.
    pub fn add(mut self, found: &mut Found) {
        self.span.name = hash(&[self.name.as_bytes()]);
        self.span.is_agent_work = self.span.role != SpanRole::Other;
        (self.span.has_failed, self.span.is_of_platform) = (self.error.is_some(), true);
        match self.span.role {
            SpanRole::Tool => self.span.call = self.call(found).map(Box::new),
            SpanRole::Model => self.add_exchange(found),
            _ => {}
        }
        found.spans.push(self.span);
    }

    fn call(&self, found: &Found) -> Option<Call> {
        let outer = Decoded::of(self.input).or_literal();
        let inner = Decoded::of(arguments_in(outer.value())).or_literal();
        let mut run = found.new_run("", "");
        let call = run.call(self.span.id.as_bytes(), self.name, inner.value(), self.place.clone());
        let output = Decoded::of(self.output);
        match &self.error {
            Some(error) if !error.is_empty() => returned::settle_raised(call, error),
            Some(_) => returned::settle(call, Some(true), output.value()),
            None if self.output.exists() => returned::settle(call, Some(false), output.value()),
            None if self.span.end.is_some() => call.outcome = Some(Outcome::Ok),
            None => {}
        }
        call.timestamp = self.span.start;
        call.ended_at(self.span.end);
        run.calls.pop()
    }

    fn add_exchange(&mut self, found: &mut Found) {
        let (input, output) = (Decoded::of(self.input), Decoded::of(self.output));
        let (request, reply) = (exchange::request(input.value()), exchange::reply(output.value()));
        let (model, tokens) = exchange::figures(output.value());
        self.span.model = self.span.model.take().or(model);
        self.span.tokens = self.span.tokens.or(tokens);
        self.span.prompt = prompt(&request, found.options.words);

        // The calls of the previous reply, with their results.
        let end = request.iter().rposition(|&it| exchange::is_of_model(it)).map_or(0, |at| at + 1);
        let before = request[..end].iter().rposition(|&it| !exchange::is_of_model(it));
        let mut earlier = found.new_run("", "");
        if end > 0 {
            exchange::read(&mut earlier, &request[before.map_or(0, |at| at + 1)..], &self.place);
        }
        earlier.calls.retain(|call| call.outcome != Some(Outcome::Unanswered));
        self.add_mentions(earlier.calls, SpanRole::Answered, found);

        let mut own = found.new_run("", "");
        exchange::read(&mut own, &reply, &self.place);
        let sizes = own.turns.iter().filter_map(|turn| turn.reply_chars);
        self.span.reply_chars = sizes.reduce(u32::saturating_add);
        let words = own.turns.into_iter().filter_map(|turn| turn.words);
        self.span.reply = words.flat_map(|words| words.reply).collect();
        self.add_mentions(own.calls, SpanRole::Asked, found);
    }

    /// They stand in for the tools' spans, in a trace that has none.
    fn add_mentions(&self, calls: Vec<Call>, role: SpanRole, found: &mut Found) {
        let span = &self.span;
        for (index, call) in calls.into_iter().enumerate() {
            let id = format!("{}/{}/{index}", span.id, role as u8);
            found.spans.push(Span {
                parent: span.parent.clone(),
                name: hash(&[call.tool()]),
                start: if role == SpanRole::Asked { span.end.or(span.start) } else { span.start },
                role,
                call: Some(Box::new(call)),
                ..Span::new(span.format.clone(), found.path.clone(), span.trace.clone(), id)
            });
        }
    }
}

/// Decorators log `{args, kwargs}`, and LangChain `{input}` or the model's whole call.
fn arguments_in(input: Json<'_>) -> Json<'_> {
    let input = returned::alone(input, &["input"]).unwrap_or(input);
    let [kind, listed, named] = input.pick(["type", "args", "kwargs"]);
    match (listed.items().count(), named.members().count()) {
        _ if kind.is("tool_call") && listed.exists() => listed,
        (0, _) if listed.is_list() && named.is_object() => named,
        (1, 0) if named.is_object() => listed.first(),
        _ => input,
    }
}

fn prompt(request: &[Json<'_>], keeps_text: bool) -> Option<Prompt> {
    let (&last, before) = request.split_last()?;
    let text = exchange::users_text(last)?;
    // A graph's steps each open a conversation of their own, which the user did not write.
    let may_follow = before.last().is_some_and(|&message| exchange::is_of_model(message));
    Some(Prompt { may_follow, ..Prompt::new(before.len() as i64, text, keeps_text) })
}
