//! Reads one hook's exit code and output.

use nibiru_config::{Handler, Hook, HookEvent, OnFailure};
use nibiru_host::escapes::{self, Token};
use nibiru_policy::HookDecision;
use nibiru_protocol::{Consent, HookCall};
use serde_json::{Value, json};

use super::handlers::{Exit, Failure};
use super::noise;
use super::outcome::Outcome;
use crate::text::clip;

const NO_REASON: &str = "no reason given";
const MAX_SEQUENCE_BYTES: usize = 4096;
/// The window's title, and the notifications of iTerm2, kitty and urxvt.
const HARMLESS_OSC: [&str; 6] = ["0", "1", "2", "9", "99", "777"];

type Shape = (&'static str, fn(&Value) -> bool);
const TEXT: Shape = ("a string", Value::is_string);
const OBJECT: Shape = ("an object", Value::is_object);
/// A field of another shape would be passed over, and its hook would seem to work.
const SHAPES: [(&str, Shape); 12] = [
    ("/continue", ("true or false", Value::is_boolean)),
    ("/stopReason", TEXT),
    ("/systemMessage", TEXT),
    ("/terminalSequence", TEXT),
    ("/decision", TEXT),
    ("/reason", TEXT),
    ("/hookSpecificOutput", OBJECT),
    ("/hookSpecificOutput/additionalContext", TEXT),
    ("/hookSpecificOutput/permissionDecision", TEXT),
    ("/hookSpecificOutput/updatedInput", OBJECT),
    ("/hookSpecificOutput/watchPaths", ("a list", Value::is_array)),
    (
        "/hookSpecificOutput/decision",
        ("{\"behavior\": \"allow\"} or \"deny\"", |it| Consent::from_json(it).is_some()),
    ),
];

pub(super) struct Answer {
    pub outcome: Outcome,
    pub failure: Option<String>,
    /// For the user.
    pub warnings: Vec<String>,
    pub terminal_sequence: Option<String>,
}

/// Makes a text fit to be shown or sent.
type Fit<'a> = &'a dyn Fn(&str) -> String;

impl Answer {
    pub(super) fn read(
        hook: &Hook,
        call: &HookCall,
        exit: Result<Exit, Failure>,
        input: &Value,
        fit: Fit<'_>,
    ) -> Self {
        let outcome = Outcome::new(hook.event);
        let mut answer = Self { outcome, failure: None, warnings: Vec::new(), terminal_sequence: None };
        let handler = clip(&call.handler, 200);
        let who = format!("The {} hook `{handler}` from {}", hook.event, call.origin);
        let fails_closed = hook.on_failure == OnFailure::Block || is_silent_guard(hook, &exit);
        let asks = hook.on_failure == OnFailure::Ask && hook.is_guard() && leaves_call_unjudged(&exit);
        let read = exit
            .map_err(|failure| failure.to_string())
            .and_then(|exit| answer.take_exit(hook, exit, input, fit));
        answer.keep_to_powers(hook, &who);
        if let Err(why) = read {
            let why = fit(why.trim_end());
            answer.warnings.push(format!("{who} failed: {why}"));
            if fails_closed {
                answer.fail_closed(hook, format!("this required hook failed: {why}"));
            } else if asks {
                let reason =
                    format!("`{handler}` from {} failed, so it has not judged this call: {why}", call.origin);
                answer.outcome.permission = Some(HookDecision::Ask(reason));
            }
            answer.failure = Some(why);
        }
        let name = if hook.event.is_about_a_call() { &call.name } else { hook.event.name() };
        let block = answer.outcome.block.take();
        answer.outcome.block = block.map(|reason| format!("{name} hook error: [{handler}]: {reason}"));
        answer
    }

    pub(super) fn effects(&self) -> Vec<String> {
        let told = self.warnings.iter().map(|warning| format!("tells you: {warning}"));
        self.outcome.effects().into_iter().chain(told).collect()
    }

    fn take_exit(&mut self, hook: &Hook, exit: Exit, input: &Value, fit: Fit<'_>) -> Result<(), String> {
        use HookEvent::{SessionStart, UserPromptExpansion, UserPromptSubmit};
        let stdout = exit.stdout.trim_start_matches('\u{feff}').trim();
        let takes_text = matches!(hook.event, SessionStart | UserPromptSubmit | UserPromptExpansion);
        let whole = stdout.starts_with('{').then(|| nibiru_model::foreign_json::parse(stdout.as_bytes()));
        let embedded = if matches!(whole, Some(Ok(_))) { None } else { noise::find(stdout) };
        // Text for the model may quote an answer.
        let embedded = embedded.filter(|found| found.is_last || !takes_text);
        let is_json = whole.is_some() || embedded.is_some();
        let understood = match (whole, embedded) {
            (Some(Ok(json)), _) => self.take_json(hook, &json, fit),
            (_, Some(found)) => {
                let understood = self.take_json(hook, &found.json, fit);
                // The model must not approve its own call through a hook that prints it.
                if noise::may_be_quoted(found.text, input) {
                    self.outcome.permission.take_if(|decision| matches!(decision, HookDecision::Allow(_)));
                    self.outcome.specific.retain(|specific| specific["decision"]["behavior"] == "deny");
                }
                understood
            }
            (Some(Err(error)), None) => {
                Err(format!("its output is not one JSON object: {error}. {}", exit.stderr))
            }
            (None, None) => Ok(()),
        };
        match exit.code {
            0 if takes_text && !is_json && !stdout.is_empty() => self.outcome.context.push(fit(stdout)),
            0 => understood?,
            2 if self.outcome.block.as_ref().is_some_and(|reason| reason != NO_REASON) => {}
            2 if exit.stderr.is_empty() => self.outcome.block = Some(NO_REASON.into()),
            2 => self.outcome.block = Some(fit(&exit.stderr)),
            code => return Err(format!("exit code {code}. {}", exit.stderr)),
        }
        Ok(())
    }

    /// An objection counts even where the rest is malformed.
    fn take_json(&mut self, hook: &Hook, json: &Value, fit: Fit<'_>) -> Result<(), String> {
        let text = |value: &Value| value.as_str().filter(|text| !text.is_empty()).map(fit);
        let (outcome, specific) = (&mut self.outcome, &json["hookSpecificOutput"]);
        if json["continue"] == false {
            let unexplained = || format!("A {} hook ended the turn.", hook.event);
            outcome.stop = Some(text(&json["stopReason"]).unwrap_or_else(unexplained));
        }
        let reason = text(&specific["permissionDecisionReason"]).or_else(|| text(&json["reason"]));
        let decisions = [&specific["permissionDecision"], &json["decision"], &json["permissionDecision"]];
        let decisions: Vec<_> = decisions.into_iter().filter_map(Value::as_str).collect();
        if decisions.iter().any(|decision| matches!(*decision, "deny" | "block")) {
            outcome.block = Some(reason.clone().unwrap_or_else(|| NO_REASON.into()));
        }
        for (pointer, (wanted, fits)) in SHAPES {
            if json.pointer(pointer).is_some_and(|value| !value.is_null() && !fits(value)) {
                return Err(format!("`{}` should be {wanted}", pointer[1..].replace('/', ".")));
            }
        }
        let reason = reason.unwrap_or_default();
        outcome.defers = decisions.first() == Some(&"defer");
        outcome.permission = match decisions.first().copied() {
            None | Some("deny" | "block") => None,
            Some("allow" | "approve") => Some(HookDecision::Allow(reason)),
            Some("ask" | "defer") => Some(HookDecision::Ask(reason)),
            Some(other) => {
                return Err(format!("`{other}` is not a decision; use allow, ask, defer, deny or block"));
            }
        };
        outcome.context.extend(text(&specific["additionalContext"]));
        outcome.specific.extend(specific.is_object().then(|| specific.clone()));
        let message = text(&json["systemMessage"]);
        outcome.context.extend(message.clone().filter(|_| hook.is_detached()));
        self.warnings.extend(message);
        match json["terminalSequence"].as_str() {
            Some(sequence) if is_harmless(sequence) => self.terminal_sequence = Some(sequence.into()),
            Some(_) => {
                return Err("`terminalSequence` may hold only BEL and OSC 0, 1, 2, 9, 99 and 777".into());
            }
            None => {}
        }
        Ok(())
    }

    /// An objection that can stop nothing goes to the user, so that it is not lost.
    fn keep_to_powers(&mut self, hook: &Hook, who: &str) {
        let outcome = &mut self.outcome;
        let power = power_of(hook);
        let idle = match power {
            Power::EndsTurn => None,
            Power::Blocks => {
                outcome.block = outcome.block.take().or(outcome.stop.take());
                None
            }
            Power::None => outcome.block.take().or(outcome.stop.take()),
        };
        self.warnings.extend(idle.map(|reason| format!("{who} objects, but cannot block: {reason}")));
    }

    fn fail_closed(&mut self, hook: &Hook, reason: String) {
        if hook.event == HookEvent::PermissionRequest {
            self.outcome.specific.push(json!({"decision": {"behavior": "deny", "message": reason}}));
        } else if !matches!(power_of(hook), Power::None) {
            self.outcome.block.get_or_insert(reason);
        }
    }
}

enum Power {
    /// It can block, and `continue: false` ends the turn.
    EndsTurn,
    Blocks,
    None,
}

fn power_of(hook: &Hook) -> Power {
    use HookEvent::*;
    match (&hook.handler, hook.event) {
        (Handler::Command { async_rewake: true, .. }, _) => Power::Blocks,
        (Handler::Command { is_async: true, .. }, _) => Power::None,
        (_, PreToolUse | PreSkillShellCommand | PostToolUse | PostToolUseFailure | PostToolBatch)
        | (_, UserPromptSubmit | UserPromptExpansion | Stop | SubagentStop) => Power::EndsTurn,
        (
            _,
            PreCompact | ConfigChange | PreModelSwitch | Elicitation | ElicitationResult | WorktreeCreate,
        ) => Power::Blocks,
        _ => Power::None,
    }
}

/// Whether a failed guard never came to a decision, or gave one that cannot be read.
/// Any other exit code is the hook's own way to warn and let the call go ahead.
fn leaves_call_unjudged(exit: &Result<Exit, Failure>) -> bool {
    // A shell gives 126 and 127 for a program that cannot start, and 128 plus the signal for one that was killed.
    const CRASHED: std::ops::RangeInclusive<i32> = 126..=192;
    let Ok(exit) = exit else { return true };
    CRASHED.contains(&exit.code) || exit.code == 0 && exit.stdout.to_lowercase().contains("decision")
}

/// SDK programs count on a guard that does not answer to block.
fn is_silent_guard(hook: &Hook, exit: &Result<Exit, Failure>) -> bool {
    matches!(exit, Err(Failure::TimedOut(_)))
        && matches!(hook.handler, Handler::Callback { .. })
        && matches!(hook.event, HookEvent::PreToolUse | HookEvent::UserPromptSubmit)
}

/// Whether a sequence can neither draw, move the cursor nor reach the clipboard.
fn is_harmless(sequence: &str) -> bool {
    let mut is_harmless = sequence.len() <= MAX_SEQUENCE_BYTES;
    escapes::scan(sequence.as_bytes(), |token| {
        is_harmless &= match token {
            Token::Text(text) => text.iter().all(|byte| *byte == 0x07),
            Token::Command(body) => {
                let body = String::from_utf8_lossy(body);
                !body.contains(char::is_control)
                    && body.split_once(';').is_some_and(|(number, _)| HARMLESS_OSC.contains(&number))
            }
            _ => false,
        }
    });
    is_harmless
}

#[cfg(test)]
mod tests {
    use super::is_harmless;

    #[test]
    fn only_bells_titles_and_notifications_reach_the_terminal() {
        for sequence in ["\x07", "\x1b]0;title\x07", "\x1b]777;notify;a;b\x1b\\\x07\x1b]9;done\x07"] {
            assert!(is_harmless(sequence), "{sequence:?}");
        }
        for sequence in [
            "text",
            "\x1b[2J",
            "\x1b]52;c;aGk=\x07",
            "\x1b]0;never ends",
            "\x1b]0;a\x1b[2J\x07",
            "\x1b]0;a\u{9c}\u{9b}2J\x07",
            "\x1b]9;a\x07text",
        ] {
            assert!(!is_harmless(sequence), "{sequence:?}");
        }
    }
}
