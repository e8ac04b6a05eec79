//! What the user decides in Claude Code's dialogs: answers, approved plans, and reasons for refusing a call.

use memward_protocol::private;
use memward_protocol::record::Speaker;
use serde_json::Value;

use crate::fields::{flatten, string};
use crate::report::Report;

/// How the result of a call starts that the user refused.
pub const REFUSAL: &str = "The user doesn't want to";
const REASON_LEAD_IN: &str = "the user said:\n";
/// Claude Code writes this in place of a reason when the user leaves a dialog of questions to talk about them.
const CLARIFICATION: &str = "The user wants to clarify these questions.";

/// Adds each question and its answer. An answer such as "the second" means nothing without its question.
pub fn add_answers(report: &mut Report, response: &Value, sender: Speaker) {
    for (question, answer) in response["answers"].as_object().into_iter().flatten() {
        report.add_said(Speaker::Agent, question);
        report.add_said(sender, &flatten(answer));
        report.add_said(sender, string(&response["annotations"][question], "notes"));
    }
}

pub fn add_plan(report: &mut Report, input: &Value, response: &Value) {
    // The user may have edited the plan, so the response's copy comes first. A subagent's plan was shown to nobody.
    if let Some(plan) = response["plan"].as_str().or(input["plan"].as_str())
        && response["isAgent"] != true
    {
        report.add_said(Speaker::Plan, plan);
    }
}

/// What was said in refusing a call, given the call's result.
pub fn said_in_refusal(result: &str, sender: Speaker) -> Vec<(Speaker, String)> {
    let public = private::strip(result);
    let Some((_, reason)) = public.split_once(REASON_LEAD_IN) else { return vec![] };
    let reason = private::without_element(reason, "system-reminder");
    if !reason.starts_with(CLARIFICATION) {
        return vec![(sender, reason.into())];
    }
    let mut said = Vec::new();
    for (question, answer) in reason.split("\n- \"").filter_map(|item| item.split_once("\"\n  Answer: ")) {
        said.push((Speaker::Agent, question.into()));
        said.push((sender, answer.into()));
    }
    said
}
