//! The user's time zone.

use jiff::{Timestamp, tz::TimeZone};

/// `TimeZone::system` lists the whole zone database first, which takes as long as all the rest of a hook.
pub fn zone() -> TimeZone {
    if std::env::var_os("TZ").is_none()
        && let Ok(rules) = std::fs::read("/etc/localtime")
        && let Ok(zone) = TimeZone::tzif("Local", &rules)
    {
        return zone;
    }
    TimeZone::system()
}

/// The day and the minute, as listings show them.
pub fn moment(at: Timestamp) -> String {
    zone().to_datetime(at).strftime("%Y-%m-%d %H:%M").to_string()
}
