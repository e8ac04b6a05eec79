//! The question before a shorter retention is saved.

use crate::connection::as_admin;
use crate::{retention, settings, terminal};
use anyhow::Result;

/// Returns only if the change loses nothing, if the person agrees, or if there is nobody to ask.
pub fn confirm(key: &str, typed: &str) -> Result<()> {
    if !key.starts_with("retention.") {
        return Ok(());
    }
    let Some(days) = settings::parse(key, typed)?.as_i64() else { return Ok(()) };
    let Some(loss) = retention::loss(&mut as_admin()?, key, days)? else { return Ok(()) };
    terminal::remark(loss);
    terminal::confirm("Go on?", !terminal::has_person())
}
