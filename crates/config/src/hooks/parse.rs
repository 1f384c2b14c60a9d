//! Reads a `hooks` table, from settings, a plugin or frontmatter. A bad entry costs only itself.

use std::collections::BTreeMap;
use std::time::Duration;

use nibiru_policy::Rule;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Handler, Hook, HookEvent, Matcher, OnFailure};
use crate::json::{Node, or_report};
use crate::{HeldBack, Problem, Source};

const MAX_HOOKS_PER_FILE: usize = 1000;
const MAX_TIMEOUT: Duration = Duration::from_secs(7 * 24 * 60 * 60);
/// Without one of these a handler would do something else than was meant.
const ESSENTIAL: [&str; 10] =
    ["type", "command", "args", "url", "headers", "server", "tool", "input", "prompt", "if"];

/// The table's shape, for the JSON Schema.
pub(crate) type HookTable = BTreeMap<HookEvent, Vec<HookGroup>>;

#[derive(JsonSchema)]
#[expect(dead_code, reason = "groups are read entry by entry, with their lines")]
pub(crate) struct HookGroup {
    /// Names joined by `|`, or a regular expression.
    matcher: Option<String>,
    hooks: Vec<HookHandler>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct HookHandler {
    #[serde(flatten)]
    handler: Handler,
    /// A permission rule that the call must match, such as `Bash(git push *)`.
    #[serde(rename = "if")]
    condition: Option<String>,
    /// In seconds.
    timeout: Option<f64>,
    #[serde(default)]
    on_failure: OnFailure,
    /// Shown while it runs.
    status_message: Option<String>,
    /// Runs only the first time.
    #[serde(default)]
    once: bool,
}

pub(crate) fn parse(table: &Node<'_>, source: &Source, problems: &mut Vec<Problem>) -> Vec<Hook> {
    if !table.value.is_object() && table.value.as_array().is_none_or(|items| !items.is_empty()) {
        problems.push(table.problem("expected an object with an event's name for each key"));
    }
    let mut hooks = Vec::new();
    for (name, groups) in table.fields() {
        let Some(event) = or_report(name.parse().map_err(|error| groups.problem(error)), problems) else {
            continue;
        };
        for group in groups.items() {
            let Some(matcher) = or_report(matcher_of(&group, event), problems) else { continue };
            for node in group.get("hooks").iter().flat_map(Node::items) {
                if hooks.len() == MAX_HOOKS_PER_FILE {
                    problems
                        .push(node.problem(format!("only a file's first {MAX_HOOKS_PER_FILE} hooks run")));
                    return hooks;
                }
                let hook = hook(&node, event, &matcher, source, problems);
                hooks.extend(or_report(hook, problems));
            }
        }
    }
    hooks
}

/// Zero and less mean that none was given.
pub(crate) fn seconds(seconds: f64) -> Option<Duration> {
    (seconds > 0.0)
        .then(|| Duration::try_from_secs_f64(seconds).map_or(MAX_TIMEOUT, |time| time.min(MAX_TIMEOUT)))
}

fn matcher_of(group: &Node<'_>, event: HookEvent) -> Result<Matcher, Problem> {
    if group.get("hooks").is_none() {
        return Err(group.problem(
            r#"does not run; wrap it as {"matcher": "", "hooks": [{"type": "command", "command": "…"}]}"#,
        ));
    }
    let Some(written) = group.get("matcher") else { return Ok(Matcher::default()) };
    let text = written
        .value
        .as_str()
        .ok_or_else(|| written.problem(r#"expected a string, such as "Edit|Write""#))?;
    Matcher::parse(text, event).map_err(|error| written.problem(error))
}

fn hook(
    node: &Node<'_>,
    event: HookEvent,
    matcher: &Matcher,
    source: &Source,
    problems: &mut Vec<Problem>,
) -> Result<Hook, Problem> {
    let written: HookHandler = node.parse(&ESSENTIAL, problems)?;
    if written.handler.summary().trim().is_empty() {
        return Err(node.problem("is empty; give it something to run"));
    }
    let condition = written.condition.filter(|text| !text.trim().is_empty()).map(|text| Rule::parse(&text));
    let condition = condition.transpose().map_err(|error| node.problem(format!("if: {error}")))?;
    if condition.is_some() && !event.is_about_a_call() {
        return Err(node.problem(format!(
            "never runs, because {event} has no tool call for `if` to judge; remove `if`"
        )));
    }
    Ok(Hook {
        event,
        matcher: matcher.clone(),
        condition,
        timeout: written
            .timeout
            .and_then(seconds)
            .unwrap_or_else(|| default_timeout(&written.handler, event)),
        handler: written.handler,
        on_failure: written.on_failure,
        status_message: written.status_message,
        once: written.once,
        variables: Vec::new(),
        source: source.clone(),
        line: node.line(),
        project_dir: None,
        is_held_back: false,
        digest: HeldBack::digest_of(&serde_json::json!([event.name(), matcher.as_str(), node.value])),
    })
}

pub(super) fn default_timeout(handler: &Handler, event: HookEvent) -> Duration {
    Duration::from_secs_f64(match (event, handler) {
        (HookEvent::SessionEnd, _) => 1.5,
        (HookEvent::MessageDisplay, _) => 10.0,
        (HookEvent::UserPromptSubmit | HookEvent::PreModelSwitch | HookEvent::PostModelSwitch, _)
        | (_, Handler::Prompt { .. }) => 30.0,
        (_, Handler::Agent { .. }) => 60.0,
        _ => 600.0,
    })
}
