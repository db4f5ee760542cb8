//! Seeded damage to the structure of every sample, which changing bytes at random rarely reaches.
//! `MUTATION_ROUNDS` sets how many times each file is damaged.

use std::fs;
use std::panic::catch_unwind;

use markov_json::Json;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::samples::{each_record, simulated};
use super::{OPTIONS, calls};
use crate::call_shapes::{Scope, holds_call};
use crate::read::parse;

#[rustfmt::skip]
const ODD_VALUES: &[&str] = &[
    "null", "true", "0", "-1", "0.5", "1e308", "-1e308", "NaN", "4294967296", "9223372036854775807",
    "-9223372036854775808", "18446744073709551616", "[]", "{}", "[[]]", "[null]", "[{}]", r#""""#,
    r#""é""#, r#""\ud83d""#, r#""{""#, r#""[[1]]""#, r#""{'a': '\\x""#, r#""2262-04-11T23:47:16Z""#,
    r#""1677-09-22T00:00:00Z""#,
];

#[derive(Clone)]
enum Value {
    /// As written.
    Plain(String),
    /// Items, or members with their keys.
    Nested(bool, Vec<(String, Value)>),
}

struct Dice(u64, u64);

impl Dice {
    fn below(&mut self, limit: usize) -> usize {
        self.1 += 1;
        xxh3_64_with_seed(&self.1.to_le_bytes(), self.0) as usize % limit.max(1)
    }
}

impl Value {
    fn of(json: Json<'_>) -> Self {
        let text = |json: Json<'_>| String::from_utf8_lossy(json.raw()).into_owned();
        let members = json.members().map(|(key, value)| (text(key), Self::of(value)));
        let items = json.items().map(|item| (String::new(), Self::of(item)));
        match () {
            () if json.is_text() => Self::Plain(format!("\"{}\"", text(json))),
            () if !json.exists() => Self::Plain("null".into()),
            () if !json.is_object() && !json.is_list() => Self::Plain(text(json)),
            () => Self::Nested(json.is_object(), members.chain(items).collect()),
        }
    }

    fn written(&self) -> String {
        match self {
            Self::Plain(text) => text.clone(),
            Self::Nested(false, items) => {
                format!("[{}]", Vec::from_iter(items.iter().map(|it| it.1.written())).join(","))
            }
            Self::Nested(true, members) => {
                let members = members.iter().map(|(key, it)| format!("\"{key}\":{}", it.written()));
                format!("{{{}}}", Vec::from_iter(members).join(","))
            }
        }
    }

    /// Everything inside it: the way there, its key, and itself.
    fn inside(&self) -> Vec<(Vec<usize>, &str, &Self)> {
        let Self::Nested(_, children) = self else { return Vec::new() };
        let mut all = Vec::new();
        for (index, (key, child)) in children.iter().enumerate() {
            all.push((vec![index], &**key, child));
            let below = child.inside().into_iter();
            all.extend(below.map(|(way, key, it)| ([&[index], &way[..]].concat(), key, it)));
        }
        all
    }

    fn children_at(&mut self, way: &[usize]) -> &mut Vec<(String, Self)> {
        let Self::Nested(_, children) = self else { unreachable!("ways lead through containers") };
        match way.split_first() {
            Some((&index, rest)) => children[index].1.children_at(rest),
            None => children,
        }
    }

    fn mutate(&mut self, dice: &mut Dice) {
        let (mut all, change) = (self.inside(), dice.below(9));
        // Giving one id another's value makes rings of parents, and results of the wrong call.
        all.retain(|(_, key, _)| change != 0 || key.to_lowercase().ends_with("id"));
        let Some((way, _, _)) = all.get(dice.below(all.len())) else { return };
        let (_, other_key, other) = all[dice.below(all.len())];
        let (way, other_key, other) = (way.clone(), other_key.to_owned(), other.clone());
        let (index, children) = (way[way.len() - 1], self.children_at(&way[..way.len() - 1]));
        let (last, own) = (dice.below(children.len()), children[index].clone());
        match (change, &own.1) {
            (0 | 1, _) => children[index].1 = other,
            (2, _) => drop(children.remove(index)),
            (3, _) => children.insert(last, own),
            (4, _) => children.swap(index, last),
            (5, _) => children.insert(0, (other_key, other)),
            (6, Self::Plain(text)) if text.starts_with('"') => {
                let kept: String = text.chars().skip(1).take(dice.below(text.len() - 1)).collect();
                children[index].1 =
                    Self::Plain(format!("\"{}\"", kept.trim_end_matches(['\\', '"'])));
            }
            _ => children[index].1 = Self::Plain(ODD_VALUES[dice.below(ODD_VALUES.len())].into()),
        }
    }
}

fn damaged(records: &[(String, Value)], is_list: bool, dice: &mut Dice) -> Vec<u8> {
    let mut file = Value::Nested(false, records.to_vec());
    (0..=dice.below(6)).for_each(|_| file.mutate(dice));
    let lines = Vec::from_iter(file.children_at(&[]).iter().map(|it| it.1.written()));
    let mut bytes = if is_list { file.written() } else { lines.join("\n") }.into_bytes();
    if dice.below(8) == 0 {
        bytes.truncate(dice.below(bytes.len()));
    }
    bytes
}

#[test]
fn no_damage_to_a_samples_structure_stops_the_reading() {
    let rounds = std::env::var("MUTATION_ROUNDS").map_or(50, |rounds| rounds.parse().unwrap());
    let (mut tried, mut with_calls) = (0, 0);
    for file in simulated() {
        let (bytes, mut records) = (fs::read(&file).unwrap(), Vec::new());
        each_record(&bytes, |record| records.push((String::new(), Value::of(record.json))));
        for round in 0..rounds {
            let dice = &mut Dice(round, 0);
            let bytes = match bytes[0] {
                b'{' | b'[' => damaged(&records, bytes[0] == b'[', dice),
                _ => {
                    [&bytes[..dice.below(bytes.len())], &bytes[dice.below(bytes.len())..]].concat()
                }
            };
            let read = catch_unwind(|| {
                each_record(&bytes, |record| _ = holds_call(record.json, Scope::All));
                let read = parse(&file, &bytes, OPTIONS).unwrap();
                assert!(calls(&read) == 0 || read.runs.num_rows() > 0);
                calls(&read)
            });
            let text = String::from_utf8_lossy(&bytes);
            let calls =
                read.unwrap_or_else(|_| panic!("{}, round {round}:\n{text}", file.display()));
            (tried, with_calls) = (tried + 1, with_calls + usize::from(calls > 0));
        }
    }
    // Otherwise the damage would stop at recognition, and try no reader.
    assert!(2 * with_calls > tried, "{with_calls} of {tried}");
}
