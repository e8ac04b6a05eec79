//! What a variable may do to a setting.
//!
//! A project's own agent settings can set variables for a hook. So a variable may tighten a trust or capture setting,
//! and never loosens one that the user has set. A default does not count as set.

use crate::{Shell, Trust};
use memward_protocol::settings::{Setting, Source};
use serde_json::Value;

/// Which of two values of a setting is the stricter.
enum Strictness {
    /// The choices, strictest first.
    Order(Vec<&'static str>),
    /// The list names what is kept out, so more items are stricter.
    Union,
    /// The list names what is let in, so fewer items are stricter.
    Intersection,
}

fn strictness(key: &str) -> Option<Strictness> {
    match key {
        "context.trust" => Some(Strictness::Order(vec![Trust::Strict.as_str(), Trust::Marked.as_str()])),
        "capture.shell" => {
            Some(Strictness::Order(vec![Shell::Off.as_str(), Shell::Commands.as_str(), Shell::Full.as_str()]))
        }
        "capture.skip_tools" | "capture.exclude" => Some(Strictness::Union),
        "capture.trusted_servers" => Some(Strictness::Intersection),
        _ => None,
    }
}

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

/// The value that results when `variable` is given for a setting that the user has `set`.
pub(crate) fn combine(key: &str, set: &Value, variable: &Value) -> Value {
    match strictness(key) {
        None => variable.clone(),
        Some(Strictness::Order(choices)) => {
            choices.into_iter().find(|choice| set == choice || variable == choice).into()
        }
        Some(Strictness::Union) => {
            let added = items(variable).iter().filter(|item| !items(set).contains(item));
            items(set).iter().chain(added).cloned().collect()
        }
        Some(Strictness::Intersection) => {
            items(set).iter().filter(|item| items(variable).contains(item)).cloned().collect()
        }
    }
}

/// Shows `setting` as it is for a process that has `variable`. A variable that changes nothing is not the source.
pub fn apply_variable(setting: &mut Setting, variable: &Value) {
    if setting.locked.is_some() {
        setting.shadows.insert(0, Source::Environment);
        return;
    }
    if setting.source == Source::Default {
        setting.value = variable.clone();
        setting.source = Source::Environment;
        return;
    }
    let combined = combine(&setting.key, &setting.value, variable);
    let is_overruled = strictness(&setting.key).is_some() && combined == setting.value;
    setting.value = combined;
    if is_overruled || setting.source == Source::Policy {
        setting.shadows.insert(0, Source::Environment);
    } else {
        setting.shadows.insert(0, setting.source);
        setting.source = Source::Environment;
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::TABLE;

    #[test]
    fn every_capture_setting_says_which_way_is_stricter() {
        for spec in TABLE.iter().filter(|spec| spec.key.starts_with("capture.")) {
            assert!(strictness(spec.key).is_some(), "{}", spec.key);
        }
    }
}
