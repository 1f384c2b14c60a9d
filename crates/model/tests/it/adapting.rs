//! A request whose form is refused is sent again in another.

use std::sync::Arc;

use nibiru_model::{Block, Content, Effort, ErrorKind, Message, Provider, Request, ToolSpec, encode_as};
use nibiru_testkit::{Server, Step};
use serde_json::{Value, json};

use crate::support::*;

/// Answers with `error` for as long as `objects` holds of the body.
fn picky(error: Step, objects: impl Fn(&Value) -> bool + Send + Sync + 'static) -> Server {
    Server::always(Step::from_fn(
        move |sent| if objects(&sent.body) { error.clone() } else { Step::text("done") },
    ))
}

fn holds(text: &'static str) -> impl Fn(&Value) -> bool + Send + Sync {
    move |body| body.to_string().contains(text)
}

/// Sends until the outcome is no adaptation, and gives the notices with it.
fn persist(model: &dyn Provider, request: &Request<'_>) -> (Exchange, Vec<String>) {
    let mut notices = Vec::new();
    loop {
        let exchange = send(model, request);
        match exchange.outcome.as_ref().map_err(|error| &error.kind) {
            Err(ErrorKind::Adapted { notice }) => notices.extend(notice.clone()),
            _ => return (exchange, notices),
        }
    }
}

fn history(provider: &str) -> Vec<Message> {
    let thought = Block::Thinking { text: "hm".into(), native: Some(json!({"field": "reasoning_content"})) };
    let result = result("a", vec![Content::text("text"), image()]);
    vec![user("go"), assistant(provider, vec![thought, call("a")]), result, user("more")]
}

fn follows(body: &Value, first: &str, second: &str) -> bool {
    let roles: Vec<_> = body["messages"].as_array().unwrap().iter().map(|message| &message["role"]).collect();
    roles.windows(2).any(|pair| pair[0] == first && pair[1] == second)
}

#[test]
fn a_refused_part_is_changed_once_and_stays_changed() {
    let cases = [
        (RESPONSES, "Your organization must be verified to generate reasoning summaries.", "\"summary\""),
        (RESPONSES, "Unknown parameter: 'prompt_cache_key'.", "prompt_cache_key"),
        (RESPONSES, "Unsupported value: 'reasoning.effort' does not support 'max'.", "\"max\""),
        ("xai/grok-4.7", "Model does not support parameter reasoningEffort.", "\"effort\""),
        (OPEN_MODEL, "stream_options: Extra inputs are not permitted", "stream_options"),
        (OPEN_MODEL, "Unrecognized request argument supplied: reasoning_effort", "reasoning_effort"),
        (OPEN_MODEL, "messages.2: property 'reasoning_content' is unsupported", "reasoning_content"),
        (OPEN_MODEL, "System role not supported", "\"system\""),
        (
            "groq/openai/gpt-oss-120b",
            "'max_tokens' is not supported. Use 'max_completion_tokens'.",
            "\"max_tokens\"",
        ),
        (CLAUDE, "system.0.cache_control: Extra inputs are not permitted", "cache_control"),
        (CLAUDE, "thinking.adaptive.block_binding: Extra inputs are not permitted", "block_binding"),
        (CLAUDE, "max_tokens: 128000 > 64000, which is the maximum allowed", "128000"),
        (GEMINI, "Thinking level is not supported for this model.", "thinkingLevel"),
        (GEMINI, "`function_response.parts` is not supported for this model.", "part of this result"),
        (
            "deepseek/deepseek-flash",
            "max_tokens=384000 cannot be greater than max_model_len=65536.",
            "384000",
        ),
        (
            "openrouter/anthropic/claude-opus-5.5",
            "You requested up to 128000 tokens, but can only afford 9000.",
            "128000",
        ),
    ];
    for (name, said, part) in cases {
        let server = picky(Step::error(400, said), holds(part));
        let (model, history, tools) = (open(name, &server, &[]), history("vllm"), tools());
        let request = Request { effort: Some(Effort::Max), ..request(&history, &tools) };
        let (exchange, notices) = persist(&*model, &request);
        assert!(exchange.outcome.is_ok() && notices.len() == 1, "{said}: {:?} {notices:?}", exchange.outcome);
        send(&*model, &request).reply();
        assert_eq!(server.count(), 3, "{said}");
        assert!(part != "block_binding" || server.last_request().header("anthropic-beta").is_none());
        let rebuilt = encode_as(&model.encoding().unwrap(), &request).unwrap();
        assert_eq!(rebuilt.json, server.last_request().bytes, "{said}");
    }
}

#[test]
fn a_template_that_needs_alternating_roles_gets_them() {
    let said = Step::error(
        500,
        "Jinja Exception: Conversation roles must alternate user/assistant/user/assistant/...",
    );
    let (history, tools) = (history("x"), tools());
    let mistral = picky(said.clone(), |body| follows(body, "tool", "user"));
    let gemma = picky(said, |body| follows(body, "assistant", "tool") || follows(body, "user", "user"));
    for (server, changes) in [(mistral, 1), (gemma, 2)] {
        let (exchange, notices) = persist(&*open(OPEN_MODEL, &server, &[]), &request(&history, &tools));
        assert_eq!((exchange.reply().text().as_str(), notices.len()), ("done", changes));
        assert!(server.last_request().mentions("text") && server.last_request().mentions("more"));
    }
}

#[test]
fn gpt_behind_a_base_url_moves_to_responses_when_chat_refuses_its_tools() {
    let said =
        "Function tools with reasoning_effort are not supported. To use function tools, use /v1/responses.";
    let server = picky(Step::error(400, said), |body| body.get("messages").is_some());
    persist(&*open("openai/gpt-6.2-sol", &server, &[]), &request(&[user("go")], &tools())).0.reply();
    assert_eq!(server.last_request().path, "/responses");
}

#[test]
fn a_refused_schema_is_simplified_then_described_then_left_out_and_others_are_untouched() {
    let schema = json!({"type": "object", "$defs": {"A": {"type": "integer", "minimum": 1}}, "properties": {"odd": {"$ref": "#/$defs/A"}}});
    let tools: Vec<ToolSpec> = [tools(), vec![tool("mcp__s__find", schema)]].concat();
    let cases = [
        ("tools.function.parameters is not a valid json schema", "$ref", 1),
        ("Invalid schema for function 'mcp__s__find'", "{\"odd\"", 2),
        ("tools.1.function: JSON schema is invalid", "mcp__s__find", 3),
    ];
    for (said, part, changes) in cases {
        let server = picky(Step::error(400, said), holds(part));
        let (exchange, notices) = persist(&*open(OPEN_MODEL, &server, &[]), &request(&[user("go")], &tools));
        assert!(exchange.outcome.is_ok() && notices.len() == changes, "{said}: {notices:?}");
        assert!(notices.iter().all(|notice| notice.contains("mcp__s__find")), "{notices:?}");
        assert_eq!(server.last_request().declarations()[0], server.request(0).declarations()[0]);
    }
}

#[test]
fn changes_that_did_not_help_are_taken_back() {
    let server = Server::always(Step::error(400, "Unsupported: reasoning_effort, stream_options, and more"));
    let (model, history, tools) = (open(OPEN_MODEL, &server, &[]), [user("go")], tools());
    let request = Request { effort: Some(Effort::High), ..request(&history, &tools) };
    let (exchange, notices) = persist(&*model, &request);
    assert_eq!((&exchange.error().kind, notices.len(), server.count()), (&ErrorKind::InvalidRequest, 2, 3));
    assert_eq!(model.encode(&request).json, server.request(0).bytes);
    assert_eq!(persist(&*model, &request).1, [""; 0]);
}

#[test]
fn an_adaptation_holds_for_one_model_wherever_it_is_opened_again() {
    let server = picky(Step::error(400, "Unknown parameter: stream_options"), holds("stream_options"));
    let (url, history) = (server.url(), [user("go")]);
    let new_models = || models(&[("VLLM_BASE_URL", &url)]);
    let is_adapted = |model: &Arc<dyn Provider>| {
        !String::from_utf8_lossy(&model.encode(&request(&history, &[])).json).contains("stream_options")
    };
    let first = new_models();
    let model = first.open(Some("vllm/a")).unwrap();
    persist(&*model, &request(&history, &[])).0.reply();
    let reloaded = new_models().succeeding(&first);
    assert_eq!(
        ["vllm/a", "vllm/b"].map(|name| is_adapted(&reloaded.open(Some(name)).unwrap())),
        [true, false]
    );
    let resumed = ["vllm/a", "vllm/b"].map(|name| new_models().open(Some(name)).unwrap());
    resumed.iter().for_each(|resumed| resumed.recall(&model.encoding().unwrap()));
    assert_eq!(resumed.each_ref().map(is_adapted), [true, false]);
}

#[test]
fn a_request_above_the_minutes_limit_loses_output_and_then_history() {
    let said = "Request too large for m on tokens per min (TPM): Limit 30000, Requested 140000.";
    let server = Server::always(Step::error(429, said));
    let (exchange, _) = persist(&*open(RESPONSES, &server, &[]), &request(&[user("go")], &tools()));
    assert_eq!(exchange.error().kind, ErrorKind::TooLong { window: Some(30_000) });
    assert_eq!((server.count(), &server.last_request().body["max_output_tokens"]), (2, &json!(7500)));
}
