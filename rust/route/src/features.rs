//! Cuts a text into the words, pairs and fragments that are counted.
//!
//! Saved routers hold these features, so a change to how they are cut needs a new file version.

use std::cell::RefCell;
use std::hash::{BuildHasherDefault, Hasher};
use std::ops::Range;

use hashbrown::HashMap;
use markov_base::secrets::{MASK, may_be_a_piece};
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;
use xxhash_rust::xxh3::xxh3_64_with_seed;

/// What follows is ignored, which bounds the time and memory that one request can take.
const MAX_CHARACTERS: usize = 20_000;
const FRAGMENT_LENGTH: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FeatureKind {
    Word,
    /// Two words in a row. The first and the last word also pair with the text's edges.
    Pair,
    /// Part of a word, which lets `tests` and `testing` help each other.
    Fragment,
}

impl FeatureKind {
    pub const ALL: [Self; 3] = [Self::Word, Self::Pair, Self::Fragment];

    /// Features are told apart by this alone: among a million, the odds of a clash are 1 in 10⁷.
    #[inline]
    pub fn key(self, text: &str) -> u64 {
        xxh3_64_with_seed(text.as_bytes(), self as u64)
    }
}

/// Passes a feature's key through, since it is a hash already.
#[derive(Default)]
pub struct KeyHasher(u64);

impl Hasher for KeyHasher {
    #[inline]
    fn finish(&self) -> u64 {
        self.0
    }

    #[inline]
    fn write_u64(&mut self, key: u64) {
        self.0 = key;
    }

    fn write(&mut self, bytes: &[u8]) {
        self.0 = xxh3_64_with_seed(bytes, self.0);
    }
}

pub type ByKey<T> = HashMap<u64, T, BuildHasherDefault<KeyHasher>>;

pub struct Feature {
    pub key: u64,
    pub kind: FeatureKind,
    span: Range<usize>,
    /// The first and last word that it touches.
    pub words: [usize; 2],
}

/// A text's words. Reused from text to text, to spare allocations.
#[derive(Default)]
pub struct WordLine {
    /// In lower case, with a space around each word.
    text: String,
    pub words: Vec<Range<usize>>,
}

/// The distinct features of one text. Reused likewise.
#[derive(Default)]
pub struct TextFeatures {
    pub line: WordLine,
    pub found: Vec<Feature>,
    seen: ByKey<()>,
}

/// Scripts written without spaces, and emoji: each character counts as a word.
#[inline]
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

impl WordLine {
    pub fn read(&mut self, text: &str) {
        self.text.clear();
        self.text.push(' ');
        self.words.clear();
        if text.is_ascii() {
            let read = &text[..text.len().min(MAX_CHARACTERS)];
            for word in read.split(|character: char| !character.is_ascii_alphanumeric()) {
                self.text.push_str(word);
                self.end_word();
            }
            self.text.make_ascii_lowercase();
        } else {
            // Decomposing also turns Korean syllables into letters, which suit fragments better.
            let plain = text.chars().take(MAX_CHARACTERS).nfkd().flat_map(char::to_lowercase);
            self.split(plain.map(|character| if character == 'ς' { 'σ' } else { character }));
        }
    }

    fn split(&mut self, characters: impl Iterator<Item = char>) {
        let mut is_complete = false;
        for character in characters {
            if !self.text.ends_with(' ') && is_combining_mark(character) {
                self.text.push(character);
                continue;
            }
            let is_alone = stands_alone(character);
            let is_kept = is_alone || character.is_alphanumeric();
            if is_alone || is_complete || !is_kept {
                self.end_word();
            }
            if is_kept {
                self.text.push(character);
            }
            is_complete = is_alone;
        }
        self.end_word();
    }

    #[inline]
    fn end_word(&mut self) {
        let start = self.words.last().map_or(1, |word| word.end + 1);
        if start < self.text.len() {
            self.words.push(start..self.text.len());
            self.text.push(' ');
        }
    }

    /// Every feature in order, repeats included.
    #[inline]
    pub fn visit(&self, mut found: impl FnMut(Feature)) {
        let Self { text, words } = self;
        let mut add = |kind: FeatureKind, span: Range<usize>, words: [usize; 2]| {
            found(Feature { key: kind.key(&text[span.clone()]), kind, span, words });
        };
        let (is_ascii, mut alone_in_a_row) = (text.is_ascii(), 0);
        for (at, word) in words.iter().enumerate() {
            add(FeatureKind::Word, word.clone(), [at, at]);
            let pair_start = if at == 0 { 0 } else { words[at - 1].start };
            add(FeatureKind::Pair, pair_start..word.end, [at.saturating_sub(1), at]);
            if at + 1 == words.len() {
                add(FeatureKind::Pair, word.start..text.len(), [at, at]);
            }
            let (offset, padded) = (word.start - 1, &text[word.start - 1..=word.end]);
            if is_ascii {
                for end in offset + FRAGMENT_LENGTH..offset + padded.len() + 1 {
                    add(FeatureKind::Fragment, end - FRAGMENT_LENGTH..end, [at, at]);
                }
            } else if padded[1..].starts_with(stands_alone) {
                alone_in_a_row += 1;
                if alone_in_a_row >= 3 {
                    add(FeatureKind::Fragment, words[at - 2].start..word.end, [at - 2, at]);
                }
            } else {
                alone_in_a_row = 0;
                let edges = padded.char_indices().map(|(edge, _)| edge).chain([padded.len()]);
                for (start, end) in edges.clone().zip(edges.skip(FRAGMENT_LENGTH)) {
                    add(FeatureKind::Fragment, offset + start..offset + end, [at, at]);
                }
            }
        }
    }

    #[inline]
    pub fn text(&self, feature: &Feature) -> &str {
        &self.text[feature.span.clone()]
    }

    pub fn word(&self, at: usize) -> &str {
        &self.text[self.words[at].clone()]
    }
}

impl TextFeatures {
    pub fn read(&mut self, text: &str) {
        let Self { line, found, seen } = self;
        line.read(text);
        found.clear();
        seen.clear();
        // One long text must not make clearing slow for all the short ones after it.
        seen.shrink_to(4 * line.text.len() + 512);
        line.visit(|feature| {
            if seen.insert(feature.key, ()).is_none() {
                found.push(feature);
            }
        });
    }
}

/// Lends the features of a text.
pub fn with_features<T>(text: &str, work: impl FnOnce(&TextFeatures) -> T) -> T {
    thread_local!(static SCRATCH: RefCell<TextFeatures> = RefCell::default());
    SCRATCH.with_borrow_mut(|features| {
        features.read(text);
        work(features)
    })
}

/// A counted word as people write it, unless it may be part of a key.
pub fn readable(word: &str) -> String {
    if may_be_a_piece(word) {
        return MASK.to_owned();
    }
    if word.is_ascii() { word.to_owned() } else { word.nfc().collect() }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cut(text: &str, kind: FeatureKind) -> Vec<String> {
        let mut features = TextFeatures::default();
        features.read(text);
        let of_kind = features.found.iter().filter(|feature| feature.kind == kind);
        of_kind.map(|feature| readable(features.line.text(feature))).collect()
    }

    #[test]
    fn each_feature_counts_once() {
        assert_eq!(cut("Run, run it!", FeatureKind::Word), ["run", "it"]);
        assert_eq!(cut("Run, run it!", FeatureKind::Pair), [" run", "run run", "run it", "it "]);
        assert_eq!(cut("Run, run it!", FeatureKind::Fragment), [" run", "run ", " it "]);
    }

    #[test]
    fn scripts_without_spaces_are_cut_by_character() {
        assert_eq!(cut("运行test吧。", FeatureKind::Word), ["运", "行", "test", "吧"]);
        assert_eq!(cut("バグ修正", FeatureKind::Fragment), ["バ グ 修", "グ 修 正"]);
    }

    #[test]
    fn marks_stay_in_their_word_and_spellings_agree() {
        assert_eq!(cut("परीक्षण चलाओ", FeatureKind::Word), ["परीक्षण", "चलाओ"]);
        assert_eq!(cut("CAFÉ cafe\u{301} ｃａｆé", FeatureKind::Word), ["café"]);
    }

    proptest::proptest! {
        #[test]
        fn the_short_cut_for_ascii_changes_nothing(text in "[ -~]{0,40}") {
            for kind in [FeatureKind::Word, FeatureKind::Fragment] {
                let mut slowly = cut(&format!("{text} 好"), kind);
                slowly.retain(|feature| feature != "好");
                proptest::prop_assert_eq!(cut(&text, kind), slowly);
            }
        }

        #[test]
        fn any_text_is_cut_into_words_without_spaces(text in "\\PC{0,40}") {
            let words = cut(&text, FeatureKind::Word);
            proptest::prop_assert!(words.iter().all(|word| !word.is_empty() && !word.contains(' ')));
        }
    }
}
