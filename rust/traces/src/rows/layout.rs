//! Which column of a table holds conversations, and what else has to be read of it.

use arrow_schema::{DataType, Field, Fields, Schema};

use super::job::Job;
use crate::formats::chat::described::{MEMBERS, PATCHES};
use crate::formats::chat::message::{FURTHER, OF_CALLS, OF_RESULTS, ROLES, TEXTS, THOUGHTS};
use crate::formats::chat::row::LISTS;

#[derive(Clone)]
pub struct Layout {
    /// The column of conversations.
    pub key: String,
    /// It is text, so that only its cells can show whether they are conversations.
    pub is_text: bool,
    /// The members that are read of plain messages. Others are read whole.
    members: Option<Vec<&'static str>>,
    /// The nested members that are not known. They may show calls that no reader takes.
    unknown: Vec<String>,
    /// Members of calls that nothing needs.
    unread: Vec<&'static str>,
    /// The paths to what else is read.
    others: Vec<String>,
}

fn item_of(list: &DataType) -> Option<&DataType> {
    use DataType::*;
    match list {
        List(item)
        | LargeList(item)
        | ListView(item)
        | LargeListView(item)
        | FixedSizeList(item, _) => Some(item.data_type()),
        _ => None,
    }
}

fn is_text(kind: &DataType) -> bool {
    match kind {
        DataType::Dictionary(_, values) => is_text(values),
        _ => kind.is_string() || kind.is_binary(),
    }
}

fn members_of(list: &DataType) -> Option<&Fields> {
    if let DataType::Struct(members) = item_of(list)? { Some(members) } else { None }
}

fn has_any(members: &Fields, names: &[&str]) -> bool {
    members.iter().any(|it| names.contains(&it.name().as_str()) && !it.data_type().is_null())
}

fn are_plain(members: &Fields) -> bool {
    let is_of_text = |block: &arrow_schema::FieldRef| {
        ["type", "text", "cache_control"].contains(&block.name().as_str())
    };
    let blocks = members.find("content").and_then(|(_, content)| members_of(content.data_type()));
    !has_any(members, &FURTHER) && blocks.is_none_or(|blocks| blocks.iter().all(is_of_text))
}

impl Layout {
    /// `None` for a table without conversations.
    pub fn of(schema: &Schema, job: Job<'_>) -> Option<Self> {
        let is_nested = |field: &&Field| {
            members_of(field.data_type()).is_some_and(|it| {
                has_any(it, &ROLES) && (has_any(it, &TEXTS) || has_any(it, &OF_CALLS))
            })
        };
        let is_written =
            |field: &&Field| is_text(item_of(field.data_type()).unwrap_or(field.data_type()));
        let named = || LISTS.iter().filter_map(|name| schema.field_with_name(name).ok());
        // Under another name it may be only the prompt, unless it has calls.
        let has_calls =
            |it: &&Field| members_of(it.data_type()).is_some_and(|it| has_any(it, &OF_CALLS));
        let unnamed = || schema.fields().iter().map(|it| &**it).filter(is_nested).find(has_calls);
        let field =
            named().find(is_nested).or_else(|| named().find(is_written)).or_else(unnamed)?;

        let (wishes, stored) = (job.wishes, members_of(field.data_type()));
        let members = stored.filter(|it| are_plain(it) && field.name() != "traj").map(|stored| {
            let mut members = [&ROLES[..], &OF_CALLS].concat();
            // Most of a row is the text of results, which counting can do without.
            if !wishes.only_counts() || !has_any(stored, &OF_CALLS[..1]) {
                members.extend(TEXTS);
            }
            members.extend(OF_RESULTS.iter().filter(|_| !wishes.only_counts()));
            members.extend(THOUGHTS.iter().filter(|_| wishes.options.details));
            members
        });
        let is_known = |name: &str| OF_CALLS.contains(&name) || OF_RESULTS.contains(&name);
        let nested = stored.into_iter().flatten().filter(|it| it.data_type().is_nested());
        let unknown = nested.map(|it| it.name().clone()).filter(|it| !is_known(it)).collect();
        let mut unread = vec!["type", "index"];
        if wishes.only_counts() {
            unread.push("id");
            unread.extend(job.marker.is_some_and(|it| !it.needs_input()).then_some("arguments"));
        }
        let wants_patch = !wishes.only_counts() || wishes.asks_for_patch;
        let usual = MEMBERS.into_iter().chain(wants_patch.then_some(PATCHES)).flatten().copied();
        let chosen = wishes.chosen().into_iter().filter_map(|(_, field)| field.name());
        let others = usual.chain(chosen).chain(wishes.asked.iter().map(String::as_str));
        let is_there =
            |path: &&str| schema.index_of(path.split('.').next().unwrap_or(path)).is_ok();
        let others = others.filter(is_there).map(Into::into).collect();
        Some(Self {
            key: field.name().clone(),
            is_text: stored.is_none(),
            members,
            unknown,
            unread,
            others,
        })
    }

    pub fn lacks_text(&self) -> bool {
        self.members.as_ref().is_some_and(|members| !members.contains(&TEXTS[0]))
    }

    pub fn with_text(&self) -> Self {
        let members = self.members.as_ref().map(|members| [members, &TEXTS[..]].concat());
        Self { members, ..self.clone() }
    }

    /// Whether the values are needed that lie under this column and these members of structs.
    pub fn wants(&self, path: &[&str]) -> bool {
        match (path, &self.members) {
            ([column, ..], _) if *column != self.key => self.others.iter().any(|other| {
                other.split('.').enumerate().all(|(at, key)| path.get(at) == Some(&key))
            }),
            ([_, "tool_calls", "function", "arguments", ..], Some(_)) => {
                !self.unread.contains(&"arguments")
            }
            ([_, "tool_calls", member], Some(_)) => !self.unread.contains(member),
            ([_, member, ..], Some(members)) => {
                members.contains(member)
                    || !self.lacks_text() && self.unknown.iter().any(|it| it == member)
            }
            _ => true,
        }
    }
}
