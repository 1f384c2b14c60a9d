//! Judges a call that is written like a rule, without running it.

use nibiru_config::Config;
use nibiru_policy::{Action, Effect, Mode, Policy, SandboxSupport, Situation, Verdict};
use serde_json::json;

/// Hooks are not run, so one of them may still overrule the verdict.
pub fn explain(config: &Config, mode: Mode, sandbox: SandboxSupport, call: &str) -> Result<Verdict, String> {
    let malformed =
        || format!("`{call}` is not a call; write one like 'Bash(git status)' or 'Read(src/main.rs)'");
    let (tool, subject) = match call.trim().split_once('(') {
        Some((tool, rest)) => (tool.trim(), rest.strip_suffix(')').ok_or_else(malformed)?),
        None => (call.trim(), ""),
    };
    let (start, home) = (&config.places.start, &config.places.home);
    let path = || nibiru_host::file::located(subject, start, home);
    let (field, effect) = match tool {
        "Bash" => {
            ("command", Effect::Command { text: subject.into(), cwd: start.clone(), leave_sandbox: false })
        }
        "PowerShell" => ("command", Effect::PowerShell { text: subject.into(), cwd: start.clone() }),
        "Read" | "Grep" | "Glob" => ("file_path", Effect::Read(path())),
        "Edit" | "Write" | "NotebookEdit" => ("file_path", Effect::Write(path())),
        "WebFetch" => ("url", fetch(subject).ok_or_else(malformed)?),
        "Agent" | "Task" => ("subagent_type", Effect::Delegate { agent: subject.into() }),
        "Skill" => {
            let (name, arguments) = subject.split_once(' ').unwrap_or((subject, ""));
            ("skill", Effect::Skill { name: name.into(), arguments: arguments.into() })
        }
        _ if tool.starts_with("mcp__") || tool == "WebSearch" => ("query", Effect::External),
        _ => return Err(malformed()),
    };
    let action = Action { tool, input: &json!({field: subject}), effects: &[effect] };
    let sandbox = || sandbox;
    Ok(Policy::new(nibiru_agent::policy_setup(config))
        .judge(&action, &Situation { mode, hook: None, sandbox: &sandbox }))
}

/// Of a URL, a host, or `domain:` and a host.
fn fetch(subject: &str) -> Option<Effect> {
    let scheme = if subject.contains("://") { "" } else { "https://" };
    let url = format!("{scheme}{}", subject.trim_start_matches("domain:"));
    nibiru_tools::web::fetch_intent(&url).ok()?.effects.pop()
}
