//! The user's time zone.

use jiff::{Timestamp, tz::TimeZone};

/// `TimeZone::system` lists the whole zone database first, which takes as long as all the rest of a hook.
pub fn zone() -> TimeZone {
    let local = || TimeZone::tzif("Local", &std::fs::read("/etc/localtime").ok()?).ok();
    std::env::var_os("TZ").is_none().then(local).flatten().unwrap_or_else(TimeZone::system)
}

pub fn moment(at: Timestamp) -> String {
    zone().to_datetime(at).strftime("%Y-%m-%d %H:%M").to_string()
}
