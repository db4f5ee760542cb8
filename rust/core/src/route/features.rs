//! Cuts a text into the words, pairs and fragments that are counted.
//!
//! Saved routers hold these features, so a change to how they are cut needs a new file version.

use std::ops::Range;

use hashbrown::HashSet;
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;
use xxhash_rust::xxh3::xxh3_64_with_seed;

/// What follows is ignored, which bounds the time and memory that one request can take.
const MAX_CHARACTERS: usize = 20_000;
const FRAGMENT_LENGTH: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Word,
    /// Two words in a row. The first and the last word also pair with the text's edges.
    Pair,
    /// Part of a word, which lets `tests` and `testing` help each other.
    Fragment,
}

impl Kind {
    pub const ALL: [Self; 3] = [Self::Word, Self::Pair, Self::Fragment];

    /// Features are told apart by this alone: among a million, the odds of a clash are 1 in 10⁷.
    pub fn key(self, text: &str) -> u64 {
        xxh3_64_with_seed(text.as_bytes(), self as u64)
    }
}

pub struct Feature {
    pub key: u64,
    pub kind: Kind,
    span: Range<usize>,
    /// The first and last word that it touches.
    pub words: [usize; 2],
}

/// The distinct features of one text. Reused from text to text, to spare allocations.
#[derive(Default)]
pub struct Features {
    /// The words in lower case, with a space around each.
    line: String,
    words: Vec<Range<usize>>,
    found: Vec<Feature>,
    seen: HashSet<u64>,
}

/// Scripts written without spaces, and emoji: each character counts as a word.
fn stands_alone(character: char) -> bool {
    matches!(character,
        '\u{0E00}'..='\u{0FFF}' // Thai, Lao, Tibetan
        | '\u{1000}'..='\u{109F}' // Myanmar
        | '\u{1780}'..='\u{17FF}' // Khmer
        | '\u{2600}'..='\u{27BF}' | '\u{1F300}'..='\u{1FAFF}' // emoji
        | '\u{3040}'..='\u{30FF}' // kana
        | '\u{3400}'..='\u{9FFF}' | '\u{20000}'..='\u{323AF}' // Han
    )
}

impl Features {
    pub fn read(&mut self, text: &str) {
        self.line.clear();
        self.line.push(' ');
        self.words.clear();
        if text.is_ascii() {
            self.split(text.bytes().take(MAX_CHARACTERS).map(|b| b.to_ascii_lowercase().into()));
        } else {
            // Decomposing also turns Korean syllables into letters, which suit fragments better.
            let plain = text.chars().take(MAX_CHARACTERS).nfkd().flat_map(char::to_lowercase);
            self.split(plain.map(|character| if character == 'ς' { 'σ' } else { character }));
        }
        self.collect();
    }

    fn split(&mut self, characters: impl Iterator<Item = char>) {
        let mut is_complete = false;
        for character in characters {
            let is_in_word = !self.line.ends_with(' ');
            if !character.is_ascii() && is_in_word && is_combining_mark(character) {
                self.line.push(character);
                continue;
            }
            let is_alone = !character.is_ascii() && stands_alone(character);
            let is_kept = is_alone || character.is_alphanumeric();
            if is_alone || is_complete || !is_kept {
                self.end_word();
            }
            if is_kept {
                self.line.push(character);
            }
            is_complete = is_alone;
        }
        self.end_word();
    }

    fn end_word(&mut self) {
        let start = self.words.last().map_or(1, |word| word.end + 1);
        if start < self.line.len() {
            self.words.push(start..self.line.len());
            self.line.push(' ');
        }
    }

    fn collect(&mut self) {
        let Self { line, words, found, seen } = self;
        found.clear();
        seen.clear();
        // One long text must not make clearing slow for all the short ones after it.
        seen.shrink_to(4 * line.len() + 512);
        let mut add = |kind: Kind, span: Range<usize>, words: [usize; 2]| {
            let key = kind.key(&line[span.clone()]);
            if seen.insert(key) {
                found.push(Feature { key, kind, span, words });
            }
        };
        let mut alone_in_a_row = 0;
        for (at, word) in words.iter().enumerate() {
            add(Kind::Word, word.clone(), [at, at]);
            let pair_start = if at == 0 { 0 } else { words[at - 1].start };
            add(Kind::Pair, pair_start..word.end, [at.saturating_sub(1), at]);
            if at + 1 == words.len() {
                add(Kind::Pair, word.start..line.len(), [at, at]);
            }
            let (offset, padded) = (word.start - 1, &line[word.start - 1..=word.end]);
            if padded[1..].starts_with(stands_alone) {
                alone_in_a_row += 1;
                if alone_in_a_row >= 3 {
                    add(Kind::Fragment, words[at - 2].start..word.end, [at - 2, at]);
                }
                continue;
            }
            alone_in_a_row = 0;
            let edges = padded.char_indices().map(|(edge, _)| edge).chain([padded.len()]);
            for (start, end) in edges.clone().zip(edges.skip(FRAGMENT_LENGTH)) {
                add(Kind::Fragment, offset + start..offset + end, [at, at]);
            }
        }
    }

    pub fn all(&self) -> &[Feature] {
        &self.found
    }

    pub fn text(&self, feature: &Feature) -> &str {
        &self.line[feature.span.clone()]
    }

    pub fn word_count(&self) -> usize {
        self.words.len()
    }

    pub fn word(&self, at: usize) -> &str {
        &self.line[self.words[at].clone()]
    }
}

/// A counted word as people write it.
pub fn readable(word: &str) -> String {
    if word.is_ascii() { word.to_owned() } else { word.nfc().collect() }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cut(text: &str, kind: Kind) -> Vec<String> {
        let mut features = Features::default();
        features.read(text);
        let of_kind = features.all().iter().filter(|feature| feature.kind == kind);
        of_kind.map(|feature| readable(features.text(feature))).collect()
    }

    #[test]
    fn each_feature_counts_once() {
        assert_eq!(cut("Run, run it!", Kind::Word), ["run", "it"]);
        assert_eq!(cut("Run, run it!", Kind::Pair), [" run", "run run", "run it", "it "]);
        assert_eq!(cut("Run, run it!", Kind::Fragment), [" run", "run ", " it "]);
    }

    #[test]
    fn scripts_without_spaces_are_cut_by_character() {
        assert_eq!(cut("运行test吧。", Kind::Word), ["运", "行", "test", "吧"]);
        assert_eq!(cut("バグ修正", Kind::Fragment), ["バ グ 修", "グ 修 正"]);
    }

    #[test]
    fn marks_stay_in_their_word_and_spellings_agree() {
        assert_eq!(cut("परीक्षण चलाओ", Kind::Word), ["परीक्षण", "चलाओ"]);
        assert_eq!(cut("CAFÉ cafe\u{301} ｃａｆé", Kind::Word), ["café"]);
    }

    proptest::proptest! {
        #[test]
        fn any_text_is_cut_into_words_without_spaces(text in "\\PC{0,40}") {
            let words = cut(&text, Kind::Word);
            proptest::prop_assert!(words.iter().all(|word| !word.is_empty() && !word.contains(' ')));
        }
    }
}
