//! Feeds the finder from a live agent's calls.

use hashbrown::HashMap;
use markov_archive::flags;
use markov_calls::{Outcome, call_hash, known_hash, outputs};
use markov_traces::{Arguments, outcome_in};
use xxhash_rust::xxh3::xxh3_64;

use super::episodes::Episode;
use super::finder::Finder;
use super::roles::Roles;
use super::stretch::{StepColumns, Stretch};

pub struct Monitor {
    roles: Roles,
    codes: HashMap<String, u16>,
    finder: Finder,
    steps: u32,
}

impl Monitor {
    pub fn new(roles: Roles) -> Self {
        Self { roles, codes: HashMap::new(), finder: Finder::default(), steps: 0 }
    }

    /// Takes the next call, classified. Returns the failure, degenerate or friction loop, in that
    /// order of preference, of which it completes a lap.
    pub fn observe(
        &mut self,
        (tool, input): (&str, &str),
        (state, traits): (&str, u8),
        is_error: Option<bool>,
        output: Option<&str>,
    ) -> Option<Episode> {
        let answer = |known: u8, yes: u8, is_yes: bool| known | (u8::from(is_yes) * yes);
        let fresh = self.codes.len() as u16;
        let mut call = StepColumns::default();
        call.states[0] = *self.codes.entry_ref(state).or_insert(fresh);
        call.roles[0] = self.roles.of(state);
        let arguments = Arguments::of_text(tool, input, true);
        let (digest, hash) = (arguments.digest(), call_hash(tool.as_bytes()));
        // The lesser arguments, such as which lines to read, otherwise count through the outcome.
        call.calls[0] = match output {
            None => hash(&digest.hash.to_le_bytes()),
            Some(_) => hash(arguments.input.as_bytes()),
        };
        call.flags[0] =
            traits | is_error.map_or(0, |failed| answer(flags::ERROR_KNOWN, flags::ERROR, failed));
        if let Some(output) = output {
            let outcome = digest.signs(output.into(), is_error == Some(true), None);
            call.flags[0] |= answer(flags::CHECK_KNOWN, flags::CHECK_FAILED, outcome.check_failed);
            call.outputs[0] = outputs::key(outcome.hash.to_string().as_bytes());
            let ending = outcome_in(output).filter(|_| is_error == Some(true));
            let is_excused = matches!(ending, Some(Outcome::Refused | Outcome::Cancelled));
            call.flags[0] |= answer(0, flags::EXCUSED, is_excused);
            call.signatures[0] =
                outcome.signature.map_or(0, |it| known_hash(xxh3_64(it.as_bytes())));
        }
        self.finder.observe(&Stretch::new(&call, self.steps, 1));
        self.steps += 1;
        self.finder.lapped_at(self.steps - 1).next()
    }
}
