//! The one place where the unit of a time that is a number is told from its size.

const SECOND: i64 = 1_000_000_000;
/// A smaller count of seconds would be before 1973, so it is a clock that began with its run.
const FIRST_DATE: i64 = 100_000_000;

/// Since 1970, for a count of seconds, milli-, micro- or nanoseconds. `None` past the year 2262.
#[inline]
pub fn nanoseconds(whole: i64, fraction: f64) -> Option<i64> {
    let unit = match whole.unsigned_abs() {
        ..100_000_000_000 => SECOND,
        100_000_000_000..100_000_000_000_000 => 1_000_000,
        100_000_000_000_000..100_000_000_000_000_000 => 1_000,
        _ => 1,
    };
    whole.checked_mul(unit)?.checked_add((fraction * unit as f64) as i64)
}

/// Whether these nanoseconds can be a day of the calendar.
pub fn is_date(nanoseconds: i64) -> bool {
    nanoseconds >= FIRST_DATE * SECOND
}

/// From 2001 to 2096: so narrow that the readings of any other clock seldom all fall within.
pub fn is_recent(nanoseconds: i64) -> bool {
    (SECOND * SECOND..4 * SECOND * SECOND).contains(&nanoseconds)
}
