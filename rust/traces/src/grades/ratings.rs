//! The verdicts among the scores, feedback and assessments that a platform saves with a trace.

use std::collections::BTreeMap;

use markov_base::{Facts, Fault};
use markov_json::Document;

use super::grade::{Field, Fields, Grade};
use crate::damage::Damage;
use crate::run::Run;
use crate::taken::{Taken, Takings};

/// What the platforms' own judges call a verdict. As a number, it is a grade on some scale.
const CORRECTNESS: &str = "correctness";
const ORIGIN: &str = "the traces' scores";

/// Ratings are read as the fields of a file beside the trace are.
pub fn take(runs: &mut [Run], fields: &Fields, skipped: &mut Vec<Fault>, taken: &mut Takings) {
    let mut grades = Vec::new();
    for run in runs.iter_mut().filter(|run| !run.ratings.is_empty()) {
        match grade(&std::mem::take(&mut run.ratings), fields) {
            Ok(grade) => grades.extend(grade.map(|grade| (run, grade))),
            Err(damage) if fields.passed.name().is_some() => {
                skipped.push(damage.in_file(&run.file))
            }
            Err(_) => {}
        }
    }
    let scores_judge = fields.passed == Field::Usual && grades.iter().all(|it| it.1.is_unit());
    let mut note = |column, field: &str| {
        *taken
            .entry(Taken::Field { column, field: field.into(), file: ORIGIN.into() })
            .or_default() += 1;
    };
    for (run, grade) in grades {
        if let Some((field, score)) = &grade.score {
            run.score = Some(*score);
            note("score", field);
            if scores_judge && grade.passed.is_none() {
                run.set_score(run.score);
                note("passed", field);
            }
        }
        if let Some((field, passed @ Some(_))) = grade.passed {
            run.passed = passed;
            note("passed", &field);
        }
    }
}

fn grade(ratings: &[(String, String)], fields: &Fields) -> Result<Option<Grade>, Damage> {
    // Judges that disagree say nothing.
    let mut agreed = BTreeMap::new();
    for (name, value) in ratings {
        let known = agreed.entry(name.replace(|it| it < ' ' || "\"\\".contains(it), " "));
        known.or_insert(Some(value)).take_if(|known| *known != value);
    }
    let member = |(name, value): (_, &Option<_>)| Some(format!("\"{name}\": {}", (*value)?));
    let object = format!("{{{}}}", Vec::from_iter(agreed.iter().filter_map(member)).join(","));
    let Some(object) = Document::parse(object.as_bytes()) else { return Ok(None) };
    let usual = Grade::of(object.root(), true, fields)?;
    let is_flag = object.root().members().any(|(name, value)| {
        name.raw().eq_ignore_ascii_case(CORRECTNESS.as_bytes()) && value.float().is_none()
    });
    if is_flag && fields.passed == Field::Usual && usual.iter().all(|it| it.passed.is_none()) {
        let fields = Fields { passed: Field::Named(CORRECTNESS.into()), ..fields.clone() };
        return Ok(Grade::of(object.root(), true, &fields).unwrap_or(usual));
    }
    Ok(usual)
}
