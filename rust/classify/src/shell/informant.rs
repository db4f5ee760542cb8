//! Answers the judge's questions about the blanks of a command, without parsing it.

use std::hash::BuildHasher;

use foldhash::fast::FixedState;

use super::folder::Folder;
use super::invocation::Invocation;
use super::notes::{Blank, Blanks, Kind, Probe, Question};
use super::program_name::is_word;
use super::programs::Programs;
use super::word::{Source, Word};
use crate::meanings::{Meanings, PathMatchers};
use crate::names::Key;
use crate::prose::is_patch;

const RECENT: usize = 4096;

#[derive(Default)]
pub struct Answers {
    folder: Folder,
    /// Agents keep to a few files and scripts. Each answer follows a hash of what was asked.
    recent: Vec<(u64, u64)>,
}

pub struct Informant<'a> {
    pub command: &'a [u8],
    pub blanks: &'a Blanks,
    pub known: (&'a Programs, &'a Meanings),
    pub matchers: &'a mut PathMatchers,
    pub answers: &'a mut Answers,
}

impl<'a> Informant<'a> {
    #[inline(always)]
    pub fn answer(&mut self, &Probe { question, blank }: &Probe) -> u64 {
        let (programs, meanings) = self.known;
        let text = self.text(blank);
        match question {
            Question::Text => {
                let Blank { start, end, .. } = self.blanks.slots[usize::from(blank)];
                hash(&self.command[start..end])
            }
            Question::Operand { program } => {
                programs.has_entry(programs.numbered(program), Key::new(text)).into()
            }
            Question::Option { root, program } => {
                let mut invocation = Invocation::new(programs.numbered(root));
                invocation.program = programs.numbered(program);
                invocation.may_know(Key::new(text)).into()
            }
            Question::Value { option } => {
                programs.numbered(option).commands.get(Key::new(text)).is_some().into()
            }
            Question::Inquiry => programs.is_inquiry(Key::new(text)).into(),
            Question::UsualTask => programs.tasks.may_start(text).into(),
            Question::Script => self.recall(hash(text), |_| programs.is_any_script(text).into()),
            Question::Name => is_word(text).into(),
            Question::Prose => {
                u64::from(meanings.prose().is_file(text)) | u64::from(is_patch(text)) << 1
            }
            Question::Output => meanings.prose().is_output(text).into(),
            Question::Path { meaning, folder } => {
                let folder = folder.map(|blank| self.text(blank));
                self.recall(hash((meaning.bits(), folder, text)), |it| {
                    let here = &mut it.answers.folder;
                    here.leave();
                    folder.into_iter().for_each(|folder| here.enter(folder));
                    here.refine(meaning, text, meanings, it.matchers).bits()
                })
            }
        }
    }

    #[inline(always)]
    fn text(&self, blank: u8) -> &'a [u8] {
        let Blank { start, end, kind } = self.blanks.slots[usize::from(blank)];
        let word = Word::new(start..end, matches!(kind, Kind::Quoted | Kind::Cut));
        word.text(Source::new(self.command, None))
    }

    #[inline(always)]
    fn recall(&mut self, asked: u64, work_out: impl FnOnce(&mut Self) -> u64) -> u64 {
        let slot = asked as usize % RECENT;
        if let Some(&(_, answer)) = self.answers.recent.get(slot).filter(|it| it.0 == asked) {
            return answer;
        }
        let answer = work_out(self);
        self.answers.recent.resize(RECENT, (0, 0));
        self.answers.recent[slot] = (asked, answer);
        answer
    }
}

#[inline(always)]
fn hash(value: impl std::hash::Hash) -> u64 {
    FixedState::default().hash_one(value)
}
