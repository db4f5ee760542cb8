//! Points in time, however a trace writes them.

use arrow_cast::parse::string_to_timestamp_nanos;
use chrono::DateTime;
use markov_base::clock;

use super::Json;

impl Json<'_> {
    /// Nanoseconds since 1970, from ISO 8601 (UTC unless it says otherwise) or from a count of
    /// seconds, milli-, micro- or nanoseconds, told apart by size.
    pub fn time(self) -> Option<i64> {
        let raw = self.raw();
        if raw.get(4) == Some(&b'-') {
            let text = str::from_utf8(raw).ok()?;
            // Arrow takes more forms, and several times as long over the usual one.
            return match DateTime::parse_from_rfc3339(text) {
                Ok(time) => time.timestamp_nanos_opt(),
                Err(_) => string_to_timestamp_nanos(text).ok(),
            };
        }
        clock::nanoseconds(self.int()?, self.float()?.fract())
    }
}

#[cfg(test)]
mod tests {
    use crate::{Document, Json};

    #[test]
    fn times_come_in_every_unit() {
        let text = br#"["1970-01-02T00:00:00", "1970-01-02T01:00:00+01:00", "1970-01-02T00:00:00.123Z", 86400.5,
            1781296601000, 1781296601000000, "1781296601000000001", "soon"]"#;
        let times: Vec<_> = Document::parse(text).unwrap().root().items().map(Json::time).collect();
        let (day, late) = (86_400_000_000_000, 1_781_296_601_000_000_000);
        let known =
            [day, day, day + 123_000_000, day + 500_000_000, late, late, late + 1].map(Some);
        assert_eq!(times, [&known[..], &[None]].concat());
    }
}
