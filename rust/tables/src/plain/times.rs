//! Dates and times as people write them, in nanoseconds since 1970. UTC unless they say otherwise.
//!
//! `chrono` reads clocks and knows the calendar. Ours is to find the parts, whatever their order
//! and language, and to say when a date has two meanings, where a library would pick one.

use arrow_cast::parse::string_to_timestamp_nanos;
use chrono::format::{Parsed, StrftimeItems, parse};
use chrono::{NaiveDate, NaiveTime, TimeDelta, Timelike};

use super::twofold::Twofold;

/// The conventions, in the order of a [`Twofold`]'s values.
pub const DAY_FIRST: usize = 0;
pub const MONTH_FIRST: usize = 1;

/// How each month's name starts in English, German, French, Spanish, Italian and Dutch.
const MONTHS: [&str; 12] = [
    "jan jän ene gen",
    "feb fév fev",
    "mar mär mrz mrt maa",
    "apr avr abr",
    "may mai mag mei",
    "jun juin giu",
    "jul juil lug",
    "aug aoû aou ago",
    "sep set",
    "oct okt ott",
    "nov",
    "dec dez déc dic",
];
const FILLERS: [&str; 15] = [
    "mon", "tue", "wed", "thu", "fri", "sat", "sun", "st", "nd", "rd", "th", "t", "at", "of", "de",
];
/// Hours ahead of UTC. An abbreviation that several regions use has its American meaning, which
/// puts a table from one region in the same order.
const ZONES: [(i64, &str); 10] = [
    (0, "z utc gmt"),
    (1, "bst cet"),
    (2, "cest eet"),
    (3, "eest"),
    (9, "jst"),
    (-4, "edt"),
    (-5, "est cdt"),
    (-6, "cst mdt"),
    (-7, "mst pdt"),
    (-8, "pst"),
];

pub fn read(word: &str) -> Option<Twofold<i64>> {
    if word.as_bytes().get(4) == Some(&b'-')
        && let Ok(time) = string_to_timestamp_nanos(word)
    {
        return Some(Twofold::Plain(time));
    }
    // `[Europe/Paris]` and `(Central European Time)` only name the offset before them.
    let word = word.split(['[', '(']).next()?.to_lowercase();
    let word = with_colons(&word.replace("a.m.", "am").replace("p.m.", "pm"));
    let (date, clock, offset) = match word.find(':') {
        None => (word.clone(), NaiveTime::MIN, TimeDelta::zero()),
        Some(colon) => {
            let start = word[..colon].trim_end_matches(|c: char| c.is_ascii_digit()).len();
            let (clock, offset, after) = clock(&word[start..])?;
            (format!("{} {after}", &word[..start]), clock, offset)
        }
    };
    let instant =
        |day: Option<NaiveDate>| (day?.and_time(clock) - offset).and_utc().timestamp_nanos_opt();
    Twofold::of(days(&date)?.map(instant))
}

/// Spells out the clock of `20260131T140500` and of `31.01.2026 14.05.00`.
fn with_colons(word: &str) -> String {
    let Some((date, clock)) = word.split_once(['t', ' ', '_']).filter(|_| !word.contains(':'))
    else {
        return word.to_owned();
    };
    match clock.as_bytes() {
        _ if date.len() < 8 => word.to_owned(),
        [_, _, _, _, _, _, ..] if clock.bytes().take(6).all(|byte| byte.is_ascii_digit()) => {
            format!("{date} {}:{}:{}", &clock[..2], &clock[2..4], &clock[4..])
        }
        [b'0'..=b'9', b'0'..=b'9', mark @ (b'.' | b'-'), ..] => {
            format!("{date} {}", clock.replacen(char::from(*mark), ":", 2))
        }
        _ => word.to_owned(),
    }
}

/// The clock or the offset that `text` starts with, in one of these formats, and the rest.
fn hours_and_minutes<'a>(text: &'a str, formats: &[&str]) -> Option<(NaiveTime, &'a str)> {
    let rest = text.trim_start_matches(|c| matches!(c, '0'..='9' | ':' | '.' | ','));
    let clock = text[..text.len() - rest.len()].trim_end_matches(['.', ',']).replace(',', ".");
    formats.iter().find_map(|format| {
        let mut parsed = Parsed::new();
        parse(&mut parsed, &clock, StrftimeItems::new(format)).ok()?;
        // These change nothing that is set.
        _ = (parsed.set_minute(0), parsed.set_second(0));
        Some((parsed.to_naive_time().ok()?, rest.trim_start()))
    })
}

/// The time of day that `text` starts with, its offset from UTC, and the rest.
fn clock(text: &str) -> Option<(NaiveTime, TimeDelta, &str)> {
    let (mut time, mut rest) = hours_and_minutes(text, &["%H:%M:%S%.f", "%H:%M%.f"])?;
    for (half, hours) in [("am", 0), ("pm", 12)] {
        if let Some(after) = rest.strip_prefix(half).filter(|_| time.hour() <= 12) {
            (time, rest) = (time.with_hour(time.hour() % 12 + hours)?, after.trim_start());
        }
    }
    let name = rest.split(|c: char| !c.is_ascii_alphabetic()).next().unwrap_or_default();
    let zone = ZONES.iter().find(|(_, names)| names.split(' ').any(|known| known == name));
    let (hours, rest) = zone.map_or((0, rest), |(hours, _)| (*hours, &rest[name.len()..]));
    let Some(signed) = rest.strip_prefix(['+', '-']) else {
        return Some((time, TimeDelta::hours(hours), rest));
    };
    let (offset, after) = hours_and_minutes(signed, &["%H:%M", "%H%M", "%H"])?;
    Some((time, (offset - NaiveTime::MIN) * if rest.starts_with('-') { -1 } else { 1 }, after))
}

/// The day under each convention.
fn days(text: &str) -> Option<[Option<NaiveDate>; 2]> {
    let numbers: Vec<_> =
        text.split(|c: char| !c.is_ascii_digit()).filter(|n| !n.is_empty()).collect();
    let mut month = None;
    let is_letter = |c: char| c.is_alphabetic() && !"年月日년월일".contains(c);
    for word in text.split(|c| !is_letter(c)).filter(|word| !word.is_empty()) {
        let names = |starts: &&str| starts.split(' ').any(|start| word.starts_with(start));
        let is_filler =
            |filler: &&str| word == *filler || filler.len() == 3 && word.starts_with(filler);
        match MONTHS.iter().position(names) {
            Some(index) => month = Some((index + 1).to_string()),
            None if FILLERS.iter().any(is_filler) => {}
            None => return None,
        }
    }
    let day = |year: &str, month: &str, day: &str| {
        let year = match (year.len(), year.parse().ok()?) {
            (2, year @ ..69) => year + 2000,
            (2, year) => year + 1900,
            (4, year) => year,
            _ => return None,
        };
        NaiveDate::from_ymd_opt(year, month.parse().ok()?, day.parse().ok()?)
    };
    Some(match (&numbers[..], month) {
        (&[y, d], Some(m)) if y.len() == 4 => [day(y, &m, d); 2],
        (&[d, y], Some(m)) => [day(y, &m, d); 2],
        (&[all], None) if all.len() == 8 => [day(&all[..4], &all[4..6], &all[6..]); 2],
        (&[y, m, d], None) if y.len() == 4 => [day(y, m, d); 2],
        // Nobody who writes dates with dots puts the month first, unless they must have.
        (&[d, m, y], None) if text.contains('.') && day(y, m, d).is_some() => [day(y, m, d), None],
        (&[a, b, y], None) => [day(y, b, a), day(y, a, b)],
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// 2026-01-31T14:05:00Z
    const INSTANT: i64 = 1_769_868_300_000_000_000;

    #[test]
    fn every_usual_spelling_is_the_same_instant() {
        for word in [
            "2026-01-31T14:05:00Z",
            "2026-01-31 14:05",
            "2026-01-31 14:05:00 UTC",
            "2026-01-31 15:05:00 +0100",
            "2026-01-31T14:05:00,000",
            "2026/1/31 2:05 PM",
            "2026年1月31日 14:05",
            "20260131T140500Z",
            "31 January 2026, 14:05",
            "31-Jan-26 14:05",
            "Jan 31st, 2026 at 9:05 a.m. EST",
            "Sat, 31 Jan 2026 14:05:00 GMT",
            "Sat Jan 31 14:05:00 UTC 2026",
            "Sat Jan 31 2026 15:05:00 GMT+0100 (Central European Standard Time)",
        ] {
            assert_eq!(read(word), Some(Twofold::Plain(INSTANT)), "{word}");
        }
        assert_eq!(read("31.01.2026 14.05.00"), Some(Twofold::Only(DAY_FIRST, INSTANT)));
        assert_eq!(read("1/31/26 14:05"), Some(Twofold::Only(MONTH_FIRST, INSTANT)));
        assert!(matches!(read("01/02/2026"), Some(Twofold::Either([feb, jan])) if feb > jan));
        for word in ["yesterday", "31/31/2026", "05:00.1", "2026-01-31 25:00", "é:é", "12345678 é"]
        {
            assert_eq!(read(word), None, "{word}");
        }
    }
}
