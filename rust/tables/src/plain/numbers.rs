//! Numbers as people write them: `0,5`, `1 234`, `$1,234.50`, `85%`.

use super::twofold::Twofold;

/// The conventions, in the order of a [`Twofold`]'s values.
pub const POINT: usize = 0;
pub const COMMA: usize = 1;

pub fn read(word: &str) -> Option<Twofold<f64>> {
    if word.len() < 16 && word.bytes().all(|byte| byte.is_ascii_digit()) {
        return word.parse::<u64>().ok().map(|whole| Twofold::Plain(whole as f64));
    }
    // The usual fraction. Three digits after the point may be thousands.
    let is_digits = |text: &str| text.len() < 32 && text.bytes().all(|byte| byte.is_ascii_digit());
    if word.split_once('.').is_some_and(|(a, b)| is_digits(a) && is_digits(b) && b.len() != 3) {
        return word.parse().ok().map(|number| Twofold::Only(POINT, number));
    }
    let (word, scale) = word.strip_suffix('%').map_or((word, 1.0), |word| (word, 100.0));
    let (word, sign) = match word.strip_prefix('(').and_then(|word| word.strip_suffix(')')) {
        Some(word) => (word, -1.0),
        None => (word, 1.0),
    };
    let is_adorned = !word.bytes().all(|byte| byte.is_ascii_digit() || b".,-".contains(&byte));
    let bare = is_adorned.then(|| {
        let narrow = |c: char| match c {
            '！'..='～' => char::from_u32(u32::from(c) - 0xFEE0).unwrap_or(c),
            _ => c,
        };
        let word = String::from_iter(word.chars().map(narrow))
            .replace("US$", "")
            .replace("USD", "")
            .replace('$', "");
        word.trim().trim_start_matches('\'').replace('−', "-").replace("- ", "-")
    });
    let under = |mark| Some(sign * parse(bare.as_deref().unwrap_or(word), mark)? / scale);
    Twofold::of([under('.'), under(',')])
}

/// Anything else between the digits of the whole part must group them in thousands.
fn parse(word: &str, decimal_mark: char) -> Option<f64> {
    let (whole, rest) = word.split_at(word.find([decimal_mark, 'e', 'E']).unwrap_or(word.len()));
    let is_grouping = |c: char| c.is_whitespace() || matches!(c, '.' | ',' | '\'' | '’' | '_');
    let number: f64 = if whole.contains(is_grouping) {
        let groups: Vec<_> = whole.trim_start_matches(['-', '+']).split(is_grouping).collect();
        let (first, last) = (groups[0], groups[groups.len() - 1]);
        // In India all groups but the last have two digits.
        let is_even = groups[1..].iter().all(|group| matches!(group.len(), 2 | 3));
        if !(matches!(first.len(), 1..=3) && !first.starts_with('0') && is_even && last.len() == 3)
        {
            return None;
        }
        (whole.replace(is_grouping, "") + &rest.replacen(decimal_mark, ".", 1)).parse().ok()?
    } else if decimal_mark == '.' {
        word.parse().ok()?
    } else if rest.contains('.') {
        return None;
    } else {
        word.replacen(decimal_mark, ".", 1).parse().ok()?
    };
    number.is_finite().then_some(number)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_number_says_which_convention_it_follows_where_it_can() {
        let cases = [
            ("17", Twofold::Plain(17.0)),
            ("1 234", Twofold::Plain(1234.0)),
            ("85%", Twofold::Plain(0.85)),
            ("−3", Twofold::Plain(-3.0)),
            ("0,125", Twofold::Only(COMMA, 0.125)),
            ("1.234,5", Twofold::Only(COMMA, 1234.5)),
            ("1,5E-03", Twofold::Only(COMMA, 0.0015)),
            ("$1,234.50", Twofold::Only(POINT, 1234.5)),
            ("12,34,567", Twofold::Only(POINT, 1_234_567.0)),
            ("(0.5)", Twofold::Only(POINT, -0.5)),
            ("1,234", Twofold::Either([1234.0, 1.234])),
        ];
        for (word, expected) in cases {
            assert_eq!(read(word), Some(expected), "{word}");
        }
        for word in ["1,2,3", "1.2.3", "12 34", "inf", "5 €", "one", "."] {
            assert_eq!(read(word), None, "{word}");
        }
    }
}
