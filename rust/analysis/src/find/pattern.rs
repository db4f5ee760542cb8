//! Turns a pattern of states into a regular expression over one byte a step.

use std::ops::Range;

use markov_base::quote;
use regex_automata::hybrid::dfa::DFA;
use regex_automata::hybrid::regex::Regex;
use regex_automata::nfa::thompson;
use regex_automata::util::syntax;

use super::misspelt::{Misspelt, Problem, parse};

/// The byte of the states that the pattern does not name. It is above the newline's. Each state that
/// is named has a further even byte, and a call that failed has the odd one after its state's.
const UNNAMED: u8 = 12;
const MOST_NAMED: usize = (u8::MAX - UNNAMED) as usize / 2;
const SIGNS: &str = "()|*+?^$!{}[]\".";
const MOST_LISTED: usize = 40;
const NFA_BYTES: usize = 1 << 20;
const CACHE_BYTES: usize = 16 << 20;

type Fault = (Range<usize>, Problem);

enum Token<'a> {
    /// A step of the state with this byte, or of any.
    Step {
        state: Option<u8>,
        failed: bool,
    },
    Open,
    Close,
    Sign(&'a str),
}

pub struct Pattern {
    pub regex: Regex,
    /// By state code.
    pub bytes: Vec<u8>,
    /// Whether a newline stands between steps. It does for a pattern that could match no steps at
    /// all: as a match must then run from the start of a line to the end of one, none is empty.
    pub is_spaced: bool,
}

impl Pattern {
    pub fn new(text: &str, states: &[String]) -> Result<Self, Misspelt> {
        Self::compile(text, states).map_err(|(place, problem)| Misspelt {
            option: "pattern",
            text: text.into(),
            place,
            problem,
        })
    }

    fn compile(text: &str, states: &[String]) -> Result<Self, Fault> {
        let mut reader = Reader { text, states, named: Vec::new(), tokens: Vec::new() };
        reader.read()?;
        let (mut expression, ends) = reader.expression("");
        let hir = parse(&expression, false).map_err(|(place, problem)| {
            let token = ends.partition_point(|&end| end <= place.start).min(ends.len() - 1);
            (reader.tokens[token].1.clone(), problem)
        })?;
        let is_spaced = hir.properties().minimum_len() == Some(0);
        if is_spaced {
            expression = format!("(?m:^)(?:{})(?m:$)", reader.expression(r"\n?").0);
        }
        let regex = Regex::builder()
            .syntax(syntax::Config::new().unicode(false).utf8(false))
            .thompson(thompson::Config::new().utf8(false).nfa_size_limit(Some(NFA_BYTES)))
            .dfa(DFA::config().cache_capacity(CACHE_BYTES))
            .build(&expression)
            .map_err(|_| (0..text.len(), Problem::TooLarge))?;
        let mut bytes = vec![UNNAMED; states.len()];
        reader.named.iter().enumerate().for_each(|(at, &code)| bytes[code] = byte_of(at));
        Ok(Self { regex, bytes, is_spaced })
    }
}

fn byte_of(named: usize) -> u8 {
    UNNAMED + 2 * (named as u8 + 1)
}

fn ends_name(letter: char) -> bool {
    letter.is_whitespace() || SIGNS.contains(letter)
}

struct Reader<'a> {
    text: &'a str,
    states: &'a [String],
    /// The codes of the states that were named so far.
    named: Vec<usize>,
    /// Each with its place in the text.
    tokens: Vec<(Token<'a>, Range<usize>)>,
}

impl<'a> Reader<'a> {
    fn read(&mut self) -> Result<(), Fault> {
        let mut at = 0;
        while let Some(letter) = self.text[at..].chars().next() {
            if letter.is_whitespace() {
                at += letter.len_utf8();
            } else if letter == '!' {
                self.mark_failed().ok_or((at..at + 1, Problem::StrayMark))?;
                at += 1;
            } else {
                let (token, len) = self.token(at, letter)?;
                self.tokens.push((token, at..at + len));
                at += len;
            }
        }
        if self.tokens.is_empty() { Err((0..0, Problem::Empty)) } else { Ok(()) }
    }

    /// The token that starts at a place, and its length.
    fn token(&mut self, at: usize, letter: char) -> Result<(Token<'a>, usize), Fault> {
        let rest: &'a str = &self.text[at..];
        let closed_by = |close: char| {
            rest[1..].find(close).map(|inside| inside + 2).ok_or((at..at + 1, Problem::Unclosed))
        };
        let (name, len) = match letter {
            '.' => return Ok((Token::Step { state: None, failed: false }, 1)),
            '(' => return Ok((Token::Open, if rest.starts_with("(?:") { 3 } else { 1 })),
            ')' => return Ok((Token::Close, 1)),
            '|' | '*' | '+' | '?' | '^' | '$' => return Ok((Token::Sign(&rest[..1]), 1)),
            '{' => return closed_by('}').map(|len| (Token::Sign(&rest[..len]), len)),
            '}' | '[' | ']' => return Err((at..at + 1, Problem::StraySign)),
            '"' => closed_by('"').map(|len| (&rest[1..len - 1], len))?,
            _ => {
                // A state's name may itself hold a sign or a space.
                let fits = |state: &&String| {
                    let after = rest.strip_prefix(state.as_str());
                    after.is_some_and(|after| after.chars().next().is_none_or(ends_name))
                };
                let word = rest.find(ends_name).unwrap_or(rest.len());
                let len = self.states.iter().filter(fits).map(String::len).fold(word, usize::max);
                (&rest[..len], len)
            }
        };
        let state = self.byte_for(name).map_err(|problem| (at..at + len, problem))?;
        Ok((Token::Step { state: Some(state), failed: false }, len))
    }

    /// Case matters only between states that differ in nothing else.
    fn byte_for(&mut self, name: &str) -> Result<u8, Problem> {
        let codes = || 0..self.states.len();
        let alike =
            Vec::from_iter(codes().filter(|&it| self.states[it].eq_ignore_ascii_case(name)));
        let exact = alike.iter().find(|&&code| self.states[code] == name);
        let Some(&code) = exact.or(alike.first().filter(|_| alike.len() == 1)) else {
            let listed = self.states.iter().take(MOST_LISTED).map(String::as_str);
            let more = (self.states.len() > MOST_LISTED).then_some("and more");
            let states = Vec::from_iter(listed.chain(more)).join(", ");
            return Err(Problem::UnknownState { name: quote(name), states });
        };
        let at = self.named.iter().position(|&it| it == code).unwrap_or(self.named.len());
        if at == MOST_NAMED {
            return Err(Problem::TooManyStates(MOST_NAMED));
        } else if at == self.named.len() {
            self.named.push(code);
        }
        Ok(byte_of(at))
    }

    /// Marks the last step, or every step of the last group. `None` if neither comes last.
    fn mark_failed(&mut self) -> Option<()> {
        let mut depth = 0;
        for (token, _) in self.tokens.iter_mut().rev() {
            match token {
                Token::Step { failed, .. } => *failed = true,
                Token::Close => depth += 1,
                Token::Open if depth > 0 => depth -= 1,
                Token::Sign(_) if depth > 0 => {}
                Token::Open | Token::Sign(_) => return None,
            }
            if depth == 0 {
                return Some(());
            }
        }
        None
    }

    /// The regular expression, with `before` ahead of each step, and where each token ends in it.
    fn expression(&self, before: &str) -> (String, Vec<usize>) {
        let (mut expression, mut ends) = (String::new(), Vec::new());
        for (token, _) in &self.tokens {
            match *token {
                Token::Open => expression.push_str("(?:"),
                Token::Close => expression.push(')'),
                Token::Sign(sign) => {
                    expression += &sign.replace(char::is_whitespace, "").replace("{,", "{0,");
                }
                Token::Step { state, failed } => {
                    let any = UNNAMED..=UNNAMED + 2 * self.named.len() as u8 + 1;
                    let bytes = state.map_or(any, |byte| byte..=byte + 1);
                    let bytes = bytes.filter(|byte| !failed || byte % 2 == 1);
                    let class = Vec::from_iter(bytes.map(|byte| format!(r"\x{byte:02X}"))).concat();
                    expression += &format!("(?:{before}[{class}])");
                }
            }
            ends.push(expression.len());
        }
        (expression, ends)
    }
}
