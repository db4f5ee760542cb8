use markov_archive::flags;
use rand_core::{Rng, SeedableRng};
use rand_pcg::Pcg64;

use super::LoopKind::{Degenerate, Diagnostic, Failure, Friction, Productive};
use super::stretch::{StepColumns, Stretch};
use super::*;

/// A word is a role (read, search, edit, housekeeping, wait, meta, or else a check)
/// and a name for the call; `!x` fails
/// with signature x, and `=x` gives the output x, which is open-ended if it ends in `?`. A leading `>`
/// follows a prompt, and a leading `-` was refused.
fn write(word: &str, calls: &mut StepColumns, at: usize) {
    let hash = |text: &str| xxhash_rust::xxh3::xxh3_64(text.as_bytes()) as u32;
    let (word, circumstance) = match word.split_at(1) {
        (">", word) => (word, flags::AFTER_PROMPT),
        ("-", word) => (word, flags::EXCUSED),
        _ => (word, 0),
    };
    let key = |output: &str| hash(output) << 2 | u32::from(output.ends_with('?'));
    let (call, output) = word.split_once('=').map_or((word, 0), |(call, out)| (call, key(out)));
    let (call, error) = call.split_once('!').map_or((call, None), |(call, e)| (call, Some(e)));
    let (roles, traits) = match &call[..1] {
        "r" => (role::EXPLORE, 0),
        "s" => (role::SEARCH, 0),
        "e" => (role::CHANGE, 0),
        "h" => (role::CHANGE, flags::HOUSEKEEPING),
        "w" => (0, flags::POLLING),
        "m" => (0, 0),
        _ => (role::CHECK, 0),
    };
    (calls.states[at], calls.roles[at]) = (roles.into(), roles);
    calls.flags[at] = traits
        | circumstance
        | flags::ERROR_KNOWN
        | flags::CHECK_KNOWN
        | error.map_or(0, |_| flags::ERROR);
    (calls.calls[at], calls.outputs[at]) = (hash(call), output);
    calls.signatures[at] = error.filter(|error| !error.is_empty()).map_or(0, hash);
}

/// Kind, first step, last step and laps.
type Episodes = Vec<(LoopKind, u32, u32, u32)>;

/// The episodes, and the steps that count towards each kind.
fn find(run: &str, longest: usize) -> (Episodes, Vec<[u64; 5]>) {
    let (mut finder, mut calls) = (Finder::default(), StepColumns::default());
    // The run before must leave no trace.
    for run in ["t!a e r r r=a r=a s", run] {
        finder.restart();
        for (at, words) in run.split(' ').collect::<Vec<_>>().chunks(longest).enumerate() {
            words.iter().enumerate().for_each(|(at, word)| write(word, &mut calls, at));
            finder.observe(&Stretch::new(&calls, (at * longest) as u32, words.len() as u32));
        }
        finder.finish();
    }
    let found = finder.record.episodes.iter();
    let mut episodes: Vec<_> = found.map(|e| (e.kind, e.first, e.last, e.laps)).collect();
    episodes.sort_by_key(|&(kind, first, ..)| (first, kind));
    (episodes, finder.record.steps().collect())
}

fn episodes(run: &str) -> Episodes {
    assert_eq!(find(run, 1), find(run, 64));
    find(run, 1).0
}

#[test]
fn stretches_of_any_length_give_the_same_loops() {
    let words = [
        "r", "r=a", "r1=b", "s", "s=a", "s1", "m", "t", "t!a", "b!b", "e", "e=a", "e!", "h", "w",
        "t=c?", ">r", ">t!a", ">e", "-t!a",
    ];
    let mut random = Pcg64::seed_from_u64(0);
    for case in 0..400 {
        // Leaving the later words out makes for long loops.
        let choices = 4 + case % (words.len() - 3);
        let run: Vec<_> = (0..150).map(|_| words[random.next_u32() as usize % choices]).collect();
        let run = run.join(" ");
        assert_eq!(find(&run, 1), find(&run, 64 - case % 2 * (case % 61)), "{run}");
    }
}

#[test]
fn repair_laps_are_told_apart() {
    assert_eq!(episodes("t!a e t!a e t!a"), [(Failure, 0, 4, 2)]);
    assert_eq!(episodes("t!a r e t"), [(Diagnostic, 0, 3, 1)]);
    assert_eq!(episodes("t!a s e t!b"), [(Diagnostic, 0, 3, 1)]);
    assert_eq!(episodes("t!a e t!b e t e t"), [(Productive, 0, 6, 3)]);
    assert_eq!(episodes("r t!a e r t"), [(Productive, 1, 4, 1)]);
    assert_eq!(episodes("t!a e t!a r e t"), [(Failure, 0, 2, 1), (Diagnostic, 2, 5, 1)]);
}

#[test]
fn a_passing_check_does_not_hide_a_failing_one() {
    assert_eq!(episodes("b t!a t2 e b t!a"), [(Failure, 1, 5, 1)]);
    assert_eq!(episodes("t!a t e t!a"), [(Productive, 1, 3, 1)]);
}

#[test]
fn without_signatures_the_same_call_must_fail() {
    assert_eq!(episodes("t! e t!"), [(Failure, 0, 2, 1)]);
    assert_eq!(episodes("t! e t2!"), [(Productive, 0, 2, 1)]);
}

#[test]
fn rejected_edits_and_housekeeping_are_no_change() {
    assert_eq!(episodes("t!a e! t!a"), []);
    assert_eq!(episodes("t!a h t!a"), []);
}

#[test]
fn repeats_need_the_same_call_and_output() {
    assert_eq!(episodes("r=a r1=b r2=c r=a r3=d r=a"), [(Degenerate, 0, 5, 3)]);
    assert_eq!(episodes("r=a r1=b r=a r1=b r=a r1=b r=a"), [(Degenerate, 0, 6, 4)]);
    assert_eq!(episodes("e=a r=b e=a r=b e=a"), [(Degenerate, 0, 4, 3)]);
    assert_eq!(episodes("r=a r=b r=c"), []);
    assert_eq!(episodes("r=a r=a e=b r=a"), []);
}

#[test]
fn a_prompt_ends_every_episode() {
    assert_eq!(episodes("t!a e t!a >e t!a e t!a"), [(Failure, 0, 2, 1), (Failure, 4, 6, 1)]);
    assert_eq!(episodes("r=a r=a >r=a r=a"), []);
    assert_eq!(episodes("r=a >r=a r=a r=a"), [(Degenerate, 1, 3, 3)]);
    assert_eq!(episodes("s1 r1 s2 r2 >s3 r3"), []);
}

#[test]
fn a_refused_call_never_ran() {
    assert_eq!(episodes("-t!a e -t!a"), []);
    assert_eq!(episodes("-r!a -r!a -r!a"), []);
}

#[test]
fn a_script_that_says_the_same_after_a_change_has_failed() {
    assert_eq!(episodes("t=a? e t=a? e t=a? e t=b?"), [(Failure, 0, 4, 2), (Productive, 4, 6, 1)]);
    assert_eq!(episodes("b t=a? e b t=a?"), [(Failure, 1, 4, 1)]);
    assert_eq!(episodes("t=a e t=a"), [(Productive, 0, 2, 1)]);
    assert_eq!(episodes("t=a? t2 e t=a?"), [(Productive, 1, 3, 1)]);
}

#[test]
fn waiting_is_no_loop() {
    assert_eq!(episodes("w=a w=a w=a"), []);
    assert_eq!(episodes("t=a w=b t=a w=b t=a"), []);
}

#[test]
fn without_outputs_only_close_repeats_and_rejected_edits_count() {
    assert_eq!(episodes("r r r"), [(Degenerate, 0, 2, 3)]);
    assert_eq!(episodes("e! e! e!"), [(Degenerate, 0, 2, 3)]);
    assert_eq!(episodes("e e e"), []);
    assert_eq!(episodes("r r1 r2 r r3 r4 r"), []);
}

#[test]
fn friction_takes_three_laps_with_nothing_tried() {
    assert_eq!(episodes("r0 s1 r1 s2 s3 r2 r3 s4 r4 s5 r5 s6"), [(Friction, 1, 10, 4)]);
    assert_eq!(episodes("s1 r1 s2 r2 t s3 r3"), []);
}

#[test]
fn each_step_counts_towards_one_kind() {
    assert_eq!(find("t s1 r1 s2 r2 s3 r3 e t", 64).1, [[0b1_1000_0000, 0, 0b111_1110, 0, 0]]);
    assert_eq!(find("r r1 r r2 r", 64).1, [[0, 0, 0, 0b1_0100, 0]]);
}
