//! A framework's list of messages: bare, a message on each line, or under a key of a record.

use super::task_in;
use crate::format::*;

/// One framework's messages. A value reads one run.
pub trait Dialect: Default {
    const FORMAT: &str;
    /// Where a record may keep the list.
    const PATHS: &[&str];

    fn is_message(json: Json<'_>) -> bool;

    fn read(&mut self, run: &mut Run, message: Json<'_>, place: Place);

    /// Takes what the record around the list says.
    fn describe(_run: &mut Run, _record: Json<'_>) {}

    fn is_run(_run: &Run, _record: Json<'_>) -> bool {
        true
    }

    /// The records inside one that holds many runs, and the key of their list.
    fn runs_in(_record: Json<'_>) -> Option<(&'static str, Json<'_>)> {
        None
    }
}

#[derive(Default)]
pub struct Listed<D> {
    /// The run of a bare list, until that ends.
    loose: Option<(Run, D)>,
}

/// A list may open with a system prompt, which tells little.
const OPENING: usize = 3;

fn list_in<D: Dialect>(record: Json<'_>) -> Option<(&'static str, Json<'_>)> {
    let mut lists = D::PATHS.iter().map(|&path| (path, record.at(path))).chain([("", record)]);
    lists.find(|(_, list)| list.items().take(OPENING).any(D::is_message))
}

impl<D: Dialect> Listed<D> {
    fn read_whole(record: Json<'_>, place: &Place, found: &mut Found) -> bool {
        let Some((path, list)) = list_in::<D>(record) else { return false };
        let (mut run, mut dialect) = (found.new_run(D::FORMAT, ""), D::default());
        for (index, message) in list.items().enumerate() {
            dialect.read(&mut run, message, place.within(path, index));
        }
        run.note_model(record.get("model"));
        run.variant = record.get("variant").label();
        run.set_score(record.any(&["reward", "score"]).float());
        run.passed = record.any(&["passed", "resolved"]).bool().or(run.passed);
        run.set_task(task_in(record));
        D::describe(&mut run, record);
        run.share_out_costs();
        found.runs.extend(D::is_run(&run, record).then_some(run));
        true
    }
}

impl<D: Dialect> Format for Listed<D> {
    fn recognises(record: Json<'_>) -> bool {
        D::is_message(record) || list_in::<D>(record).is_some() || D::runs_in(record).is_some()
    }

    fn has_other_records(&self) -> bool {
        self.loose.is_some()
    }

    fn read(&mut self, record: &Record<'_>, found: &mut Found) {
        let (json, place) = (record.json, &record.place);
        if let Some((key, records)) = D::runs_in(json) {
            for (index, inner) in records.items().enumerate() {
                Self::read_whole(inner, &place.within(key, index), found);
            }
        } else if D::is_message(json) || !Self::read_whole(json, place, found) {
            if *place == Place::Index(0) {
                self.finish(found);
            }
            let start = || (found.new_run(D::FORMAT, ""), D::default());
            let (run, dialect) = self.loose.get_or_insert_with(start);
            dialect.read(run, json, place.clone());
        }
    }

    fn finish(&mut self, found: &mut Found) {
        if let Some((mut run, _)) = self.loose.take() {
            run.share_out_costs();
            found.runs.push(run);
        }
    }
}
