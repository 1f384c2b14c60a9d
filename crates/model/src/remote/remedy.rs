//! Finds the change to a refused request that its error asks for.

use serde_json::Value;

use super::Complaint;
use super::classify::Remedy;
use crate::wire::{Adaptation, SchemaForm, Target, declare, simple_schema, string};
use crate::{Effort, Message, Request, WireName};

/// A reply needs room for a thought and an edit. With less, the error is the more useful answer.
const MIN_AFFORDABLE: u64 = 4000;
const MIN_OUTPUT: u64 = 256;
/// The output limit to try where the provider does not state its own.
const MODEST_OUTPUT: u64 = 32_000;

/// What a request can do without: each path in the body, and the words that an error may have for it.
/// A part comes before its whole.
const OPTIONS: &[(&str, &[&str])] = &[
    ("reasoning.summary", &["reasoning.summary", "reasoning summar", "summary"]),
    (
        "reasoning.effort",
        &["reasoning.effort", "reasoning effort", "reasoningeffort", "reasoning_effort", "effort"],
    ),
    ("reasoning_effort", &["reasoning_effort", "reasoning effort", "reasoningeffort", "effort"]),
    ("output_config.effort", &["output_config", "effort"]),
    ("thinking.display", &["thinking.display", "thinking.adaptive.display", "display"]),
    ("thinking.clear_thinking", &["thinking.clear_thinking", "clear_thinking"]),
    ("generationConfig.thinkingConfig.thinkingLevel", &["thinking_level", "thinkinglevel", "thinking level"]),
    (
        "generationConfig.thinkingConfig.thinkingBudget",
        &["thinking_budget", "thinkingbudget", "thinking budget", "budget"],
    ),
    (
        "generationConfig.thinkingConfig",
        &["thinking_config", "thinkingconfig", "include_thoughts", "thinking"],
    ),
    ("thinking", &["thinking", "budget_tokens"]),
    ("think", &["think"]),
    ("reasoning", &["reasoning"]),
    (
        "include",
        &["<include>", "'include'", "\"include\"", "`include`", "encrypted content", "encrypted_content"],
    ),
    ("prompt_cache_key", &["prompt_cache_key"]),
    ("store", &["<store>", "'store'", "\"store\"", "`store`", "parameter: store", "supplied: store"]),
    ("stream_options", &["stream_options", "include_usage"]),
    ("tool_stream", &["tool_stream"]),
    ("max_output_tokens", &["max_output_tokens"]),
];

/// A request that was refused.
pub(super) struct Refusal<'a> {
    /// As it was when it encoded `sent`.
    pub(super) target: &'a Target,
    pub(super) request: &'a Request<'a>,
    pub(super) sent: &'a [u8],
    pub(super) complaint: &'a Complaint,
}

impl Refusal<'_> {
    /// `None` where the request already has that form, or the remedy does not suit it.
    pub(super) fn adaptation(&self, remedy: Remedy, tokens: Option<u64>) -> Option<Adaptation> {
        let on = |wires: &[WireName], adaptation| wires.contains(&self.target.wire).then_some(adaptation);
        let adaptation = match remedy {
            // Half, as the balance falls with each reply.
            Remedy::AffordableOutput => {
                let limit = (tokens? / 2).min(MODEST_OUTPUT);
                self.lower_output(limit).filter(|_| limit >= MIN_AFFORDABLE).map(Adaptation::AffordableOutput)
            }
            Remedy::OutputWithinWindow => {
                self.sent_limit()?;
                self.lower_output((tokens? / 4).min(MODEST_OUTPUT)).map(Adaptation::OutputLimit)
            }
            Remedy::OutputLimit => {
                let sent = self.sent_limit()?;
                let limit = tokens.map(|most| if most == sent { most - 1 } else { most });
                self.lower_output(limit.unwrap_or(MODEST_OUTPUT.min(sent / 2))).map(Adaptation::OutputLimit)
            }
            Remedy::MessageOrder => self.message_order(),
            Remedy::SystemRole => on(&[WireName::Chat, WireName::Gemini], Adaptation::SystemAsUser),
            Remedy::StringContent => on(&[WireName::Chat], Adaptation::StringContent),
            Remedy::MediaAfterResults => on(&[WireName::Gemini], Adaptation::MediaAfterResults),
            Remedy::ReasoningRequired => on(&[WireName::Chat], Adaptation::ReasoningRequired),
            Remedy::ResponsesWire => on(&[WireName::Chat], Adaptation::Responses),
            Remedy::Parameter => self.parameter(),
            Remedy::Schema => self.schemas(),
        };
        adaptation.filter(|adaptation| self.changes_request(adaptation))
    }

    fn changes_request(&self, adaptation: &Adaptation) -> bool {
        let encode = |target: &Target| target.wire.get().encode(target, self.request);
        let all = [self.target.adaptations.as_slice(), std::slice::from_ref(adaptation)].concat();
        !self.target.has(adaptation) && encode(&self.target.clone().adapted(all)) != encode(self.target)
    }

    fn body(&self) -> Value {
        serde_json::from_slice(self.sent).unwrap_or_default()
    }

    fn sent_limit(&self) -> Option<u64> {
        let body = self.body();
        let paths = [
            "/max_tokens",
            "/max_completion_tokens",
            "/max_output_tokens",
            "/generationConfig/maxOutputTokens",
        ];
        paths.iter().find_map(|path| body.pointer(path)?.as_u64())
    }

    fn lower_output(&self, limit: u64) -> Option<u32> {
        let is_lower = self.sent_limit().is_none_or(|sent| limit < sent);
        limit.try_into().ok().filter(|_| is_lower && limit >= MIN_OUTPUT)
    }

    /// First what Mistral's templates need, then what those without a role for tools do.
    fn message_order(&self) -> Option<Adaptation> {
        let has_results =
            self.request.messages.iter().any(|message| matches!(message, Message::Result { .. }));
        let steps = [Adaptation::ReplyAfterResults, Adaptation::CallsAsText, Adaptation::SystemAsUser];
        let mut steps = steps.into_iter().skip(if has_results { 0 } else { 2 });
        steps.find(|step| self.changes_request(step))
    }

    /// The option that the error names first. Some errors go on to quote the whole request.
    fn parameter(&self) -> Option<Adaptation> {
        let body = self.body();
        let mut candidates: Vec<(Adaptation, &[&str])> = vec![
            (
                Adaptation::NoReasoningReplay,
                &["reasoning_content", "reasoning_details", ".reasoning", "'reasoning'"],
            ),
            (Adaptation::OtherLimitName, &["max_completion_tokens"]),
            (Adaptation::NoCacheMarks, &["cache_control", "prompt caching"]),
            (
                Adaptation::NoExperiments,
                &["thinking.adaptive.block_binding", "thinking.block_binding", "block_binding"],
            ),
            (Adaptation::NoExperiments, &["eager_input_streaming", "anthropic-beta", "beta flag"]),
        ];
        // An error about a place in the history is not about an option, whatever words it has.
        for (path, words) in OPTIONS.iter().filter(|_| self.complaint.place().is_none()) {
            let Some(value) = body.pointer(&format!("/{}", path.replace('.', "/"))) else { continue };
            let is_above_high = string(value).parse().is_ok_and(|effort: Effort| effort > Effort::High);
            let is_about_value =
                ["value", string(value)].iter().any(|word| self.complaint.place_of(word).is_some());
            let adaptation = if is_above_high && is_about_value {
                Adaptation::HighestEffort(Effort::High)
            } else {
                Adaptation::Omit((*path).into())
            };
            candidates.push((adaptation, words));
        }
        let mut named = Vec::new();
        for (adaptation, words) in candidates {
            let places = words.iter().filter_map(|word| self.complaint.place_of(word));
            named.extend(places.min().map(|place| (place, adaptation)));
        }
        named.sort_by_key(|(place, _)| *place);
        named
            .into_iter()
            .map(|(_, adaptation)| adaptation)
            .find(|adaptation| self.changes_request(adaptation))
    }

    /// One step down for the tools that the error names, else for those whose schemas are the likeliest cause.
    fn schemas(&self) -> Option<Adaptation> {
        let declared = declare(self.target, self.request.tools);
        let by_index =
            self.complaint.index_after(&["function_declarations", "functiondeclarations", "tools"]);
        let mut suspects: Vec<_> = declared.get(by_index.unwrap_or(usize::MAX)).into_iter().collect();
        if suspects.is_empty() {
            suspects.extend(declared.iter().filter(|tool| self.complaint.quotes(&tool.name)));
        }
        let is_named = !suspects.is_empty();
        if !is_named {
            if self.complaint.place().is_some() {
                return None;
            }
            suspects.extend(&declared);
        }
        let is_unusual = |schema: &Value| {
            let text = schema.to_string();
            ["\"$ref\"", "Of\":["].iter().any(|keyword| text.contains(keyword))
        };
        for (form, all) in
            [(SchemaForm::Simple, false), (SchemaForm::Simple, true), (SchemaForm::Described, false)]
        {
            let mut tools = Vec::new();
            for tool in suspects.iter().filter(|tool| self.target.schema_form(tool.own_name) < Some(form)) {
                let changes = form != SchemaForm::Simple || simple_schema(&tool.schema) != *tool.schema;
                // nibiru's own schemas are plain, and a server's may hold anything.
                let is_likely = is_named || is_from_server(tool.own_name) || is_unusual(&tool.schema);
                if changes && (all || is_likely) {
                    tools.push(tool.own_name.to_owned());
                }
            }
            if !tools.is_empty() {
                return Some(Adaptation::Schemas { tools, form });
            }
        }
        // Without one of its own tools nibiru cannot work, so the error is the more useful answer.
        let served = suspects.iter().filter(|tool| is_named && is_from_server(tool.own_name));
        let tools: Vec<_> = served.map(|tool| tool.own_name.to_owned()).collect();
        (!tools.is_empty()).then_some(Adaptation::Schemas { tools, form: SchemaForm::LeftOut })
    }
}

fn is_from_server(tool: &str) -> bool {
    tool.starts_with("mcp__")
}
