//! Runs by any part of their names.

use markov_tables::columns::Column;

use crate::archive::Archive;

/// Each part that is given must fit.
pub struct NameParts<'a> {
    /// Of the id or the task.
    pub run: Option<&'a str>,
    pub task: Option<&'a str>,
    pub variant: Option<&'a str>,
    /// Whether `variant` may also mean a group that `by` made.
    pub with_groups: bool,
}

#[derive(Clone, Copy)]
enum Name {
    Id,
    Task,
    Variant,
    Group,
}

#[derive(Clone, Copy)]
enum Fit {
    Whole,
    Start,
    Anywhere,
}

/// A run fits a way if any of these of its names does.
type Way<'a> = (Fit, &'a [Name]);

impl Archive {
    /// A whole name wins over a part of a longer one, and `swe` means `swe-agent`, though
    /// `mini-swe-agent` holds it too.
    pub fn runs_named(&self, parts: &NameParts<'_>) -> Vec<u32> {
        use {Fit::*, Name::*};
        let variant: &[Name] = if parts.with_groups { &[Variant, Group] } else { &[Variant] };
        let conditions: [(_, &[Way<'_>]); 3] = [
            (parts.run, &[(Whole, &[Id]), (Whole, &[Task]), (Anywhere, &[Id, Task])]),
            (parts.task, &[(Whole, &[Task]), (Anywhere, &[Task])]),
            (parts.variant, &[(Whole, variant), (Start, variant), (Anywhere, variant)]),
        ];
        let mut rows: Vec<u32> = (0..self.runs.len() as u32).collect();
        for (part, ways) in conditions {
            let Some(part) = part else { continue };
            let mut found = ways.iter().map(|&way| self.fitting(&rows, part.as_bytes(), way));
            rows = found.find(|rows| !rows.is_empty()).unwrap_or_default();
        }
        rows
    }

    /// The variant that the source gives the run, however runs are grouped.
    pub fn own_variant(&self, run: usize) -> Option<String> {
        self.name(run, Name::Variant).map(|name| String::from_utf8_lossy(name).into())
    }

    fn fitting(&self, rows: &[u32], part: &[u8], (fit, names): Way<'_>) -> Vec<u32> {
        let holds = |name: &[u8]| match fit {
            Fit::Whole => name == part,
            Fit::Start => name.starts_with(part),
            Fit::Anywhere => {
                name.windows(part.len().max(1)).any(|it| it.eq_ignore_ascii_case(part))
            }
        };
        let fits =
            |&row: &u32| names.iter().filter_map(|&it| self.name(row as usize, it)).any(holds);
        rows.iter().copied().filter(fits).collect()
    }

    fn name(&self, run: usize, name: Name) -> Option<&[u8]> {
        match name {
            Name::Id => Some(self.runs.ids.get(run)),
            Name::Task => self.runs.labels(Column::TaskId).get(run),
            Name::Variant => self.runs.labels(Column::Variant).get(run),
            Name::Group => Some(self.groups.names[self.groups.of_run[run] as usize].as_bytes()),
        }
    }
}
