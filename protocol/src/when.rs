//! Dates as people and other programs write them.

use jiff::{Span, Timestamp, civil, tz::TimeZone};
use serde::{Deserialize, Deserializer, de::Error};

#[derive(Debug, thiserror::Error)]
#[error(
    "the date is not understood: write it year first, as 2026-03-31 or 2026-03-31T14:05:00Z; a filter also takes yesterday, 7d, 6mo or 30min"
)]
pub struct BadDate;

// Stands for a `Timestamp` in schemas: schemars knows only jiff 0.2.
#[derive(schemars::JsonSchema)]
#[schemars(inline, extend("format" = "date-time"))]
pub struct Rfc3339(pub String);

/// The first instant that `text` names. Without an offset it is UTC, so that a file reads the same everywhere.
pub fn parse(text: &str) -> Result<Timestamp, BadDate> {
    parse_in(text, &TimeZone::UTC)
}

pub fn parse_in(text: &str, zone: &TimeZone) -> Result<Timestamp, BadDate> {
    let text = text.trim();
    // Eight digits are a compact date, not a moment in the spring of 1970.
    if text.len() > 8
        && let Ok(number) = text.parse::<i64>()
    {
        return from_epoch(number);
    }
    let as_in_mail = jiff::fmt::rfc2822::parse(text).map(|moment| moment.timestamp());
    let text = text.replacen('/', "-", 2).replace(" UTC", "Z").replace(" +", "+").replace(" -", "-");
    as_in_mail
        .or_else(|_| text.parse::<Timestamp>())
        .or_else(|_| text.parse::<civil::DateTime>().and_then(|time| zone.to_timestamp(time)))
        .ok()
        .filter(|moment| *moment >= Timestamp::UNIX_EPOCH)
        .ok_or(BadDate)
}

/// The last instant that `text` names: a bare date includes its whole day.
pub fn parse_end(text: &str) -> Result<Timestamp, BadDate> {
    parse_end_in(text, &TimeZone::UTC)
}

pub fn parse_end_in(text: &str, zone: &TimeZone) -> Result<Timestamp, BadDate> {
    let start = parse_in(text, zone)?;
    let bare_date = !text.contains(':') && (text.trim().len() == 8 || text.trim().parse::<i64>().is_err());
    let day_ends = zone.to_datetime(start).date().at(23, 59, 59, 999_999_000);
    if bare_date { zone.to_timestamp(day_ends).map_err(|_| BadDate) } else { Ok(start) }
}

/// Like `parse_in`, for a filter, which may also be `today`, `yesterday`, or a time before now such as `7d` or `12h`.
pub fn since(text: &str, zone: &TimeZone, now: Timestamp) -> Result<Timestamp, BadDate> {
    parse_in(&spelled_out(text, zone, now).unwrap_or(text.into()), zone)
}

/// Like `parse_end_in`, for a filter.
pub fn until(text: &str, zone: &TimeZone, now: Timestamp) -> Result<Timestamp, BadDate> {
    parse_end_in(&spelled_out(text, zone, now).unwrap_or(text.into()), zone)
}

/// The day or the moment that `text` names, if it names one by its distance from now.
fn spelled_out(text: &str, zone: &TimeZone, now: Timestamp) -> Option<String> {
    let now = now.to_zoned_datetime(zone.clone());
    match text.trim().to_lowercase().as_str() {
        "today" => Some(now.date().to_string()),
        "yesterday" => Some(now.date().yesterday().ok()?.to_string()),
        // "6m" is minutes to the parser and months to many people, and `forget` must not guess.
        span if span.trim_end_matches("ago").matches(char::is_alphabetic).eq(["m"]) => None,
        // "7d ago" is a negative span, and means the same as "7d".
        span => Some(
            now.checked_sub(span.parse::<Span>().ok()?.abs()).ok()?.timestamp().max(Timestamp::UNIX_EPOCH).to_string(),
        ),
    }
}

/// Seconds or milliseconds since 1970: as seconds, the boundary is the year 5138; as milliseconds, 1973.
pub fn from_epoch(number: i64) -> Result<Timestamp, BadDate> {
    match number {
        ..0 => Err(BadDate),
        0..100_000_000_000 => Timestamp::from_second(number).map_err(|_| BadDate),
        _ => Timestamp::from_millisecond(number).map_err(|_| BadDate),
    }
}

pub(crate) fn lenient<'de, D: Deserializer<'de>>(input: D) -> Result<Option<Timestamp>, D::Error> {
    use serde_json::Value;
    let parsed = match Value::deserialize(input)? {
        Value::Null => Ok(None),
        Value::String(text) if text.trim().is_empty() => Ok(None),
        Value::String(text) => parse(&text).map(Some),
        Value::Number(number) if number.as_u64().is_some_and(|date| (19_700_101..=99_991_231).contains(&date)) => {
            parse(&number.to_string()).map(Some)
        }
        Value::Number(number) => from_epoch(number.as_f64().unwrap_or(-1.0) as i64).map(Some),
        _ => Err(BadDate),
    };
    match parsed.map_err(D::Error::custom)? {
        // The store cannot hold the last instants of the calendar.
        Some(at) if at.as_second() >= Timestamp::MAX.as_second() => Err(D::Error::custom(BadDate)),
        at => Ok(at),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_of_one_moment_agree() {
        for text in [
            "2026-03-31T14:05:00Z",
            "2026-03-31 14:05",
            "2026/03/31 14:05:00",
            "2026-03-31 16:05:00 +0200",
            "2026-03-31 14:05:00 UTC",
            "Tue, 31 Mar 2026 14:05:00 GMT",
            "1774965900",
            "1774965900000",
        ] {
            assert_eq!(parse(text).unwrap().to_string(), "2026-03-31T14:05:00Z", "{text}");
        }
    }

    #[test]
    fn a_filter_may_count_back_from_now_in_the_users_days() {
        let zone = TimeZone::fixed(jiff::tz::offset(10));
        let now = parse("2026-03-31T15:00:00Z").unwrap();
        for (text, first, last) in [
            ("7d", "2026-03-24T15:00:00Z", "2026-03-24T15:00:00Z"),
            ("2 weeks ago", "2026-03-17T15:00:00Z", "2026-03-17T15:00:00Z"),
            ("12H", "2026-03-31T03:00:00Z", "2026-03-31T03:00:00Z"),
            ("Yesterday", "2026-03-30T14:00:00Z", "2026-03-31T13:59:59.999999Z"),
            ("today", "2026-03-31T14:00:00Z", "2026-04-01T13:59:59.999999Z"),
            ("2026-03-02", "2026-03-01T14:00:00Z", "2026-03-02T13:59:59.999999Z"),
        ] {
            assert_eq!(since(text, &zone, now).unwrap().to_string(), first, "{text}");
            assert_eq!(until(text, &zone, now).unwrap().to_string(), last, "{text}");
        }
        assert_eq!(since("6mo", &zone, now).unwrap().to_string(), "2025-09-30T15:00:00Z");
        assert_eq!(since("30min", &zone, now).unwrap().to_string(), "2026-03-31T14:30:00Z");
        for unclear in ["14:05", "7", "6M", "6 m ago"] {
            assert!(until(unclear, &zone, now).is_err(), "{unclear}");
        }
    }

    #[test]
    fn a_compact_date_may_be_a_number() {
        assert_eq!(lenient(serde_json::json!(20260304)).unwrap(), parse("2026-03-04").ok());
    }

    #[test]
    fn a_date_before_1970_is_refused_in_every_spelling() {
        for text in ["1960-03-31", "31 Mar 1960 14:05 GMT", "1969-12-31T23:59:59.5Z", "-100000000"] {
            assert!(parse(text).is_err(), "{text}");
        }
    }

    #[test]
    fn an_ambiguous_date_is_refused_and_a_bare_one_ends_with_its_day() {
        assert!(parse("01/02/2026").is_err());
        assert_eq!(parse_end("2026-03-31").unwrap().to_string(), "2026-03-31T23:59:59.999999Z");
    }
}
