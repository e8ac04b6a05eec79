//! What the last sync observed.

use super::{Finding, Subject};
use crate::connection::troubles;
use crate::sync::Report;

pub fn check(subject: &Subject) -> Vec<Finding> {
    let Some(report) = Report::load(&subject.home) else { return Vec::new() };
    let mut findings = vec![Finding::ok(report.describe())];
    findings.extend(report.describe_machines().into_iter().map(Finding::ok));
    findings.extend(report.skipped.into_iter().map(Finding::warn));
    findings.extend(troubles::failing_sync(&subject.home).map(|trouble| Finding::warn(trouble.message)));
    findings
}
