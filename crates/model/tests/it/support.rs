use std::sync::{Arc, Mutex};

use nibiru_model::{
    Arguments, Author, Block, Call, Content, Delta, Error, Media, Message, Models, Provider, Reply, Request,
    ToolSpec, hosts,
};
use nibiru_testkit::{API_KEY, Server, Step};
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};

pub(crate) const CLAUDE: &str = "anthropic/claude-sonnet-5-5";
pub(crate) const GPT: &str = "openai/gpt-6-sol";
/// With a base URL of its own, `openai` speaks Chat.
pub(crate) const RESPONSES: &str = "azure/gpt-6-sol";
pub(crate) const GEMINI: &str = "gemini/gemini-4-hydrogen";
pub(crate) const OLLAMA: &str = "ollama/qwen3";
pub(crate) const OPEN_MODEL: &str = "vllm/qwen";

pub(crate) fn models(variables: &[(&str, &str)]) -> Models {
    let variables = [&[("NIBIRU_DISABLE_DISCOVERY", "1")], variables].concat();
    Models::new(variables.iter().map(|(name, value)| (name.to_string(), value.to_string())).collect())
}

/// `provider/id`, served by `server`.
pub(crate) fn open(name: &str, server: &Server, variables: &[(&str, &str)]) -> Arc<dyn Provider> {
    let host = hosts().iter().find(|host| name.starts_with(&format!("{}/", host.name))).unwrap();
    let url = server.url();
    let access = [(host.base_url_variable.as_str(), url.as_str()), (&host.key_variable, API_KEY)];
    models(&[&access, variables].concat()).open(Some(name)).unwrap()
}

pub(crate) struct Exchange {
    pub(crate) outcome: Result<Reply, Error>,
    pub(crate) deltas: Vec<Delta>,
}

impl Exchange {
    #[track_caller]
    pub(crate) fn reply(&self) -> &Reply {
        self.outcome.as_ref().unwrap()
    }

    #[track_caller]
    pub(crate) fn error(&self) -> &Error {
        self.outcome.as_ref().unwrap_err()
    }

    pub(crate) fn calls(&self) -> Vec<(&str, Option<&Value>)> {
        calls_in(&self.reply().blocks)
    }

    pub(crate) fn retries(&self) -> usize {
        self.deltas.iter().filter(|delta| matches!(delta, Delta::Retry { .. })).count()
    }

    pub(crate) fn message(&self) -> Message {
        Message::Assistant { author: self.reply().author.clone(), blocks: self.reply().blocks.clone() }
    }
}

/// Each call's name, and its arguments unless they are broken.
pub(crate) fn calls_in(blocks: &[Block]) -> Vec<(&str, Option<&Value>)> {
    let calls = blocks.iter().filter_map(|block| match block {
        Block::Call(Call { name, arguments: Arguments::Parsed(value), .. }) => {
            Some((name.as_str(), Some(value)))
        }
        Block::Call(call) => Some((call.name.as_str(), None)),
        _ => None,
    });
    calls.collect()
}

/// The text on screen at the end.
pub(crate) fn shown(deltas: &[Delta]) -> String {
    let current = deltas.rsplit(|delta| matches!(delta, Delta::Retry { .. })).next().unwrap();
    current
        .iter()
        .filter_map(|delta| if let Delta::Text(text) = delta { Some(text.as_str()) } else { None })
        .collect()
}

pub(crate) fn block_on<T>(work: impl Future<Output = T>) -> T {
    tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(work)
}

/// With this as the `providers` setting.
pub(crate) fn defined(providers: Value, variables: &[(&str, &str)]) -> Models {
    models(variables).with_providers(serde_json::from_value(providers).unwrap())
}

pub(crate) fn send(provider: &dyn Provider, request: &Request<'_>) -> Exchange {
    let deltas = Mutex::new(Vec::new());
    let (body, sink) = (provider.encode(request), |delta| deltas.lock().unwrap().push(delta));
    let outcome = block_on(provider.send(request, &body, &sink));
    let mut deltas = deltas.into_inner().unwrap();
    deltas.retain(|delta| !matches!(delta, Delta::Usage { .. }));
    Exchange { outcome, deltas }
}

pub(crate) fn request<'a>(messages: &'a [Message], tools: &'a [ToolSpec]) -> Request<'a> {
    Request { system: "Be exact.", tools, messages, effort: None, max_output_tokens: None }
}

pub(crate) fn ask(provider: &dyn Provider, messages: &[Message]) -> Exchange {
    send(provider, &request(messages, &tools()))
}

/// One attempt at a first question, answered with `step`.
pub(crate) fn answered(name: &str, step: Step) -> Exchange {
    let server = Server::play([step]);
    ask(&*open(name, &server, &[("CLAUDE_CODE_MAX_RETRIES", "0")]), &[user("hi")])
}

/// The body of a request, which the scripted server must accept.
pub(crate) fn sent(name: &str, variables: &[(&str, &str)], request: &Request<'_>) -> Value {
    let server = Server::play([]);
    send(&*open(name, &server, variables), request).reply();
    server.requests().pop().or(server.asides().pop()).unwrap().body.clone()
}

pub(crate) fn stream(events: &[Value]) -> Step {
    Step::raw(200, events.iter().map(|event| format!("data: {event}\n\n")).collect::<String>())
}

pub(crate) fn tool(name: &str, schema: Value) -> ToolSpec {
    ToolSpec { name: name.into(), description: "A tool".into(), schema }
}

pub(crate) fn tools() -> Vec<ToolSpec> {
    let properties =
        json!({"path": {"type": "string"}, "limit": {"type": "integer"}, "all": {"type": "boolean"}});
    vec![tool("Read", json!({"type": "object", "properties": properties}))]
}

pub(crate) fn user(text: &str) -> Message {
    Message::User { content: vec![Content::text(text)] }
}

pub(crate) fn assistant(provider: &str, blocks: Vec<Block>) -> Message {
    Message::Assistant { author: Author { provider: provider.into(), model: "any".into() }, blocks }
}

pub(crate) fn call(id: &str) -> Block {
    Block::Call(Call { id: id.into(), ..Call::new("Read", Arguments::parse(r#"{"path":"a"}"#)) })
}

pub(crate) fn result(id: &str, content: Vec<Content>) -> Message {
    Message::Result { call_id: id.into(), tool: "Read".into(), content, is_error: false }
}

pub(crate) fn image() -> Content {
    Content::Image(Media { media_type: "image/png".into(), data: "aW1n".into() })
}

pub(crate) fn pdf() -> Content {
    Content::Document(Media { media_type: "application/pdf".into(), data: "cGRm".into() })
}

pub(crate) fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
